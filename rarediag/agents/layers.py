"""Run layers that are too small to afford torch's module machinery."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
import torch
from torch import nn


class Layers:
    """A view of torch layers, which keep the weights. Without a gradient NumPy runs them several times sooner."""

    def __init__(self, layers: Iterable[nn.Module]) -> None:
        self._layers = list(layers)
        self._in_numpy = [_in_numpy(layer) for layer in self._layers]

    def tensors(self, values: torch.Tensor) -> torch.Tensor:
        for layer in self._layers:
            values = layer.forward(values)  # the hooks cost as much as a layer of 64 units
        return values

    def arrays(self, values: np.ndarray) -> np.ndarray:
        for layer in self._in_numpy:
            values = layer(values)
        return values


def _in_numpy(layer: nn.Module) -> Callable[[np.ndarray], np.ndarray]:
    if type(layer) is nn.Linear and layer.bias is not None:
        weight, bias = layer.weight.detach().numpy().T, layer.bias.detach().numpy()
        return lambda values: values @ weight + bias
    if type(layer) is nn.ReLU:
        return partial(np.maximum, 0)
    return np.tanh if type(layer) is nn.Tanh else lambda values: layer(torch.from_numpy(values)).detach().numpy()
