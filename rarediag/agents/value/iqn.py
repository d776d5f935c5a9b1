"""IQN: Dabney et al., "Implicit Quantile Networks for Distributional Reinforcement Learning".

Each update trains on newly drawn levels, shared by its batch. Acting and the target read the network at evenly spaced
levels, so that a policy is deterministic and can be evaluated exactly.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from rarediag.agents.qrdqn import MaskedQRDQN, QuantilePolicy
from rarediag.agents.value.network import ValueNetwork, even_levels

_FREQUENCIES = torch.pi * torch.arange(64)


class ImplicitNetwork(ValueNetwork):
    """Z(s, a, τ) = w(a) · (ψ(s) ⊙ e(τ)) + b(a): a head whose weights are made from the levels."""

    def __init__(self, n_quantiles: int, **kwargs: Any) -> None:
        super().__init__(n_quantiles=1, **kwargs)
        self.embedding = nn.Linear(len(_FREQUENCIES), self.weight.shape[1])
        self.width, self._even_levels = n_quantiles, even_levels(n_quantiles)

    def chosen(self, observations: np.ndarray, actions: np.ndarray) -> tuple[torch.Tensor, np.ndarray]:
        self.levels = ((np.arange(self.width) + np.random.random(self.width)) / self.width).astype(np.float32)
        return super().chosen(observations, actions)

    def head(self, for_training: bool) -> torch.Tensor:
        levels = torch.from_numpy(self.levels if for_training else self._even_levels)
        return self.weight * self.embedding(torch.cos(levels[:, None] * _FREQUENCIES)).relu().T


class ImplicitPolicy(QuantilePolicy):
    network_class = ImplicitNetwork


class IQN(MaskedQRDQN):
    policy_keys = (*MaskedQRDQN.policy_keys, "alpha")
    policy_aliases: ClassVar = {"MlpPolicy": ImplicitPolicy}
