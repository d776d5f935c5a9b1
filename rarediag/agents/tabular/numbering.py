"""A row of the table for each observation of a countable space."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces

from rarediag.agents.limits import MAX_TABLE_CELLS
from rarediag.errors import UserError


class Numbering:
    """An observation is one or more whole numbers, each within a range, and they are the digits of its row."""

    def __init__(self, space: spaces.Space, actions: spaces.Space) -> None:
        if not isinstance(actions, spaces.Discrete) or actions.start:
            raise UserError(f"a tabular learner needs discrete actions from 0, not {actions}")
        starts, sizes = _ranges(space)
        self.shape = np.shape(sizes)  # of one observation
        self._starts, self._sizes = np.ravel(starts), np.ravel(sizes).tolist()
        self.count = math.prod(self._sizes)
        if self.count * int(actions.n) > MAX_TABLE_CELLS:
            raise UserError(
                f"a table takes at most {MAX_TABLE_CELLS:,} pairs of a state and an action, and this environment has"
                f" {self.count * int(actions.n):,}; use a network, such as algo=dqn"
            )

    def of(self, observations: np.ndarray) -> np.ndarray:
        digits = observations.reshape(len(observations), -1).astype(np.int64) - self._starts
        return np.ravel_multi_index(tuple(digits.T), self._sizes)

    def of_one(self, observation: Any) -> int:
        return int(self.of(np.array([observation]))[0]) if self.shape else int(observation) - int(self._starts[0])


def _ranges(space: spaces.Space) -> tuple[Any, Any]:
    """Each number's lowest value, and how many it can take."""
    if isinstance(space, spaces.Discrete):
        return space.start, space.n
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.nvec
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape, dtype=np.int64), np.full(space.shape, 2)
    if isinstance(space, spaces.Tuple) and all(isinstance(part, spaces.Discrete) for part in space):
        starts, sizes = zip(*map(_ranges, space), strict=True)
        return starts, sizes
    raise UserError(
        f"a tabular learner cannot number this environment's states, a {type(space).__name__}: they are not countable"
        " as Discrete, MultiDiscrete, MultiBinary or a Tuple of Discrete; use a network, such as algo=dqn"
    )
