"""What an agent sees of a history. Features, legal actions and keys are three separate things."""

from functools import cached_property

import numpy as np
from gymnasium import spaces

from rarediag.compiled import kernel
from rarediag.envs.spaces import SeenSet
from rarediag.model import History, Scenario
from rarediag.model.sets import MAX_SPECIALISTS, pack, scramble


class Encoder:
    """Features are flags for the specialists seen, the scenario's `sign_features` and, if asked, the cost so far.

    `reward_unit` is the size of a typical reward, in which networks measure them, so that one set of defaults serves
    costs in days or in euros. `q_range` bounds any action's value, for priors.
    """

    def __init__(self, scenario: Scenario, observe_cost: bool = False) -> None:
        self.n, self.observe_cost, self._sign_features = scenario.n, observe_cost, scenario.sign_features
        example = scenario.sign_features(scenario.blank())
        self.signs = example.shape[1]
        self._only_flags = example.dtype == bool and not observe_cost
        self.reward_unit = float(scenario.costs.mean())
        self.q_range = (-self.n * float(scenario.visit_costs.highest.mean()), 0.0)

    @cached_property
    def space(self) -> spaces.Space:
        size = self.n + self.signs + self.observe_cost
        if not self._only_flags:
            return spaces.Box(0, 1, (size,), np.float32)
        return spaces.MultiBinary(size) if self.signs else SeenSet(self.n, self.reward_unit)

    def features(self, history: History) -> np.ndarray:
        """(patients, features). The cost so far is a share of the most that a pathway can cost."""
        features = flags_of(history.seen, self.n, True)
        if self.signs:
            features = np.concatenate([features, self._sign_features(history)], axis=1)
        if self.observe_cost:
            features = np.column_stack([features, history.spent / -self.q_range[0]])
        return features.view(np.int8) if self._only_flags else features.astype(np.float32, copy=False)

    def legal(self, observations: np.ndarray) -> np.ndarray:
        return observations[..., : self.n] == 0

    def keys(self, observations: np.ndarray) -> np.ndarray:
        """A number from 0 to 2⁶³ for each observation. Unless the flags fit in it, it is a hash."""
        if observations.shape[1] <= MAX_SPECIALISTS and self._only_flags:
            return _packed(observations)
        return hashed_rows(observations)

    def history(self, observations: np.ndarray) -> History:
        """As much of it as the flags tell: neither the order of the visits nor their cost."""
        found = observations[:, self.n : self.n + self.signs] != 0
        history = History.before_any_visit(self.n, found)
        history.seen[:] = pack(observations[:, : self.n])
        return history


@kernel
def flags_of(sets: np.ndarray, n: int, inside: bool) -> np.ndarray:
    """Who is `inside` each set, or else outside it: (sets, n). For a few sets it is far sooner than `members`."""
    flags = np.empty((len(sets), n), dtype=np.bool_)
    for row in range(len(sets)):
        for i in range(n):
            flags[row, i] = (sets[row] >> i & 1) == inside
    return flags


@kernel
def _packed(flags: np.ndarray) -> np.ndarray:
    sets = np.zeros(len(flags), dtype=np.int64)
    for row in range(len(flags)):
        for i in range(flags.shape[1]):
            sets[row] |= np.int64(flags[row, i] != 0) << i
    return sets


def hashed_rows(rows: np.ndarray) -> np.ndarray:
    """A number from 0 to 2⁶³ for each of `rows` (batch, numbers)."""
    bits = rows.astype(np.float32).view(np.uint32).astype(np.int64)
    return (scramble(bits | np.arange(bits.shape[1]) << 32).sum(axis=1) >> np.uint64(1)).astype(np.int64)
