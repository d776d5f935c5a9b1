"""Quantiles for many actions: one distribution for the state, which each action shifts.

With a head of its own, each of fifty actions learns the state's whole distribution from a fiftieth of the samples, and
the errors swamp the differences between actions. This is the idea of Wang et al., "Dueling Network Architectures for
Deep Reinforcement Learning", for quantiles.
"""

from typing import Any

import numpy as np
import torch
from torch import nn

from rarediag.agents.choices import best_legal
from rarediag.agents.passes import Graph, Pass
from rarediag.agents.steps import Linear, View
from rarediag.agents.traits import States
from rarediag.agents.value.network import ValueNetwork, even_levels

# The shifts are far smaller than the returns, and each learns from few samples. So they move at this share of the pace.
_PACE = 0.02


class SharedHeadNetwork(ValueNetwork):
    """Z(s, a) = Z(s) + shift(s, a). All actions have the same spread, so it serves only the rule of the mean."""

    def __init__(self, n_quantiles: int, **kwargs: Any) -> None:
        super().__init__(n_quantiles=1, **kwargs)
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)
        self.shared = nn.Linear(self.weight.shape[1], n_quantiles)
        self.width, self.levels = n_quantiles, even_levels(n_quantiles)
        self._quantiles = Linear(View(self.shared.weight), View(self.shared.bias))
        self._shifts = Linear(View(self.weight, (self.n_actions, -1)), View(self.bias, (-1,)))

    def every_head(self, hidden: torch.Tensor) -> torch.Tensor:
        return self.shared(hidden) + _PACE * super().every_head(hidden)

    def outputs(self, observations: np.ndarray) -> np.ndarray:
        quantiles, shifts = self._parts(observations)
        return quantiles + shifts[..., None]

    def chosen(self, observations: np.ndarray, actions: np.ndarray) -> tuple[Pass, np.ndarray]:
        hidden = self.layers.tensors(observations)
        shifts = _PACE * self._shifts.tensors(hidden, *self._shifts.operands())
        taken = torch.from_numpy(actions).long()[:, None]
        return Graph(self.shared(hidden) + shifts.gather(1, taken)), np.arange(len(actions))

    def best(self, states: States) -> tuple[np.ndarray, np.ndarray]:
        quantiles, shifts = self._parts(states.observations)
        actions = best_legal(shifts, states.masks)
        return actions, quantiles + shifts[actions, np.arange(len(states)), None]

    def _parts(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The states' quantiles (batch, width), and the shifts (actions, batch)."""
        hidden = self.layers.arrays(observations)
        return self._quantiles.arrays(hidden), _PACE * self._shifts.arrays(hidden).T
