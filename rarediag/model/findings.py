"""Signs: who can find each, and how likely each disease is to show it."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarediag.compiled import kernel
from rarediag.errors import UserError, unknown
from rarediag.names import name_key
from rarediag.rows import repeated_rows

MAX_SIGNS = 250


class Sign(NamedTuple):
    name: str
    finders: int  # the set of specialists who can find it


class Signs:
    """A patient's signs are drawn once, independently given the disease. Rows of flags stand for sets of signs."""

    def __init__(self, entries: Sequence[Sign], chances: np.ndarray) -> None:
        self.entries = tuple(entries)
        self.names = tuple(sign.name for sign in entries)
        self._positions = {name_key(name): i for i, name in enumerate(self.names)}
        self.finders = np.array([sign.finders for sign in entries], dtype=np.int64)
        self.chances = chances  # (signs, diseases)

    def __len__(self) -> int:
        return len(self.entries)

    def flags(self, names: Iterable[str]) -> np.ndarray:
        flags = np.zeros(len(self), dtype=bool)
        flags[[self.position(name) for name in names]] = True
        return flags

    def position(self, name: str) -> int:
        if not self.entries:
            raise UserError(f"unknown sign {name!r}; this scenario has no signs")
        if name_key(name) not in self._positions:
            raise UserError(unknown("sign", name, self.names))
        return self._positions[name_key(name)]

    def named(self, flags: np.ndarray) -> list[str]:
        return [self.names[i] for i in np.flatnonzero(flags)]

    def draw(self, disease: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if not self.entries:
            return np.empty((len(disease), 0), dtype=bool)
        return rng.random((len(disease), len(self))) < self.chances.T[disease]

    def looked_for(self, seen: np.ndarray) -> np.ndarray:
        """The signs that each set of specialists can find: (...,) to (..., signs)."""
        return (seen[..., None] & self.finders) != 0

    def newly_looked_for(self, seen: np.ndarray, specialist: np.ndarray) -> np.ndarray:
        return self.looked_for(1 << specialist) & ~self.looked_for(seen)

    def log_likelihood(self, asked: np.ndarray, present: np.ndarray) -> np.ndarray:
        """The log of each disease's chance of showing, among the signs `asked`, just those `present`."""
        return _summed_logs(self._logs, asked, present)

    @cached_property
    def _logs(self) -> np.ndarray:
        with np.errstate(divide="ignore"):
            return np.stack([np.log1p(-self.chances), np.log(self.chances)])


def every_result(asked: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each way in which a row's signs can turn out: that row, and the flags of the signs present.

    A row's results come in the order of their `result_number`.
    """
    rows, numbers = repeated_rows(1 << asked.sum(axis=1))
    digits = (numbers[:, None] >> _digit_places(asked)[rows]) & 1
    return rows, asked[rows] & (digits == 1)


def result_number(asked: np.ndarray, present: np.ndarray) -> np.ndarray:
    """The flags of the signs asked, read as binary digits with the first sign lowest."""
    return (present.astype(np.int64) << _digit_places(asked)).sum(axis=1)


def _digit_places(asked: np.ndarray) -> np.ndarray:
    """Each sign's place among those of its row that are asked."""
    return np.maximum(asked.cumsum(axis=1) - 1, 0)


@kernel
def _summed_logs(logs: np.ndarray, asked: np.ndarray, present: np.ndarray) -> np.ndarray:
    """A matrix product would turn 0 × −∞ into NaN."""
    totals = np.zeros((len(asked), logs.shape[2]))
    for row in range(len(asked)):
        for sign in range(asked.shape[1]):
            if asked[row, sign]:
                terms = logs[1 if present[row, sign] else 0, sign]
                for disease in range(len(terms)):
                    totals[row, disease] += terms[disease]
    return totals
