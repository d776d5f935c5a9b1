"""The acting and the training step that all value-based agents share. They differ in a head, a loss and a rule."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.policies import BasePolicy

from rarediag.agents.agent import Agent
from rarediag.agents.observations import is_masked, mask_scores, reward_unit, state_keys
from rarediag.agents.repeats import StateCache, sum_into_cells
from rarediag.agents.value_network import ValueNetwork

_REPLAY_ARRAYS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


class ValuePolicy(BasePolicy):
    """A mixin for SB3 policies whose networks are `ValueNetwork`s."""

    network_class: ClassVar[type[ValueNetwork]] = ValueNetwork
    network_keys: ClassVar[tuple[str, ...]] = ()  # the settings that go to it, beyond SB3's own

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        self._network_settings = {key: kwargs.pop(key) for key in self.network_keys if key in kwargs}
        super().__init__(*args, **kwargs)

    def new_network(self) -> Any:
        arguments = self._update_features_extractor(self.net_args)  # type: ignore[arg-type]
        return self.network_class(**arguments, **self._network_settings)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | self._network_settings

    @property
    @abstractmethod
    def networks(self) -> tuple[ValueNetwork, ValueNetwork]:
        """The online network and the target network."""

    def scores(self, observations: np.ndarray) -> np.ndarray:
        """How good each action looks, and −∞ where it is illegal: (batch, actions)."""
        return self.networks[0].scores(observations)

    def returns(self, observations: np.ndarray) -> np.ndarray:
        """The learned returns in the scenario's own units: (batch, actions, quantiles), with one for a mean."""
        network = self.networks[0]
        return network.as_returns(network.outputs(observations)).swapaxes(0, 1) * reward_unit(self.observation_space)

    def set_training_mode(self, mode: bool) -> None:
        """Nothing to do: no layer here depends on the mode, and SB3 would walk through them all at every step."""


class ValueAgent(Agent, OffPolicyAlgorithm):
    """A mixin for DQN and QRDQN: masked ε-greedy acting, and an update from a closed-form loss gradient."""

    progress_fields = (*Agent.progress_fields, "_n_calls", "exploration_rate")

    policy: ValuePolicy
    replay_buffer: ReplayBuffer
    exploration_rate: float
    max_grad_norm: float | None
    target_update_interval: int
    _n_calls: int

    def __init__(self, policy: Any, env: Any, double_q: bool = False, **kwargs: Any) -> None:
        self.double_q = double_q
        super().__init__(policy, env, **kwargs)

    @abstractmethod
    def loss_gradient(self, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """The gradient of the loss at `predicted`, given `targets`. All three are (batch, width)."""

    def backup(self, next_values: np.ndarray, rewards: np.ndarray, discounts: np.ndarray) -> np.ndarray:
        """The targets, from the next state's outputs (batch, width) and two (batch, 1). It may overwrite those."""
        next_values *= discounts
        next_values += rewards
        return next_values

    def train(self, gradient_steps: int, batch_size: int = 100) -> None:
        self._update_learning_rate(self.policy.optimizer)
        for _ in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size, env=self._vec_normalize_env)
            discounts = self.gamma if batch.discounts is None else batch.discounts.numpy()
            rewards = batch.rewards.numpy() / reward_unit(self.observation_space)
            next_values = self._next_values(batch.next_observations.numpy())
            targets = self.backup(next_values, rewards, (1 - batch.dones.numpy()) * discounts)

            table, cells = self._online.chosen(batch.observations.numpy(), batch.actions.numpy().ravel())
            predicted = table.detach().numpy().reshape(-1, self._online.width)
            gradient = sum_into_cells(self.loss_gradient(predicted.take(cells, axis=0), targets), cells, len(predicted))
            self.descend([table], [gradient], self.max_grad_norm)
        self._n_updates += gradient_steps

    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = False
    ) -> tuple[np.ndarray, Any]:
        """As SB3's: it explores unless `deterministic`. Each observation gets its own draw, among legal actions."""
        observations, is_batch = self.policy.obs_to_tensor(observation)
        assert isinstance(observations, torch.Tensor)
        batch = observations.numpy()
        actions = self._online.greedy(batch) if deterministic else self._act(batch, self.exploration_rate)
        return actions if is_batch else actions.squeeze(axis=0), state

    def _sample_action(self, learning_starts: int, action_noise: Any = None, n_envs: int = 1) -> tuple[Any, Any]:
        assert isinstance(self._last_obs, np.ndarray)
        actions = self._act(self._last_obs, 1.0 if self.num_timesteps < learning_starts else self.exploration_rate)
        return actions, actions

    def _act(self, observations: np.ndarray, epsilon: float) -> np.ndarray:
        actions = self._preferred(observations) if epsilon < 1 else np.empty(len(observations), dtype=np.int64)
        if epsilon > 0 and len(exploring := (np.random.random(len(actions)) < epsilon).nonzero()[0]):
            noise = np.random.random((len(exploring), self._online.n_actions))
            actions[exploring] = mask_scores(self.observation_space, observations[exploring], noise).argmax(axis=1)
        return actions

    def _preferred(self, observations: np.ndarray) -> np.ndarray:
        """The actions to take in training, unless ε says otherwise."""
        return self._online.greedy(observations)

    def _next_values(self, observations: np.ndarray) -> np.ndarray:
        """The target network's outputs for the action that the rule picks: (batch, width)."""
        if self.double_q or not is_masked(self.observation_space):
            return self._evaluate_target(observations)
        # Without the online network's vote, a state's value is fixed until the next target copy.
        states = state_keys(self.observation_space, observations)
        return self._target_cache.lookup(states, lambda missing: self._evaluate_target(observations[missing]))

    def _evaluate_target(self, observations: np.ndarray) -> np.ndarray:
        outputs = self._target.outputs(observations)
        if self.double_q:
            actions = self._online.greedy(observations)
        else:
            actions = self._target.score(observations, outputs).argmax(axis=1)
        return self._target.as_target(outputs[actions, np.arange(len(actions))])

    def _on_step(self) -> None:
        super()._on_step()
        if self._n_calls % max(self.target_update_interval // self.n_envs, 1) == 0:  # the parent has just copied
            self._target_cache.clear()

    def _setup_model(self) -> None:
        super()._setup_model()
        self.replay_buffer.to_torch = torch.from_numpy  # type: ignore[assignment]  # a sample is a copy already
        self._online, self._target = self.policy.networks
        self._target_cache = StateCache(self._online.width)

    def set_parameters(self, *args: Any, **kwargs: Any) -> None:
        super().set_parameters(*args, **kwargs)
        self._target_cache.clear()

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_online", "_target", "_target_cache"]

    def snapshot(self) -> dict[str, Any]:
        replay = self.replay_buffer
        return super().snapshot() | {
            "replay": {name: getattr(replay, name)[: replay.size()] for name in _REPLAY_ARRAYS},
            "replay_position": [replay.pos, replay.full],
            # Worked out again in a batch of another size, these could differ in the last bit.
            "target_cache": vars(self._target_cache),
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        for name, rows in state["replay"].items():
            getattr(self.replay_buffer, name)[: len(rows)] = rows
        self.replay_buffer.pos, self.replay_buffer.full = state["replay_position"]
        vars(self._target_cache).update(state["target_cache"])
