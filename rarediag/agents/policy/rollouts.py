"""SB3's rollout buffer with each step's mask beside it, and the batches that updates take from it."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from stable_baselines3.common.buffers import RolloutBuffer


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

    def batch(self) -> Batch:
        """Every step, in the order that SB3 gives them: environment by environment."""
        actions = self.actions[..., 0].astype(np.int64)
        columns = self.observations, self.masks, actions, self.log_probs, self.returns, self.advantages, self.values
        return Batch(*(column.swapaxes(0, 1).reshape(-1, *column.shape[2:]) for column in columns))
