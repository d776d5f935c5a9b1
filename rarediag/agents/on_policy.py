"""PPO and A2C: SB3's own updates, on a masked policy."""

from typing import Any, ClassVar

import numpy as np
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from rarediag.agents.actor_critic import MaskedActorCritic
from rarediag.agents.agent import Agent
from rarediag.agents.observations import cost_unit
from rarediag.agents.optimizers import RMSprop


class ScaledRolloutBuffer(RolloutBuffer):
    """Stores rewards in units of a typical consultation's cost."""

    def add(self, obs: np.ndarray, action: np.ndarray, reward: np.ndarray, *args: Any) -> None:
        super().add(obs, action, reward / cost_unit(self.observation_space), *args)


class OnPolicyAgent(Agent, OnPolicyAlgorithm):
    policy_aliases: ClassVar = {"MlpPolicy": MaskedActorCritic}
    progress_fields = (*Agent.progress_fields, "_last_episode_starts")
    adam_eps = 1e-5  # the parent's choice

    def __init__(self, policy: Any, env: Any, **kwargs: Any) -> None:
        super().__init__(policy, env, **{"rollout_buffer_class": ScaledRolloutBuffer, **kwargs})


class MaskedPPO(OnPolicyAgent, PPO):
    """Schulman et al., "Proximal Policy Optimization Algorithms"."""


class MaskedA2C(OnPolicyAgent, A2C):
    """Mnih et al., "Asynchronous Methods for Deep Reinforcement Learning", in its synchronous form."""

    def _default_optimizer(self, settings: dict[str, Any]) -> dict[str, Any]:
        if not settings.get("use_rms_prop", True):
            return super()._default_optimizer(settings)
        return {"optimizer_class": RMSprop, "optimizer_kwargs": {"eps": settings.get("rms_prop_eps", 1e-5)}}
