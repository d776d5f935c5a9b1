"""What a pathway is judged by.

With c the cost of a visit, C the cost up to and including it, and A the share of patients who need it, the three
totals that matter are sums over the visits: the mean Σ c·A, the mean square Σ (C² − (C − c)²)·A, and the mean of the
worst share β, Σ c·min(A / β, 1). Every planner builds on that.
"""

from dataclasses import dataclass

import numpy as np

from rarediag.errors import UserError
from rarediag.evaluation.distribution import DEFAULT_TAIL, Distribution

TIE = 1e-10  # scores whose relative difference is below this are equal


@dataclass(frozen=True)
class Objective:
    """Mean + α·std of the total cost, or with `cvar` the mean cost of that worst share of patients.

    `max_variance` rules out the orders above it.
    """

    alpha: float = 0.0
    cvar: float | None = None
    max_variance: float | None = None

    def __post_init__(self) -> None:
        if self.alpha and self.cvar is not None:
            raise UserError("alpha= and cvar= are two different objectives; give one of them")

    @property
    def name(self) -> str:
        if self.cvar is not None:
            return f"mean of the worst {100 * self.cvar:g}%"
        if self.max_variance is not None:
            return f"mean within a variance of {self.max_variance:g}"
        return f"mean + {self.alpha:g}·std" if self.alpha else "mean"

    @property
    def worst_share(self) -> float:
        """The mean is the CVaR of everyone."""
        return self.cvar or 1.0

    @property
    def tail(self) -> float:
        """The worst share whose mean is worth showing."""
        return self.cvar or DEFAULT_TAIL

    @property
    def is_mean(self) -> bool:
        return self.alpha == 0 and self.worst_share == 1

    def allows(self, cost: Distribution) -> bool:
        return self.max_variance is None or cost.variance <= self.max_variance

    def score(self, cost: Distribution) -> float:
        return cost.mean + self.alpha * cost.std if self.cvar is None else cost.cvar(self.cvar)

    def scores(self, costs: np.ndarray, waiting: np.ndarray) -> np.ndarray:
        """The scores of many orders, from each visit's cost and the share who need it: two (..., n) to (...)."""
        total = np.vecdot(costs, np.minimum(waiting / self.worst_share, 1))
        if self.alpha == 0:
            return total
        square = np.vecdot(costs * (2 * costs.cumsum(axis=-1) - costs), waiting)
        return total + self.alpha * np.sqrt(np.maximum(square - total**2, 0))

    def prefers(self, one: Distribution, other: Distribution) -> bool:
        """Whether `one` is strictly better: by score, with ties going to the lower mean, then the lower spread."""
        for a, b in (self.score(one), self.score(other)), (one.mean, other.mean), (one.std, other.std):
            if abs(a - b) > TIE * other.mean:
                return a < b
        return False


MEAN = Objective()
