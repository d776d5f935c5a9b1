"""SB3's rollout buffer with each step's mask beside it, and the batches that updates take from it."""

from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer

from rarediag.compiled import kernel


class Batch(NamedTuple):
    """Steps to learn from. Returns and values are in the reward unit."""

    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray  # of the actions, when they were taken
    returns: np.ndarray
    advantages: Any  # None for the returns less the critic's present values
    values: Any = None  # the critic's, when the actions were taken

    def take(self, rows: np.ndarray) -> "Batch":
        return Batch(*(column.take(rows, axis=0) for column in self))


class MaskedRollouts(RolloutBuffer):
    action_space: spaces.Discrete

    def reset(self) -> None:
        super().reset()
        self.masks = np.ones((self.buffer_size, self.n_envs, int(self.action_space.n)), dtype=bool)

    def add(
        self,
        obs: np.ndarray,
        action: np.ndarray,
        reward: np.ndarray,
        episode_start: np.ndarray,
        value: Any,
        log_prob: Any,
    ) -> None:
        """As SB3's, which copies everything twice."""
        row = self.pos
        self.observations[row] = obs.reshape(self.observations.shape[1:])
        self.actions[row] = action.reshape(-1, 1)
        self.rewards[row] = reward
        self.episode_starts[row] = episode_start
        self.values[row] = value.numpy().ravel()
        self.log_probs[row] = log_prob.numpy()
        self.pos += 1
        self.full = self.pos == self.buffer_size

    def compute_returns_and_advantage(self, last_values: torch.Tensor, dones: np.ndarray) -> None:
        """As SB3's generalised advantages, with no loop in Python."""
        ends = np.vstack([self.episode_starts[1:], dones]) > 0
        next_values = np.vstack([self.values[1:], last_values.numpy().T])
        errors = self.rewards + self.gamma * next_values * ~ends - self.values
        ends[-1] = True  # so that no sum runs on into the next environment's steps
        sums = sums_to_go(errors.T.ravel(), float(self.gamma * self.gae_lambda), ends.T.ravel())
        self.advantages[:] = sums.reshape(self.n_envs, -1).T
        self.returns = self.advantages + self.values

    def batch(self) -> Batch:
        """Every step, in the order that SB3 gives them: environment by environment."""
        actions = self.actions[..., 0].astype(np.int64)
        columns = self.observations, self.masks, actions, self.log_probs, self.returns, self.advantages, self.values
        return Batch(*(column.swapaxes(0, 1).reshape(-1, *column.shape[2:]) for column in columns))


@kernel
def sums_to_go(values: np.ndarray, decay: float, ends: np.ndarray) -> np.ndarray:
    """Σₖ decayᵏ · values[t + k], to the end of each step's episode."""
    sums = values.astype(np.float64)
    for t in range(len(sums) - 2, -1, -1):
        if not ends[t]:
            sums[t] += decay * sums[t + 1]
    return sums
