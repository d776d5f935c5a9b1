"""QR-DQN (Dabney et al., "Distributional Reinforcement Learning with Quantile Regression"), plain and penalised."""

from typing import Any, ClassVar

import numpy as np
import torch
from sb3_contrib import QRDQN
from sb3_contrib.qrdqn.policies import QRDQNPolicy

from rarediag.agents.value.agent import ValueAgent
from rarediag.agents.value.losses import quantile_gradient, quantile_loss
from rarediag.agents.value.policy import ValuePolicy
from rarediag.errors import UserError


class QuantilePolicy(ValuePolicy, QRDQNPolicy):
    network_keys = ("alpha", "risk", "eta")

    def make_quantile_net(self) -> Any:
        return self.new_network()

    @property
    def networks(self) -> tuple[Any, Any]:
        return self.quantile_net, self.quantile_net_target


class MaskedQRDQN(ValueAgent, QRDQN):  # type: ignore[misc]
    """The plain quantile loss by default. `kappa=1` gives sb3-contrib's Huber loss, which shrinks the variance."""

    policy_aliases: ClassVar = {"MlpPolicy": QuantilePolicy}
    policy_keys: ClassVar[tuple[str, ...]] = ("net_arch", "n_quantiles", "risk", "eta")

    def __init__(self, policy: Any, env: Any, kappa: float = 0.0, **kwargs: Any) -> None:
        if kappa < 0:
            raise UserError(f"kappa must be 0 or more, not {kappa}")
        self.kappa = kappa
        self.adam_eps = 0.01 / kwargs.get("batch_size", 32)  # the parent's choice
        super().__init__(policy, env, **kwargs)

    def loss(self, predicted: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return quantile_loss(predicted, targets, self.kappa, self._online.levels)

    def loss_gradient(self, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return quantile_gradient(predicted, targets, self.kappa, self._online.levels)


class VarianceQRDQN(MaskedQRDQN):
    """Algorithm 10 of Clavier's thesis: mean − α·std picks the action, both when acting and in the target.

    It is a heuristic. It need not converge, and a step-by-step choice need not be best for the whole pathway.
    """

    policy_keys = (*MaskedQRDQN.policy_keys, "alpha")
