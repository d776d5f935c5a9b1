"""Whole episodes out of SB3's rollouts of fixed length, for the algorithms that need complete returns."""

from typing import Any, NamedTuple

import numpy as np

from rarediag.agents.policy.rollouts import MaskedRollouts
from rarediag.agents.traits import Traits


class Episodes(NamedTuple):
    """Their steps, end to end."""

    env: np.ndarray
    observations: np.ndarray
    masks: np.ndarray
    actions: np.ndarray
    log_probs: np.ndarray
    rewards: np.ndarray
    ends: np.ndarray

    def where(self, rows: np.ndarray) -> "Episodes":
        return Episodes(*(column[rows] for column in self))


def whole_episodes(
    waiting: dict[str, np.ndarray], rollout: MaskedRollouts, last_ends: Any, traits: Traits
) -> tuple[Episodes, dict[str, np.ndarray]]:
    """The episodes that ended in this rollout, and the steps that must wait for the next.

    `waiting` holds those of the last call. Dropping unfinished episodes instead would favour the short ones.
    """
    ends = np.vstack([rollout.episode_starts[1:], last_ends]) > 0
    env = np.broadcast_to(np.arange(rollout.n_envs), ends.shape)
    actions = rollout.actions[..., 0].astype(np.int64)
    columns = env, rollout.observations, rollout.masks, actions, rollout.log_probs, rollout.rewards, ends
    steps = Episodes(*(column.reshape(ends.size, *column.shape[2:]) for column in columns))
    if waiting:
        if "masks" not in waiting:  # release 0.1 kept none
            waiting = waiting | {"masks": traits.implied(waiting["observations"])}
        steps = Episodes(*map(np.concatenate, zip(Episodes(**waiting), steps, strict=True)))
    steps = steps.where(np.argsort(steps.env, kind="stable"))
    last_end = np.full(rollout.n_envs, -1)
    np.maximum.at(last_end, steps.env[steps.ends], np.flatnonzero(steps.ends))
    finished = np.arange(len(steps.env)) <= last_end[steps.env]
    return steps.where(finished), steps.where(~finished)._asdict()
