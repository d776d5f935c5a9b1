"""A last layer with a head for each action: a weight of (actions, hidden, width), and a bias of (actions, 1, width)."""

from itertools import pairwise

import numpy as np
import torch

from rarediag.agents.steps import FEW_ROWS, Step, View, add_bias
from rarediag.compiled import summing_kernel


class OwnHeads(Step):
    """For rows laid out action by action, as many for each. A row goes only through its own action's head."""

    def __init__(self, weight: View, bias: View) -> None:
        self.views = self._weight, self._bias = weight, bias

    def tensors(self, values: torch.Tensor, *operands: torch.Tensor) -> torch.Tensor:
        weight, bias = operands
        return torch.baddbmm(bias, values.view(len(weight), -1, values.shape[-1]), weight)

    def arrays(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        weight = self._weight()
        return through_heads(values.reshape(len(weight), -1, values.shape[-1]), weight, self._bias(), out)


def through_heads(
    hidden: np.ndarray, weight: np.ndarray, bias: np.ndarray, out: np.ndarray | None = None
) -> np.ndarray:
    """From (actions, rows, hidden), or (1, rows, hidden) for every head alike, to (actions, rows, width)."""
    rows = hidden.shape[1]
    if out is None:
        out = np.empty((len(weight), rows, weight.shape[2]), dtype=np.float32)
    if rows <= FEW_ROWS and hidden.shape[2] == weight.shape[1]:  # a kernel checks no shape
        _through_heads(hidden, weight, bias, out)
    else:
        np.matmul(hidden, weight, out)
        out += bias
    return out


def through_some_heads(hidden: np.ndarray, actions: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """Each row of `hidden` through the head of its action: (rows, width). The `actions` are in rising order."""
    outputs = np.empty((len(hidden), weight.shape[2]), dtype=np.float32)
    starts = actions.searchsorted(np.arange(len(weight) + 1)).tolist()
    for action, (start, end) in enumerate(pairwise(starts)):
        own = outputs[start:end]
        np.matmul(hidden[start:end], weight[action], own)
        add_bias(own, bias[action, 0], False)
    return outputs


@summing_kernel
def _through_heads(hidden: np.ndarray, weight: np.ndarray, bias: np.ndarray, out: np.ndarray) -> None:
    """Four units at a time, since storing a sum takes longer than adding to it."""
    n_actions, rows, width = out.shape
    units = weight.shape[1]
    in_fours = units - units % 4
    for action in range(n_actions):
        own, head, sums = hidden[action % len(hidden)], weight[action], out[action]
        for row in range(rows):
            for i in range(width):
                sums[row, i] = bias[action, 0, i]
            for unit in range(0, in_fours, 4):
                a, b, c, d = own[row, unit], own[row, unit + 1], own[row, unit + 2], own[row, unit + 3]
                for i in range(width):
                    sums[row, i] += (
                        a * head[unit, i] + b * head[unit + 1, i] + c * head[unit + 2, i] + d * head[unit + 3, i]
                    )
            for unit in range(in_fours, units):
                for i in range(width):
                    sums[row, i] += own[row, unit] * head[unit, i]
