"""SB3's replay buffer, with the mask of each next observation beside it."""

from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.vec_env import VecNormalize

from rarediag.agents.traits import Traits
from rarediag.compiled import kernel

_ARRAYS = ("observations", "next_observations", "next_masks", "actions", "rewards", "dones", "timeouts")


class Transitions(NamedTuple):
    observations: np.ndarray
    actions: np.ndarray  # (batch,)
    rewards: np.ndarray  # (batch, 1): the discounted sum over up to n steps
    discounts: np.ndarray  # (batch, 1): of the next observation's value; 0 if it is terminal, but not at a time limit
    next_observations: np.ndarray
    next_masks: np.ndarray


class MaskedReplay(ReplayBuffer):
    """SB3's `sample` does not say which steps it took, so `draw` takes its place."""

    def __init__(self, *args: Any, traits: Traits, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._traits = traits
        self.next_masks = np.zeros((self.buffer_size, self.n_envs, traits.n_actions), dtype=bool)

    def add(
        self,
        obs: np.ndarray,
        next_obs: np.ndarray,
        action: np.ndarray,
        reward: np.ndarray,
        done: np.ndarray,
        infos: list[dict[str, Any]],
        next_masks: np.ndarray | None = None,
    ) -> None:
        """As SB3's, which copies everything twice."""
        row, shape = self.pos, self.observations.shape[1:]
        self.observations[row] = obs.reshape(shape)
        self.next_observations[row] = next_obs.reshape(shape)
        self.next_masks[row] = self._traits.implied(next_obs) if next_masks is None else next_masks
        self.actions[row] = action.reshape(-1, 1)
        self.rewards[row] = reward
        self.dones[row] = done
        if self.handle_timeout_termination:
            self.timeouts[row] = [info.get("TimeLimit.truncated", False) for info in infos]
        self.pos = (row + 1) % self.buffer_size
        self.full = self.full or self.pos == 0

    def draw(self, batch_size: int, gamma: float, n_steps: int = 1, env: VecNormalize | None = None) -> Transitions:
        uniforms = np.random.random(batch_size)
        firsts, lasts, rewards, discounts = _look_ahead(
            self.rewards, self.dones, self.timeouts, self.size(), self.pos, uniforms, float(gamma), n_steps
        )
        observations = _take(self.observations, firsts)
        next_observations = _take(self.next_observations, lasts)
        if env is not None:
            observations = np.asarray(env.normalize_obs(observations))
            next_observations = np.asarray(env.normalize_obs(next_observations))
            rewards = env.normalize_reward(rewards).astype(np.float32)
        if n_steps > 1:
            rewards = rewards @ gamma ** np.arange(n_steps, dtype=np.float32)[:, None]
        actions = self.actions.take(firsts)
        return Transitions(observations, actions, rewards, discounts, next_observations, _take(self.next_masks, lasts))

    def filled(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name)[: self.size()] for name in _ARRAYS}

    def fill(self, arrays: dict[str, np.ndarray]) -> None:
        for name, rows in arrays.items():
            getattr(self, name)[: len(rows)] = rows
        if "next_masks" not in arrays:  # release 0.1 kept none
            for row, observations in enumerate(arrays["next_observations"]):
                self.next_masks[row] = self._traits.implied(observations)


def _take(array: np.ndarray, places: np.ndarray) -> np.ndarray:
    """From an array (rows, envs, ...), at `places`, which count row by row."""
    return array.reshape(-1, *array.shape[2:]).take(places, 0)


@kernel
def _look_ahead(
    rewards: np.ndarray,
    dones: np.ndarray,
    timeouts: np.ndarray,
    filled: int,
    next_row: int,
    uniforms: np.ndarray,
    gamma: float,
    n_steps: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """From a step for each uniform, go up to n steps on, or to the episode's end or the newest step.

    Returns the first and the last places, the rewards on the way (batch, n_steps), and the discounts (batch, 1).
    """
    batch, (n_rows, n_envs) = len(uniforms), rewards.shape
    firsts, lasts = np.empty(batch, dtype=np.int64), np.empty(batch, dtype=np.int64)
    earned = np.zeros((batch, n_steps), dtype=np.float32)
    discounts = np.empty((batch, 1), dtype=np.float32)
    for i in range(batch):
        firsts[i] = int(uniforms[i] * (filled * n_envs))
        first_row, env = divmod(firsts[i], n_envs)
        discount = 1.0
        for step in range(n_steps):
            row = (first_row + step) % n_rows
            earned[i, step] = rewards[row, env]
            discount *= gamma
            if dones[row, env] or (row + 1) % n_rows == next_row:
                break
        lasts[i] = row * n_envs + env
        is_terminal = dones[row, env] and not timeouts[row, env]
        discounts[i, 0] = 0.0 if is_terminal else discount
    return firsts, lasts, earned, discounts
