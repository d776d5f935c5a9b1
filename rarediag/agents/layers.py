"""Run networks that are too small to afford torch's module machinery."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BaseModel
from stable_baselines3.common.preprocessing import is_image_space, preprocess_obs
from stable_baselines3.common.torch_layers import FlattenExtractor
from torch import nn

from rarediag.agents.passes import Graph, Pass, Tape
from rarediag.agents.steps import Foreign, Step

_MOST_TAPES = 64
_MOST_TAPED_ROWS = 512  # past this the arithmetic outweighs the graph, and tapes would only hold memory


class Stack:
    """Steps in a row."""

    def __init__(self, steps: list[Step]) -> None:
        self._steps = steps
        self._parameters = [view.parameter for step in steps for view in step.views]
        self.is_foreign = any(isinstance(step, Foreign) for step in steps)
        self._tapes: dict[tuple[int, ...], Tape] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return Stack, (self._steps,)  # a graph cannot be copied

    def tensors(self, values: torch.Tensor) -> torch.Tensor:
        for step in self._steps:
            values = step.tensors(values, *step.operands())
        return values

    def arrays(self, values: np.ndarray) -> np.ndarray:
        """With no gradient, and several times sooner."""
        for step in self._steps:
            values = step.arrays(values)
        return values

    def forward(self, inputs: np.ndarray) -> Pass:
        """For training. It holds until the next call."""
        if self.is_foreign or len(inputs) > _MOST_TAPED_ROWS:
            return Graph(self.tensors(torch.from_numpy(inputs.astype(np.float32))))
        key = (len(inputs), *map(torch.Tensor.data_ptr, self._parameters))
        if key not in self._tapes:
            if len(self._tapes) == _MOST_TAPES:
                self._tapes.clear()
            self._tapes[key] = Tape(self._steps, inputs.shape)
        tape = self._tapes[key]
        tape.replay(inputs)
        return tape


class Layers:
    """From observations through a features extractor and some steps."""

    def __init__(self, model: BaseModel, extractor: nn.Module, steps: list[Step]) -> None:
        space = model.observation_space
        self._space, self._normalize_images = space, model.normalize_images
        self._extractor, self._stack = extractor, Stack(steps)
        is_vector = isinstance(space, spaces.Box | spaces.MultiBinary) and not is_image_space(space)
        self._only_flattens = is_vector and type(extractor) is FlattenExtractor
        # Dropout and batch norm do: in training they treat equal observations differently.
        self.may_have_modes = self._stack.is_foreign or type(extractor) is not FlattenExtractor

    def tensors(self, observations: np.ndarray) -> torch.Tensor:
        if self._only_flattens:
            return self._stack.tensors(torch.from_numpy(_flat(observations).astype(np.float32)))
        return self._stack.tensors(self._features(observations))

    def arrays(self, observations: np.ndarray) -> np.ndarray:
        if self._only_flattens:
            return self._stack.arrays(_flat(observations).astype(np.float32))
        return self._stack.arrays(self._features(observations).detach().numpy())

    def forward(self, observations: np.ndarray) -> Pass:
        if self._only_flattens:
            return self._stack.forward(_flat(observations))
        return Graph(self.tensors(observations))

    def _features(self, observations: np.ndarray) -> torch.Tensor:
        return self._extractor(preprocess_obs(torch.from_numpy(observations), self._space, self._normalize_images))


def _flat(observations: np.ndarray) -> np.ndarray:
    return observations if observations.ndim == 2 else observations.reshape(len(observations), -1)
