"""PPO, A2C, TRPO and REINFORCE on the masked policy."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from sb3_contrib import TRPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from rarediag.agents.actor_critic import MaskedActorCritic
from rarediag.agents.agent import Agent
from rarediag.agents.episodes import Steps, sums_to_go, whole_episodes
from rarediag.agents.observations import reward_unit
from rarediag.agents.optimizers import RMSprop


class ScaledRolloutBuffer(RolloutBuffer):
    """Stores rewards in the environment's unit."""

    def add(self, obs: np.ndarray, action: np.ndarray, reward: np.ndarray, *args: Any) -> None:
        super().add(obs, action, reward / reward_unit(self.observation_space), *args)


class OnPolicyAgent(Agent, OnPolicyAlgorithm):
    policy_aliases: ClassVar = {"MlpPolicy": MaskedActorCritic}
    progress_fields = (*Agent.progress_fields, "_last_episode_starts")
    adam_eps = 1e-5  # the parent's choice

    def __init__(self, policy: Any, env: Any, **kwargs: Any) -> None:
        super().__init__(policy, env, **{"rollout_buffer_class": ScaledRolloutBuffer, **kwargs})

    def descend(self, loss: torch.Tensor) -> None:
        self.policy.optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(self.policy.parameters(), self.max_grad_norm)
        self.policy.optimizer.step()


class MaskedPPO(OnPolicyAgent, PPO):
    """Schulman et al., "Proximal Policy Optimization Algorithms"."""


class MaskedTRPO(OnPolicyAgent, TRPO):
    """Schulman et al., "Trust Region Policy Optimization"."""


class MaskedA2C(OnPolicyAgent, A2C):
    """Mnih et al., "Asynchronous Methods for Deep Reinforcement Learning", in its synchronous form."""

    def _default_optimizer(self, settings: dict[str, Any]) -> dict[str, Any]:
        if not settings.get("use_rms_prop", True):
            return super()._default_optimizer(settings)
        return {"optimizer_class": RMSprop, "optimizer_kwargs": {"eps": settings.get("rms_prop_eps", 1e-5)}}


class Episodic(OnPolicyAgent):
    """A mixin for agents that learn from whole episodes."""

    progress_fields = (*OnPolicyAgent.progress_fields, "_waiting")

    def __init__(self, policy: Any, env: Any, **kwargs: Any) -> None:
        self._waiting: dict[str, np.ndarray] = {}
        super().__init__(policy, env, **kwargs)

    @abstractmethod
    def train_on(self, steps: Steps) -> None: ...

    def train(self) -> None:
        assert self._last_episode_starts is not None
        steps, waiting = whole_episodes(self._waiting, self.rollout_buffer, self._last_episode_starts)
        self._waiting = waiting._asdict()
        if len(steps.ends):
            self._update_learning_rate(self.policy.optimizer)
            self.train_on(steps)
            self._n_updates += 1


class Reinforce(Episodic, MaskedA2C):
    """Williams, "Simple Statistical Gradient-Following Algorithms for Connectionist Reinforcement Learning".

    It learns from complete returns, and the critic serves only as a baseline.
    """

    def __init__(self, policy: Any, env: Any, **kwargs: Any) -> None:
        super().__init__(policy, env, **{"use_rms_prop": False, **kwargs})

    def train_on(self, steps: Steps) -> None:
        returns = torch.from_numpy(sums_to_go(steps.rewards, self.gamma, steps.ends)).float()
        actions = torch.from_numpy(steps.actions).long()
        values, log_probs, entropy = self.policy.evaluate_actions(torch.from_numpy(steps.observations), actions)
        assert entropy is not None
        errors = returns - values[:, 0]
        self.descend((self.vf_coef * errors**2 - errors.detach() * log_probs - self.ent_coef * entropy).mean())
