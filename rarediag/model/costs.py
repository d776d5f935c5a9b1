"""What visits cost. A specialist's cost is one of some equally likely values, drawn at the visit."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rarediag.rows import distinct_rows, repeated_rows, significant

MAX_VALUES = 100  # for one specialist
MAX_SUMS = 2**20  # formed in one step of `totals`

ListedCost = float | Sequence[float] | np.ndarray


class Totals(NamedTuple):
    """What a set of visits can cost, in rising order."""

    values: np.ndarray
    chances: np.ndarray


class VisitCosts:
    def __init__(self, costs: Sequence[ListedCost] | np.ndarray) -> None:
        self.listed = [np.array(cost, dtype=np.float64, ndmin=1) for cost in costs]
        self.mean = np.array([listed.mean() for listed in self.listed])
        self.lowest = np.array([listed.min() for listed in self.listed])
        self.highest = np.array([listed.max() for listed in self.listed])
        self.typical = np.array([np.sort(listed)[(len(listed) - 1) // 2] for listed in self.listed])
        self.vary = bool((self.lowest < self.highest).any())

        # The distinct values of specialist i, and their chances, stand at [i, :counts[i]].
        distinct = [np.unique(listed, return_counts=True) for listed in self.listed]
        self.counts = np.array([len(values) for values, _ in distinct])
        self.values, self.chances = np.zeros((2, len(costs), self.counts.max()))
        for i, (values, repeats) in enumerate(distinct):
            self.values[i, : len(values)] = values
            self.chances[i, : len(values)] = repeats / repeats.sum()
        self._totals: dict[int, Totals | None] = {0: Totals(np.zeros(1), np.ones(1))}

    def draw(self, specialist: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if not self.vary:
            return self.mean[specialist]
        passed = (self.chances.cumsum(axis=1)[specialist] <= rng.random((len(specialist), 1))).sum(axis=1)
        return self.values[specialist, np.minimum(passed, self.counts[specialist] - 1)]

    def every_value(self, specialist: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A row for each cost that each visit can have: the visit's position, that cost and its chance."""
        rows, value = repeated_rows(self.counts[specialist])
        return rows, self.values[specialist[rows], value], self.chances[specialist[rows], value]

    def totals(self, seen: int) -> Totals | None:
        """The distribution of the cost of seeing a set, or None if it has too many values to list."""
        if seen not in self._totals:
            visited = [i for i in range(len(self.listed)) if seen >> i & 1]
            # Any visit can count as the last. Take one without which the totals are known, if there is one.
            last = next((i for i in visited if seen ^ (1 << i) in self._totals), visited[-1])
            before = self.totals(seen ^ (1 << last))
            self._totals[seen] = None if before is None else self._with_visit(before, last)
        return self._totals[seen]

    def _with_visit(self, before: Totals, specialist: int) -> Totals | None:
        count = self.counts[specialist]
        if len(before.values) * count > MAX_SUMS:
            return None
        sums = np.add.outer(self.values[specialist, :count], before.values).ravel()
        chances = np.outer(self.chances[specialist, :count], before.chances).ravel()
        firsts, places = distinct_rows(significant(sums))
        return Totals(sums[firsts], np.bincount(places, chances))
