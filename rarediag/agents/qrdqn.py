"""QR-DQN (Dabney et al., "Distributional Reinforcement Learning with Quantile Regression"), plain and penalised."""

from typing import Any, ClassVar

import numpy as np
import torch
from sb3_contrib import QRDQN
from sb3_contrib.qrdqn.policies import QRDQNPolicy

from rarediag.agents.traits import Traits
from rarediag.agents.value.agent import ValueAgent
from rarediag.agents.value.losses import quantile_gradient, quantile_loss
from rarediag.agents.value.policy import ValuePolicy
from rarediag.agents.value.shared_head import SharedHeadNetwork
from rarediag.errors import UserError

MOST_OWN_HEADS = 32  # on a pathway with more specialists than this, a shared head learns better


class QuantilePolicy(ValuePolicy, QRDQNPolicy):
    """`shared_head=None` shares it where that learns better and the action rule allows it."""

    network_keys = ("alpha", "risk", "eta")

    def __init__(self, *args: Any, traits: Traits, shared_head: bool | None = False, **kwargs: Any) -> None:
        ranks_by_mean = not kwargs.get("alpha") and kwargs.get("risk", "mean") == "mean"
        if shared_head is None:
            shared_head = ranks_by_mean and traits.encoder is not None and traits.n_actions > MOST_OWN_HEADS
        if shared_head and not ranks_by_mean:
            raise UserError("algo.shared_head=true gives every action the same spread, so it cannot weigh risk")
        self.shared_head = shared_head
        super().__init__(*args, traits=traits, **kwargs)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"shared_head": self.shared_head}

    def make_quantile_net(self) -> Any:
        return self.new_network(SharedHeadNetwork if self.shared_head else self.network_class)

    @property
    def networks(self) -> tuple[Any, Any]:
        return self.quantile_net, self.quantile_net_target


class MaskedQRDQN(ValueAgent, QRDQN):
    """The plain quantile loss by default. `kappa=1` gives sb3-contrib's Huber loss, which shrinks the variance."""

    policy_aliases: ClassVar = {"MlpPolicy": QuantilePolicy}
    policy_keys: ClassVar[tuple[str, ...]] = ("net_arch", "n_quantiles", "shared_head", "risk", "eta")

    policy: QuantilePolicy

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

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        """Where the choice was left open, weights that were learned with a head for each action keep those heads."""
        was_left_open = self.policy_kwargs.get("shared_head", False) is None
        if was_left_open and self.policy.shared_head and "quantile_net.shared.weight" not in weights:
            self.policy_kwargs["shared_head"] = False
            self._setup_model()
        super().load_weights(weights)


class VarianceQRDQN(MaskedQRDQN):
    """Algorithm 10 of Clavier's thesis: mean − α·std picks the action, both when acting and in the target.

    It is a heuristic. It need not converge, and a step-by-step choice need not be best for the whole pathway.
    """

    policy_keys = (*MaskedQRDQN.policy_keys, "alpha")
