"""IQN: Dabney et al., "Implicit Quantile Networks for Distributional Reinforcement Learning".

Each update trains on newly drawn levels, shared by its batch. Acting and the target read the network at evenly spaced
levels, so that a policy is deterministic and can be evaluated exactly.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from rarediag.agents.passes import Graph, Pass
from rarediag.agents.qrdqn import MaskedQRDQN, QuantilePolicy
from rarediag.agents.value.network import ValueNetwork, even_levels

_FREQUENCIES = torch.pi * torch.arange(64)


class ImplicitNetwork(ValueNetwork):
    """Z(s, a, τ) = w(a) · (ψ(s) ⊙ e(τ)) + b(a): a head whose weights are made from the levels."""

    skips_illegal = False

    def __init__(self, n_quantiles: int, **kwargs: Any) -> None:
        super().__init__(n_quantiles=1, **kwargs)
        self.embedding = nn.Linear(len(_FREQUENCIES), self.weight.shape[1])
        self.width, self._even_levels = n_quantiles, even_levels(n_quantiles)

    def every_head(self, hidden: torch.Tensor) -> torch.Tensor:
        return hidden @ self._weight_at(self._even_levels) + self.bias

    def outputs(self, observations: np.ndarray) -> np.ndarray:
        outputs = self.layers.arrays(observations) @ self._weight_at(self._even_levels).detach().numpy()
        outputs += self._bias()
        return outputs

    def chosen(self, observations: np.ndarray, actions: np.ndarray) -> tuple[Pass, np.ndarray]:
        self.levels = ((np.arange(self.width) + np.random.random(self.width)) / self.width).astype(np.float32)
        hidden, cells = self.hidden_by_action(observations, actions)
        return Graph(torch.baddbmm(self.bias, hidden, self._weight_at(self.levels))), cells

    def _weight_at(self, levels: np.ndarray) -> torch.Tensor:
        """(actions, hidden, levels)."""
        cosines = torch.cos(torch.from_numpy(levels)[:, None] * _FREQUENCIES)
        return self.weight * self.embedding(cosines).relu().T


class ImplicitPolicy(QuantilePolicy):
    network_class = ImplicitNetwork


class IQN(MaskedQRDQN):
    policy_keys = ("net_arch", "n_quantiles", *ImplicitPolicy.network_keys)
    policy_aliases: ClassVar = {"MlpPolicy": ImplicitPolicy}
