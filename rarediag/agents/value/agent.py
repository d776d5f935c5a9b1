"""The acting and the training step that all value-based agents share. They differ in a head, a loss and a rule."""

from functools import partial
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.buffers import NStepReplayBuffer, ReplayBuffer
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.type_aliases import RolloutReturn, Schedule, TrainFreq, TrainFrequencyUnit
from stable_baselines3.common.vec_env import VecEnv

from rarediag.agents.agent import Agent, gradients_of
from rarediag.agents.choices import explore, require_legal
from rarediag.agents.repeats import sum_into_cells
from rarediag.agents.traits import States
from rarediag.agents.value.losses import discount_and_add
from rarediag.agents.value.policy import ValuePolicy
from rarediag.agents.value.replay import MaskedReplay, Transitions
from rarediag.errors import UserError

_TERMINAL_KEY = -1
_LOGGED_PAIRS = 2**18  # of a prediction and a target; past this, the logged loss is of a part of the batch


class ValueAgent(Agent, OffPolicyAlgorithm):
    """A mixin for DQN and QRDQN: masked ε-greedy acting, and an update that lowers `loss`."""

    progress_fields = (*Agent.progress_fields, "_n_calls", "exploration_rate")

    policy: ValuePolicy
    replay_buffer: MaskedReplay
    exploration_rate: float
    exploration_schedule: Schedule
    max_grad_norm: float | None
    target_update_interval: int
    _n_calls: int

    def __init__(self, policy: Any, env: Any, double_q: bool = False, **kwargs: Any) -> None:
        if kwargs.get("optimize_memory_usage"):
            raise UserError("optimize_memory_usage would lose the observation at which a time limit ends an episode")
        self.double_q = double_q
        super().__init__(policy, env, **kwargs)

    def _setup_model(self) -> None:
        if self.replay_buffer_class in (None, ReplayBuffer, NStepReplayBuffer):
            self.replay_buffer_class = MaskedReplay
        if not issubclass(self.replay_buffer_class, MaskedReplay):
            raise UserError(f"replay_buffer_class must keep masks, as a subclass of {MaskedReplay}")
        own = {key: value for key, value in self.replay_buffer_kwargs.items() if key not in ("n_steps", "gamma")}
        n_steps = self.replay_buffer_kwargs.get("n_steps", self.n_steps)
        self.replay_buffer_kwargs = own | {"traits": self._settled_traits()}
        self.n_steps = 1  # or SB3 would warn that only its own buffer looks ahead
        super()._setup_model()
        self.n_steps = n_steps
        self._online, self._target = self.policy.networks

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_online", "_target"]

    # What a subclass states

    def loss(self, predicted: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """The mean over the batch. Both are (batch, width), and `predicted` is of the actions that were taken."""
        raise NotImplementedError

    def autograd_gradient(self, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The gradient of `loss` at `predicted`."""
        return gradients_of(lambda leaf: self.loss(leaf, torch.from_numpy(targets)), predicted)[0]

    loss_gradient = autograd_gradient

    def backup(self, next_values: np.ndarray, rewards: np.ndarray, discounts: np.ndarray) -> np.ndarray:
        """The targets, from the next state's outputs (batch, width) and two (batch, 1). It may overwrite those."""
        discount_and_add(next_values, discounts, rewards)
        return next_values

    # Acting

    def _choose(self, states: States, deterministic: bool) -> np.ndarray:
        return self._online.greedy(states) if deterministic else self._act(states, self.exploration_rate)

    def collect_rollouts(
        self,
        env: VecEnv,
        callback: BaseCallback,
        train_freq: TrainFreq,
        replay_buffer: Any,
        action_noise: Any = None,
        learning_starts: int = 0,
        log_interval: int | None = None,
    ) -> RolloutReturn:
        """As SB3's, but it looks only at the environments whose episodes end. Callbacks find the same local names."""
        counts_steps = train_freq.unit is TrainFrequencyUnit.STEP
        if train_freq.frequency < 1 or (env.num_envs > 1 and not counts_steps):
            raise UserError("train_freq must be at least 1, and may count episodes only in a single environment")
        self.policy.set_training_mode(False)
        num_collected_steps = num_collected_episodes = 0
        callback.on_rollout_start()
        while (num_collected_steps if counts_steps else num_collected_episodes) < train_freq.frequency:
            actions, buffer_actions = self._sample_action(learning_starts)
            new_obs, rewards, dones, infos = env.step(actions)
            self.num_timesteps += env.num_envs
            num_collected_steps += 1
            callback.update_locals(locals())
            if not callback.on_step():
                return RolloutReturn(num_collected_steps * env.num_envs, num_collected_episodes, False)
            self._store_transition(replay_buffer, buffer_actions, new_obs, rewards, dones, infos)
            self._update_current_progress_remaining(self.num_timesteps, self._total_timesteps)
            self._on_step()
            if ended := dones.nonzero()[0].tolist():
                num_collected_episodes += len(ended)
                self._count_episodes([infos[i] for i in ended], log_interval)
        callback.on_rollout_end()
        return RolloutReturn(num_collected_steps * env.num_envs, num_collected_episodes, True)

    def _count_episodes(self, last_infos: list[dict[str, Any]], log_interval: int | None) -> None:
        self._update_info_buffer(last_infos, np.ones(len(last_infos), dtype=bool))
        for _ in last_infos:
            self._episode_num += 1
            if log_interval is not None and self._episode_num % log_interval == 0:
                self.dump_logs()

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> tuple[Any, Any]:
        epsilon = 1.0 if self.num_timesteps < learning_starts else self.exploration_rate
        actions = self._act(self.traits.states(self._last_obs, self._last_masks), epsilon)
        require_legal(actions, self._last_masks)
        return actions, actions

    def _act(self, states: States, epsilon: float) -> np.ndarray:
        """Each state gets its own draw, among its legal actions."""
        actions = self._preferred(states) if epsilon < 1 else np.zeros(len(states), dtype=np.int64)
        if epsilon > 0:
            explore(actions, states.masks, float(epsilon), np.random.random(len(actions)))
        return actions

    def _preferred(self, states: States) -> np.ndarray:
        """The actions to take in training, unless ε says otherwise."""
        return self._online.greedy(states)

    def _store_transition(
        self, replay_buffer: Any, buffer_action: Any, new_obs: Any, reward: Any, dones: Any, infos: Any
    ) -> None:
        """As SB3's, with masks. Under `VecNormalize` the buffer keeps the original figures."""
        normalizer: Any = self._vec_normalize_env
        observations, reached = self._last_obs, new_obs
        if normalizer:
            observations, reached = self._last_original_obs, normalizer.get_original_obs()
            self._last_original_obs, reward = reached, normalizer.get_original_reward()
        masks = self._masks.after_step(infos, dones)
        reached_masks = masks
        if len(ended := dones.nonzero()[0]):  # these have begun a new episode
            reached, reached_masks = self._before_resets(reached, masks, ended.tolist(), infos)
        replay_buffer.add(observations, reached, buffer_action, reward, dones, infos, next_masks=reached_masks)
        self._arrive(new_obs, masks)

    def _before_resets(
        self, observations: np.ndarray, masks: np.ndarray, ended: list[int], infos: Any
    ) -> tuple[np.ndarray, np.ndarray]:
        """The observations and the masks that a step reached, from those that it returned."""
        normalizer = self._vec_normalize_env
        observations, masks = observations.copy(), masks.copy()
        for i in ended:
            if (last := infos[i].get("terminal_observation")) is not None:
                observations[i] = normalizer.unnormalize_obs(last) if normalizer else last
            if infos[i].get("TimeLimit.truncated"):
                masks[i] = self._masks.at_time_limit(infos[i])
        return observations, masks

    # Learning

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            batch = self.replay_buffer.draw(batch_size, self.gamma, self.n_steps, self._vec_normalize_env)
            next_values = self._next_values(self._next_states(batch))
            targets = self.backup(next_values, batch.rewards / self.traits.reward_unit, batch.discounts)

            self.policy.set_training_mode(True)
            forward, cells = self._online.chosen(batch.observations, batch.actions)
            self.policy.set_training_mode(False)
            outputs = forward.outputs.reshape(-1, self._online.width)
            predicted = outputs.take(cells, axis=0)
            gradient = sum_into_cells(self.loss_gradient(predicted, targets), cells, len(outputs))
            self.descend([forward], [gradient], self.max_grad_norm)
            self._latest_loss = partial(self._logged_loss, predicted, targets)
        self._n_updates += gradient_steps

    def _logged_loss(self, predicted: np.ndarray, targets: np.ndarray) -> torch.Tensor:
        rows = max(_LOGGED_PAIRS // predicted.shape[1] ** 2, 1)
        return self.loss(torch.from_numpy(predicted[:rows]), torch.from_numpy(targets[:rows]))

    def _next_states(self, batch: Transitions) -> States:
        """A terminal state's value counts for nothing, and its mask is the next episode's. So all get one key."""
        states = self.traits.states(batch.next_observations, batch.next_masks)
        np.putmask(states.keys, batch.discounts == 0, _TERMINAL_KEY)
        return states

    def _next_values(self, states: States) -> np.ndarray:
        """The target network's outputs for the action that the rule picks: (batch, width)."""
        if self.double_q or not self.traits.is_plain:
            return self._evaluate_target(states)
        # Without the online network's vote, a state's value is fixed until the next target copy.
        return self.policy.target_cache.lookup(states.keys, lambda missing: self._evaluate_target(states[missing]))

    def _evaluate_target(self, states: States) -> np.ndarray:
        if self.double_q:
            actions = self._online.greedy(states)
            outputs = self._target.outputs(states.observations)[actions, np.arange(len(states))]
        else:
            _, outputs = self._target.best(states)
        return self._target.as_target(outputs)

    def _on_step(self) -> None:
        """As the parents', whose update of the target network takes several passes even where it is a copy."""
        self._n_calls += 1
        if self._n_calls % max(self.target_update_interval // self.n_envs, 1) == 0:
            self.policy.update_target(self.tau)
        self.exploration_rate = self.exploration_schedule(self._current_progress_remaining)
        self.logger.record("rollout/exploration_rate", self.exploration_rate)

    # State

    def snapshot(self) -> dict[str, Any]:
        return super().snapshot() | {
            "replay": self.replay_buffer.filled(),
            "replay_position": [self.replay_buffer.pos, self.replay_buffer.full],
            # Worked out again in a batch of another size, these could differ in the last bit.
            "target_cache": vars(self.policy.target_cache),
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.replay_buffer.fill(state["replay"])
        self.replay_buffer.pos, self.replay_buffer.full = state["replay_position"]
        vars(self.policy.target_cache).update(state["target_cache"])
