"""What a pathway is judged by.

With c the cost of a visit, C the cost up to and including it, and A the share of patients who need it, the three
totals that matter are sums over the visits: the mean Σ c·A, the mean square Σ (C² − (C − c)²)·A, and the mean of the
worst share β, Σ c·min(A / β, 1). The planners of orders build on that.
"""

from dataclasses import dataclass

import numpy as np

from rarediag.errors import UserError
from rarediag.evaluation.distribution import DEFAULT_TAIL, Distribution
from rarediag.evaluation.loss import Loss

TIE = 1e-10  # scores whose relative difference is below this are equal


@dataclass(frozen=True)
class Objective:
    """The mean of the total cost, or with `cvar` that of its worst share of patients, plus α·std.

    `max_variance` rules out the policies above it.
    """

    alpha: float = 0.0
    cvar: float | None = None
    max_variance: float | None = None

    @classmethod
    def chosen(cls, alpha: float, cvar: float | None) -> "Objective":
        """By a command's keys. Only an agent's action rule mixes the two."""
        if alpha and cvar is not None:
            raise UserError("alpha= and cvar= are two different objectives; give one of them")
        return cls(alpha, cvar)

    @property
    def name(self) -> str:
        if self.max_variance is not None:
            return f"mean within a variance of {self.max_variance:g}"
        mean = "mean" if self.cvar is None else f"mean of the worst {100 * self.cvar:g}%"
        return f"{mean} + {self.alpha:g}·std" if self.alpha else mean

    @property
    def is_mixed(self) -> bool:
        return bool(self.alpha) and self.worst_share < 1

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
        mean = cost.mean if self.cvar is None else cost.cvar(self.cvar)
        return mean + self.alpha * cost.std

    def rank(self, cost: Distribution) -> tuple[float, float]:
        """Lower is better. Meeting the bound on the variance comes first."""
        excess = 0.0 if self.max_variance is None else max(cost.variance - self.max_variance, 0)
        return excess, self.score(cost)

    def loss_at(self, cost: Distribution) -> Loss:
        """A policy with a lower expected loss than `cost` also has a lower score."""
        if self.alpha:
            return Loss(cost.mean - cost.std / self.alpha)
        return Loss() if self.is_mean else Loss(cost.quantile(1 - self.worst_share), squared=False)

    def scores(self, costs: np.ndarray, waiting: np.ndarray) -> np.ndarray:
        """The scores of many orders, from each visit's cost and the share who need it: two (..., n) to (...)."""
        total = np.vecdot(costs, np.minimum(waiting / self.worst_share, 1))
        if self.alpha == 0:
            return total
        deviations = costs.cumsum(axis=-1) - np.vecdot(costs, waiting)[..., None]
        ending = -np.diff(waiting, append=0)
        variance = np.vecdot(ending, deviations**2).clip(min=0)
        return total + self.alpha * np.sqrt(variance)

    def prefers(self, one: Distribution, other: Distribution) -> bool:
        """Whether `one` is strictly better: by score, with ties going to the lower mean, then the lower spread."""
        for a, b in (self.score(one), self.score(other)), (one.mean, other.mean), (one.std, other.std):
            if abs(a - b) > TIE * other.mean:
                return a < b
        return False


MEAN = Objective()
