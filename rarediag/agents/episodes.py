"""Whole episodes out of SB3's rollouts of fixed length, for the algorithms that need complete returns."""

from typing import NamedTuple

import numpy as np
from stable_baselines3.common.buffers import RolloutBuffer

from rarediag.compiled import kernel


class Steps(NamedTuple):
    """Episodes end to end."""

    env: np.ndarray
    observations: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray
    rewards: np.ndarray
    ends: np.ndarray

    def where(self, rows: np.ndarray) -> "Steps":
        return Steps(*(column[rows] for column in self))


def whole_episodes(
    waiting: dict[str, np.ndarray], rollout: RolloutBuffer, last_ends: np.ndarray
) -> tuple[Steps, Steps]:
    """The episodes that ended in this rollout, and the steps that must wait for the next.

    `waiting` holds those of the last call. Dropping unfinished episodes instead would favour the short ones.
    """
    ends = np.vstack([rollout.episode_starts[1:], last_ends]) > 0
    env = np.broadcast_to(np.arange(rollout.n_envs), ends.shape)
    columns = env, rollout.observations, rollout.actions[..., 0], rollout.log_probs, rollout.rewards, ends
    steps = Steps(*(column.reshape(ends.size, *column.shape[2:]) for column in columns))
    if waiting:
        steps = Steps(*map(np.concatenate, zip(Steps(**waiting), steps, strict=True)))
    steps = steps.where(np.argsort(steps.env, kind="stable"))
    last_end = np.full(rollout.n_envs, -1)
    np.maximum.at(last_end, steps.env[steps.ends], np.flatnonzero(steps.ends))
    finished = np.arange(len(steps.env)) <= last_end[steps.env]
    return steps.where(finished), steps.where(~finished)


@kernel
def sums_to_go(values: np.ndarray, decay: float, ends: np.ndarray) -> np.ndarray:
    """Σₖ decayᵏ · values[t + k], to the end of each step's episode."""
    sums = values.astype(np.float64)
    for t in range(len(sums) - 2, -1, -1):
        if not ends[t]:
            sums[t] += decay * sums[t + 1]
    return sums
