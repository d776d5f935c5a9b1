"""Every objective comes down to the least expected value of a loss of the total cost C.

- Mean + α·std is concave in (E C, E C²), so its best policy also minimises E (C − λ)², for the target λ = mean − std/α.
- The mean of the worst share η is the least value over t of t + E (C − t)⁺ / η (Rockafellar and Uryasev,
  "Optimization of Conditional Value-at-Risk").

With the cost so far in the state, an expected loss obeys Bellman's equation. One recursion thus serves them all.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rarediag.evaluation.distribution import Distribution


class LossTerms(NamedTuple):
    """A loss as the kernels take it: `of_mean`·C + `of_spread`·spread, where the spread is the square of C − `centre`
    or its positive part. Ties go to the lower mean or, if that is the loss, to the lower spread."""

    of_mean: float
    of_spread: float
    centre: float
    squared: bool


@dataclass(frozen=True)
class Loss:
    """(C − target)², or if not `squared` (C − target)⁺. As the target falls to −∞, either ranks by the mean."""

    target: float = -math.inf
    squared: bool = True

    @property
    def is_mean(self) -> bool:
        return self.target == -math.inf

    @property
    def terms(self) -> LossTerms:
        """Squares are taken about the nearest possible cost, so that rounding does not swallow the variance."""
        if self.is_mean:
            return LossTerms(of_mean=1.0, of_spread=0.0, centre=0.0, squared=True)
        centre = max(self.target, 0.0)
        of_mean = 2 * (centre - self.target) if self.squared else 0.0
        return LossTerms(of_mean, of_spread=1.0, centre=centre, squared=self.squared)

    def after(self, spent: float) -> "Loss":
        """The same loss, of the cost that remains."""
        return replace(self, target=self.target - spent)

    def of(self, totals: np.ndarray) -> np.ndarray:
        """Up to a constant."""
        of_mean, of_spread, centre, squared = self.terms
        spread = (totals - centre) ** 2 if squared else np.maximum(totals - centre, 0)
        return of_mean * totals + of_spread * spread

    def score(self, cost: Distribution) -> float:
        return float(cost.shares @ self.of(cost.costs))

    def scores(self, costs: np.ndarray, waiting: np.ndarray) -> np.ndarray:
        """As `Objective.scores`. A trace of the mean decides between orders that never pass the target."""
        totals = costs.cumsum(axis=-1)
        losses = self.of(totals)
        if not self.squared:
            losses += 1e-6 * totals
        ending = -np.diff(waiting, append=0)
        return np.vecdot(ending, losses)
