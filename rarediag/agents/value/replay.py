"""SB3's replay buffer, with the mask of each next observation beside it."""

from typing import Any, NamedTuple

import numpy as np
from stable_baselines3.common.buffers import ReplayBuffer
from stable_baselines3.common.vec_env import VecNormalize

from rarediag.agents.traits import Traits

_ARRAYS = ("observations", "next_observations", "next_masks", "actions", "rewards", "dones", "timeouts")


class Transitions(NamedTuple):
    observations: np.ndarray
    actions: np.ndarray  # (batch,)
    rewards: np.ndarray  # (batch, 1): the discounted sum over up to n steps
    discounts: np.ndarray  # (batch, 1): of the next observation's value; 0 if it is terminal, but not at a time limit
    next_observations: np.ndarray
    next_masks: np.ndarray


class MaskedReplay(ReplayBuffer):
    """SB3's `sample` does not say which steps it took, so `draw` takes its place, with the same random numbers."""

    def __init__(self, *args: Any, traits: Traits, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._traits = traits
        self.next_masks = np.zeros((self.buffer_size, self.n_envs, traits.n_actions), dtype=bool)

    def add(self, obs: Any, next_obs: Any, *args: Any, next_masks: np.ndarray | None = None, **kwargs: Any) -> None:
        self.next_masks[self.pos] = self._traits.implied(next_obs) if next_masks is None else next_masks
        super().add(obs, next_obs, *args, **kwargs)

    def draw(self, batch_size: int, gamma: float, n_steps: int = 1, env: VecNormalize | None = None) -> Transitions:
        rows = np.random.randint(0, self.size(), size=batch_size)
        envs = np.random.randint(0, self.n_envs, size=batch_size)
        firsts = rows * self.n_envs + envs
        if n_steps == 1:
            lasts, discounts = firsts, np.float32(gamma)
            rewards = self._normalize_reward(_take(self.rewards, firsts), env)
        else:
            lasts, rewards, discounts = self._look_ahead(rows, envs, gamma, n_steps, env)
        terminal = _take(self.dones, lasts) * (1 - _take(self.timeouts, lasts))
        return Transitions(
            observations=np.asarray(self._normalize_obs(_take(self.observations, firsts), env)),
            actions=_take(self.actions, firsts).ravel(),
            rewards=rewards[:, None],
            discounts=((1 - terminal) * discounts)[:, None],
            next_observations=np.asarray(self._normalize_obs(_take(self.next_observations, lasts), env)),
            next_masks=_take(self.next_masks, lasts),
        )

    def _look_ahead(
        self, rows: np.ndarray, envs: np.ndarray, gamma: float, n_steps: int, env: VecNormalize | None
    ) -> tuple[np.ndarray, np.ndarray, Any]:
        """Up to n steps on, or to the episode's end or the newest step: where that is, the reward and the discount."""
        ahead = (rows[:, None] + np.arange(n_steps)) % self.buffer_size
        places = ahead * self.n_envs + envs[:, None]
        stops = (_take(self.dones, places) > 0) | (ahead == (self.pos - 1) % self.buffer_size)
        stops[:, -1] = True
        last = stops.argmax(axis=1)
        weights = gamma ** np.arange(n_steps, dtype=np.float32) * (np.arange(n_steps) <= last[:, None])
        rewards = (self._normalize_reward(_take(self.rewards, places), env) * weights).sum(axis=1)
        return places[np.arange(len(rows)), last], rewards, gamma ** (last + 1).astype(np.float32)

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
    return array.reshape(-1, *array.shape[2:]).take(places, axis=0)
