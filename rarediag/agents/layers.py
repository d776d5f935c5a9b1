"""Run layers that are too small to afford torch's module machinery."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BaseModel
from stable_baselines3.common.preprocessing import is_image_space, preprocess_obs
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

_MODELESS = (FlattenExtractor, nn.Linear, nn.ReLU, nn.Tanh)


class View:
    """A parameter as a NumPy array. It follows the parameter to new storage, and a copy follows the copy."""

    def __init__(self, parameter: torch.Tensor) -> None:
        self.parameter, self._address = parameter, -1

    def __call__(self) -> np.ndarray:
        if self.parameter.data_ptr() != self._address:
            self._array, self._address = self.parameter.detach().numpy(), self.parameter.data_ptr()
        return self._array

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self.parameter,)


class Layers:
    """From observations through a features extractor and torch layers, which keep the weights.

    Without a gradient NumPy runs them several times sooner.
    """

    def __init__(self, model: BaseModel, extractor: nn.Module, layers: Iterable[nn.Module]) -> None:
        space = model.observation_space
        self._space, self._normalize_images = space, model.normalize_images
        self._extractor, self._layers = extractor, list(layers)
        self._in_numpy = [in_numpy(layer) for layer in self._layers]
        is_vector = isinstance(space, spaces.Box | spaces.MultiBinary) and not is_image_space(space)
        self._only_flattens = is_vector and type(extractor) is FlattenExtractor
        # Dropout and batch norm do: in training they treat equal observations differently.
        self.may_have_modes = any(type(layer) not in _MODELESS for layer in (extractor, *self._layers))

    def tensors(self, observations: np.ndarray) -> torch.Tensor:
        values = torch.from_numpy(_flat(observations)) if self._only_flattens else self._features(observations)
        for layer in self._layers:
            values = layer.forward(values)  # the hooks cost as much as a layer of 64 units
        return values

    def arrays(self, observations: np.ndarray) -> np.ndarray:
        values = _flat(observations) if self._only_flattens else self._features(observations).detach().numpy()
        for layer in self._in_numpy:
            values = layer(values)
        return values

    def _features(self, observations: np.ndarray) -> torch.Tensor:
        return self._extractor(preprocess_obs(torch.from_numpy(observations), self._space, self._normalize_images))


def _flat(observations: np.ndarray) -> np.ndarray:
    return observations.astype(np.float32).reshape(len(observations), -1)


def in_numpy(layer: nn.Module) -> Callable[[np.ndarray], np.ndarray]:
    """No closure: a deep copy would share it with the original."""
    if type(layer) is nn.Linear and layer.bias is not None:
        return partial(_linear, View(layer.weight), View(layer.bias))
    if type(layer) is nn.ReLU:
        return partial(np.maximum, 0)
    return np.tanh if type(layer) is nn.Tanh else partial(_through_torch, layer)


def _linear(weight: View, bias: View, values: np.ndarray) -> np.ndarray:
    return values @ weight().T + bias()


def _through_torch(layer: nn.Module, values: np.ndarray) -> np.ndarray:
    return layer(torch.from_numpy(values)).detach().numpy()
