"""A distribution of total cost, and the risk measures read from it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rarediag.rows import distinct_rows, significant

DEFAULT_TAIL = 0.1
_ROUNDING = 1e-9  # shares, or relative costs, that differ by less than this are equal


@dataclass(frozen=True, eq=False)
class Distribution:
    """The share of patients whose pathway ends at each cost, with costs in rising order."""

    costs: np.ndarray
    shares: np.ndarray
    error: float | None = None  # the standard error of the mean, if the shares were sampled

    @classmethod
    def of(cls, costs: np.ndarray, weights: np.ndarray | None = None, error: float | None = None) -> "Distribution":
        """From costs in any order, with repeats. Without weights they are an equally weighted sample."""
        firsts, position = distinct_rows(significant(costs))
        totals = np.bincount(position, weights)
        return cls(costs[firsts], totals / totals.sum(), error)

    @classmethod
    def of_visits(cls, costs: np.ndarray, waiting: np.ndarray) -> "Distribution":
        """From the cost of each visit of an order, and how many patients need it."""
        return cls(np.cumsum(costs), np.maximum(waiting - np.append(waiting[1:], 0), 0) / waiting[0])

    @property
    def exact(self) -> bool:
        return self.error is None

    @cached_property
    def mean(self) -> float:
        return float(self.shares @ self.costs)

    @cached_property
    def variance(self) -> float:
        return float(self.shares @ (self.costs - self.mean) ** 2)

    @property
    def std(self) -> float:
        return self.variance**0.5

    def quantile(self, level: float) -> float:
        """The lowest cost by which at least `level` of the patients are diagnosed."""
        return float(self.costs[np.argmax(np.cumsum(self.shares) >= level - _ROUNDING)])

    def cvar(self, worst: float) -> float:
        """The mean cost of the `worst` share of patients."""
        tail = np.minimum(np.cumsum(self.shares[::-1]), worst)
        return float(np.diff(tail, prepend=0) @ self.costs[::-1] / worst)

    def described(self, tail: float = DEFAULT_TAIL) -> dict[str, float]:
        """The `cost` object of summary.json."""
        spread = {"mean": self.mean, "variance": self.variance, "std": self.std}
        return spread | {"median": self.quantile(0.5), "p90": self.quantile(0.9), "cvar": self.cvar(tail)}

    def diagnosed_by(self, costs: np.ndarray) -> np.ndarray:
        """The share diagnosed at each of `costs` or less."""
        cumulative = np.concatenate([[0], np.cumsum(self.shares)])
        return cumulative[self.costs.searchsorted(costs * (1 + _ROUNDING), side="right")]

    def dominates(self, other: "Distribution") -> bool:
        """Whether this has diagnosed at least as many patients as `other` by every cost, and more by some."""
        if not (self.exact and other.exact):
            return False
        costs = np.union1d(self.costs, other.costs)
        lead = self.diagnosed_by(costs) - other.diagnosed_by(costs)
        return bool(lead.min() >= -_ROUNDING and lead.max() > _ROUNDING)
