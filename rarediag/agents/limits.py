"""What is refused before training starts, and the error for training that goes wrong. It needs no torch."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from rarediag.errors import UserError

MAX_WEIGHTS = 100_000_000  # with a target network, a gradient and Adam's averages, 2 GB
MAX_TABLE_CELLS = 2**22


def require_small_network(widths: Sequence[int]) -> None:
    """`widths` are those of each layer in turn."""
    weights = sum(inputs * outputs for inputs, outputs in pairwise(widths))
    if weights > MAX_WEIGHTS:
        raise UserError(
            f"this network would have {weights:,} weights, and the limit is {MAX_WEIGHTS:,}; narrow algo.net_arch"
        )


def usable_steps(steps: int, n_envs: int, settings: Mapping[str, Any]) -> int:
    """The most that a network can learn from within `steps`: a whole number of rollouts, with an update among them.

    A rollout is what all the environments do between two rounds of updates.
    """
    key = "train_freq" if "train_freq" in settings else "n_steps"
    rollout = n_envs * settings[key]
    usable = steps // rollout * rollout
    if not usable:
        raise UserError(
            f"steps={steps} is less than the {rollout:,} that an update takes (n_envs={n_envs} times"
            f" algo.{key}={settings[key]}); raise steps, or lower one of those"
        )
    if settings.get("gradient_steps") == 0:
        raise UserError("algo.gradient_steps=0 would make no update")
    if usable <= (warm_up := settings.get("learning_starts", 0)):
        needed = (warm_up // rollout + 1) * rollout
        raise UserError(
            f"steps={steps} would end before the first update, which with algo.learning_starts={warm_up} comes at"
            f" step {needed:,}; raise steps, or lower algo.learning_starts"
        )
    return usable


def diverged(advice: str = "a lower algo.learning_rate") -> UserError:
    return UserError(f"training diverged: the agent's values are not finite; try {advice}")


def refuse_unused(agent: object, given: Mapping[str, Any], *keys: str) -> None:
    """For arguments that an agent's SB3 parent accepts and that its own update has no use for."""
    if unused := [key for key in keys if given.get(key) is not None]:
        raise UserError(f"{type(agent).__name__} has no use for {' or '.join(unused)}")


def finite_scores(scores: np.ndarray) -> np.ndarray:
    if not np.isfinite(scores.max(axis=1)).all():
        raise diverged()
    return scores
