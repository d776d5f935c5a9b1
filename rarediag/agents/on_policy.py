"""PPO, A2C, TRPO and REINFORCE on the masked policy."""

import math
from abc import abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from sb3_contrib import TRPO
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from rarediag.agents.actor_critic import MaskedActorCritic
from rarediag.agents.agent import Agent
from rarediag.agents.episodes import Steps, sums_to_go, whole_episodes
from rarediag.agents.observations import mask_scores, reward_unit, state_keys
from rarediag.agents.optimizers import RMSprop
from rarediag.agents.policy_math import policy_gradient
from rarediag.agents.repeats import distinct


class Batch(NamedTuple):
    observations: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray
    returns: np.ndarray
    advantages: Any = None  # by default the returns less the critic's present values


class ScaledRolloutBuffer(RolloutBuffer):
    """Stores rewards in the environment's unit."""

    def add(self, obs: np.ndarray, action: np.ndarray, reward: np.ndarray, *args: Any) -> None:
        super().add(obs, action, reward / reward_unit(self.observation_space), *args)


class OnPolicyAgent(Agent, OnPolicyAlgorithm):
    policy_aliases: ClassVar = {"MlpPolicy": MaskedActorCritic}
    progress_fields = (*Agent.progress_fields, "_last_episode_starts")
    adam_eps = 1e-5  # the parent's choice

    policy: MaskedActorCritic
    normalize_advantage: bool

    def __init__(self, policy: Any, env: Any, **kwargs: Any) -> None:
        super().__init__(policy, env, **{"rollout_buffer_class": ScaledRolloutBuffer, **kwargs})

    def update(self, batch: Batch, clip: float = math.inf) -> None:
        """One step on the parents' loss, with its gradient in closed form and each distinct state evaluated once."""
        policy, space = self.policy, self.observation_space
        samples, rows = distinct(state_keys(space, batch.observations))
        states = torch.from_numpy(batch.observations[samples])
        logits, values = policy.actor.tensors(policy.features(states, actor=True)), policy.predict_values(states)
        baseline = values.detach().numpy()[rows, 0]
        advantages = batch.returns - baseline if batch.advantages is None else batch.advantages
        if self.normalize_advantage and len(rows) > 1:
            advantages = advantages - advantages.mean()
            advantages /= math.sqrt(advantages @ advantages / (len(rows) - 1)) + 1e-8
        legal_logits = mask_scores(space, states.numpy(), logits.detach().numpy())
        at_logits, entropy = policy_gradient(
            legal_logits, rows, batch.actions.astype(np.int64), advantages, batch.log_probs, clip, float(self.ent_coef)
        )
        errors = baseline - batch.returns
        at_values = np.bincount(rows, errors * (2 * self.vf_coef / len(rows))).astype(np.float32)
        self.descend([logits, values], [at_logits, at_values], self.max_grad_norm)
        self.logger.record("train/entropy_loss", -entropy)
        self.logger.record("train/value_loss", errors @ errors / len(rows))

    def rollout(self) -> Batch:
        """The last rollout, in the order that SB3 gives it: environment by environment."""
        buffer = self.rollout_buffer
        self._update_learning_rate(self.policy.optimizer)
        columns = buffer.observations, buffer.actions[..., 0], buffer.log_probs, buffer.returns, buffer.advantages
        return Batch(*(column.swapaxes(0, 1).reshape(-1, *column.shape[2:]) for column in columns))


class MaskedPPO(OnPolicyAgent, PPO):
    """Schulman et al., "Proximal Policy Optimization Algorithms"."""

    def train(self) -> None:
        if self.clip_range_vf is not None or self.target_kl is not None:
            return super().train()
        rollout, clip = self.rollout(), self.clip_range(self._current_progress_remaining)  # type: ignore[operator]
        for _ in range(self.n_epochs):
            order = np.random.permutation(len(rollout.actions))
            for start in range(0, len(order), self.batch_size):
                self.update(
                    Batch(*(np.take(column, order[start : start + self.batch_size], axis=0) for column in rollout)),
                    clip,
                )
        self._n_updates += self.n_epochs


class MaskedTRPO(OnPolicyAgent, TRPO):
    """Schulman et al., "Trust Region Policy Optimization"."""

    def train(self) -> None:
        super().train()
        self.policy.view_layers()  # its line search gives the actor's parameters new storage


class MaskedA2C(OnPolicyAgent, A2C):
    """Mnih et al., "Asynchronous Methods for Deep Reinforcement Learning", in its synchronous form."""

    def train(self) -> None:
        self.update(self.rollout())
        self._n_updates += 1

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
        returns = sums_to_go(steps.rewards, self.gamma, steps.ends).astype(np.float32)
        self.update(Batch(steps.observations, steps.actions, steps.log_probs, returns))
