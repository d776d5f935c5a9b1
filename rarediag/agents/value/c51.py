"""C51: Bellemare, Dabney and Munos, "A Distributional Perspective on Reinforcement Learning"."""

from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3 import DQN

from rarediag.agents.dqn import MeanPolicy
from rarediag.agents.value.agent import ValueAgent
from rarediag.agents.value.losses import projected
from rarediag.agents.value.network import ValueNetwork

_SHOWN_LEVELS = (np.arange(200) + 0.5) / 200


class CategoricalNetwork(ValueNetwork):
    """Its outputs are the logits of evenly spaced returns."""

    def __init__(
        self, n_atoms: int = 51, q_min: float | None = None, q_max: float | None = None, **kwargs: Any
    ) -> None:
        super().__init__(n_quantiles=n_atoms, **kwargs)
        self.atoms = np.linspace(*self.traits.scaled_range(q_min, q_max), n_atoms, dtype=np.float32)

    def rank(self, outputs: np.ndarray) -> np.ndarray:
        return self.rule.of_atoms(self.atoms, self.as_target(outputs))

    def as_target(self, outputs: np.ndarray) -> np.ndarray:
        chances = np.exp(outputs - outputs.max(axis=-1, keepdims=True))
        return chances / chances.sum(axis=-1, keepdims=True)

    def as_returns(self, outputs: np.ndarray) -> np.ndarray:
        cumulative = self.as_target(outputs).cumsum(axis=-1)
        atoms_below = (cumulative[..., None, :-1] < _SHOWN_LEVELS[:, None]).sum(axis=-1)
        return self.atoms[atoms_below]


class CategoricalPolicy(MeanPolicy):
    network_class = CategoricalNetwork
    network_keys = ("n_atoms", "q_min", "q_max", "alpha", "risk", "eta")


class C51(ValueAgent, DQN):  # type: ignore[misc]
    policy_aliases: ClassVar = {"MlpPolicy": CategoricalPolicy}
    policy_keys = ("net_arch", *CategoricalPolicy.network_keys)
    adam_eps = 1e-5
    _online: CategoricalNetwork

    def backup(self, next_values: np.ndarray, rewards: np.ndarray, discounts: np.ndarray) -> np.ndarray:
        return projected(next_values, self._online.atoms, rewards.ravel(), discounts.ravel())

    def loss(self, predicted: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """The cross-entropy."""
        return -(targets * predicted.log_softmax(dim=1)).sum(dim=1).mean()

    def loss_gradient(self, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (self._online.as_target(predicted) - targets) / len(predicted)
