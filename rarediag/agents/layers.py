"""Run layers that are too small to afford torch's module machinery."""

from collections.abc import Iterable

import torch
from torch import nn


def through(layers: Iterable[nn.Module], values: torch.Tensor) -> torch.Tensor:
    """Apply the layers in turn, skipping their hooks, which cost as much as a layer of 64 units."""
    for layer in layers:
        values = layer.forward(values)
    return values
