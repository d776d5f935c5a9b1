"""The collecting and the update that all on-policy agents share."""

import math
from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3.common.buffers import RolloutBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv

from rarediag.agents.agent import Agent, gradients_of
from rarediag.agents.choices import masked, require_legal
from rarediag.agents.limits import diverged
from rarediag.agents.policy.actor_critic import MaskedActorCritic
from rarediag.agents.policy.losses import legal_logits, policy_gradient, policy_loss
from rarediag.agents.policy.rollouts import Batch, MaskedRollouts
from rarediag.agents.repeats import distinct
from rarediag.agents.traits import States
from rarediag.errors import UserError


class OnPolicyAgent(Agent, OnPolicyAlgorithm):
    """A mixin for PPO, A2C and TRPO: masked rollouts, and an update that lowers `loss`."""

    policy_aliases: ClassVar = {"MlpPolicy": MaskedActorCritic}
    progress_fields = (*Agent.progress_fields, "_last_episode_starts")
    buffer_class: ClassVar[type[MaskedRollouts]] = MaskedRollouts
    adam_eps = 1e-5  # the parent's choice

    policy: MaskedActorCritic
    rollout_buffer: MaskedRollouts
    normalize_advantage: bool

    def _setup_model(self) -> None:
        if self.rollout_buffer_class in (None, RolloutBuffer):
            self.rollout_buffer_class = self.buffer_class
        if not issubclass(self.rollout_buffer_class, self.buffer_class):
            raise UserError(f"rollout_buffer_class must keep masks, as a subclass of {self.buffer_class}")
        super()._setup_model()

    def _rollout_settings(self) -> dict[str, Any]:
        return {"n_steps": self.n_steps}

    # What a subclass states

    @property
    def clip(self) -> float:
        """How far from 1 the ratio of an action's new chance to its old one may usefully go."""
        return math.inf

    def loss(self, logits: torch.Tensor, values: torch.Tensor, batch: Batch) -> torch.Tensor:
        """SB3's, from each step's masked logits (batch, actions) and the critic's outputs (batch, 1)."""
        errors = values[:, 0] - torch.from_numpy(batch.returns)
        return policy_loss(logits, batch, self.clip, self.ent_coef) + self.vf_coef * errors.square().mean()

    def loss_gradient(self, logits: np.ndarray, values: np.ndarray, rows: np.ndarray, batch: Batch) -> list[np.ndarray]:
        """The gradient of `loss` at the outputs for the distinct states. Step i has those in row `rows[i]`."""
        at_logits = policy_gradient(
            logits, rows, batch.actions, batch.advantages, batch.log_probs, self.clip, float(self.ent_coef)
        )
        errors = values[rows, 0] - batch.returns
        return [at_logits, np.bincount(rows, errors * (2 * self.vf_coef / len(rows))).astype(np.float32)]

    def autograd_gradient(
        self, logits: np.ndarray, values: np.ndarray, rows: np.ndarray, batch: Batch
    ) -> list[np.ndarray]:
        return gradients_of(partial(self._loss_at, rows, batch), logits, values)

    def _loss_at(self, rows: np.ndarray, batch: Batch, logits: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
        return self.loss(legal_logits(logits[rows], batch.masks), values[rows], batch)

    # Acting

    def _choose(self, states: States, deterministic: bool) -> np.ndarray:
        return self.policy.act(states.observations, states.masks, deterministic)[0]

    def collect_rollouts(self, env: VecEnv, callback: BaseCallback, rollout_buffer: Any, n_rollout_steps: int) -> bool:
        """As SB3's, with masks, and with rewards in the reward unit. Callbacks find the same local names."""
        self.policy.set_training_mode(False)
        rollout_buffer.reset()
        callback.on_rollout_start()
        for n_steps in range(n_rollout_steps):
            actions, log_chances = self.policy.act(self._last_obs, self._last_masks)
            require_legal(actions, self._last_masks)
            values, log_probs = torch.from_numpy(self.policy.values(self._last_obs)), torch.from_numpy(log_chances)
            new_obs, rewards, dones, infos = env.step(actions)
            self.num_timesteps += env.num_envs
            callback.update_locals(locals())
            if not callback.on_step():
                return False
            self._update_info_buffer(infos, dones)
            stored = self._stored_rewards(rewards, dones, infos)
            rollout_buffer.masks[n_steps] = self._last_masks
            rollout_buffer.add(self._last_obs, actions, stored, self._last_episode_starts, values, log_probs)
            self._arrive(new_obs, self._masks.after_step(infos, dones))
            self._last_episode_starts = dones
        values = torch.from_numpy(self.policy.values(self._last_obs))
        rollout_buffer.compute_returns_and_advantage(values, dones)
        callback.update_locals(locals())
        callback.on_rollout_end()
        if not np.isfinite(np.square(rollout_buffer.advantages).sum()):
            raise diverged()
        return True

    def _stored_rewards(self, rewards: np.ndarray, dones: np.ndarray, infos: list[dict[str, Any]]) -> np.ndarray:
        """A time limit is no terminal state, so that step also earns the value of the state it reached."""
        stored = rewards / self.traits.reward_unit
        for i in dones.nonzero()[0].tolist():
            if infos[i].get("TimeLimit.truncated"):
                reached = np.asarray(infos[i]["terminal_observation"])[None]
                stored[i] += self.gamma * self.policy.values(reached)[0, 0]
        return stored

    # Learning

    def update(self, batch: Batch) -> None:
        """One optimiser step. The network sees each distinct state once."""
        observations, masks, rows = self._distinct_states(batch)
        self.policy.set_training_mode(True)
        actor, critic = self.policy.actor.forward(observations), self.policy.critic.forward(observations)
        self.policy.set_training_mode(False)
        logits, values = masked(actor.outputs, masks), critic.outputs
        batch = batch._replace(advantages=self._advantages(batch, values, rows))
        self.descend([actor, critic], self.loss_gradient(logits, values, rows, batch), self.max_grad_norm)
        self._latest_loss = partial(self._loss_at, rows, batch, torch.from_numpy(logits), torch.from_numpy(values))

    def _distinct_states(self, batch: Batch) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Their observations and their masks, and each step's row among them."""
        if not self._merges_states:
            return batch.observations, batch.masks, np.arange(len(batch.actions))
        samples, rows = distinct(self.traits.keys(batch.observations))
        return batch.observations.take(samples, axis=0), batch.masks.take(samples, axis=0), rows

    @property
    def _merges_states(self) -> bool:
        return self.traits.is_plain and not self.policy.may_have_modes

    def _advantages(self, batch: Batch, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
        advantages = batch.returns - values[rows, 0] if batch.advantages is None else batch.advantages
        if not self.normalize_advantage or len(rows) == 1:
            return advantages
        centred = advantages - advantages.mean()
        return centred / (math.sqrt(centred @ centred / (len(rows) - 1)) + 1e-8)
