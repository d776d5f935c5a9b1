"""A2C: Mnih et al., "Asynchronous Methods for Deep Reinforcement Learning", in its synchronous form."""

from typing import Any

from stable_baselines3 import A2C

from rarediag.agents.optimizers import FusedAdam, RMSprop
from rarediag.agents.policy.agent import OnPolicyAgent


class MaskedA2C(OnPolicyAgent, A2C):
    def train(self) -> None:
        self._update_learning_rate(self.policy.optimizer)
        self.update(self.rollout_buffer.batch())
        self._n_updates += 1

    def _default_optimizer(self, settings: dict[str, Any]) -> tuple[type[FusedAdam], float]:
        if settings.get("use_rms_prop", True):
            return RMSprop, settings.get("rms_prop_eps", 1e-5)
        return super()._default_optimizer(settings)
