"""What happens to patients under a policy, and a tally in which each method of evaluation adds that up."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from rarediag.evaluation.distribution import Distribution
from rarediag.model import Scenario
from rarediag.rows import distinct_rows, significant


class ByDisease(NamedTuple):
    """Arrays with an entry for each disease, which is NaN where a sample cannot say."""

    mean: np.ndarray
    std: np.ndarray
    p90: np.ndarray
    unexplained: np.ndarray  # the share whom no rule has diagnosed after the last specialist


@dataclass(frozen=True)
class Outcomes:
    cost: Distribution
    by_consultation: np.ndarray  # (n,): the share diagnosed at the first consultation, the second, …
    by_disease: ByDisease
    unexplained: float  # these are diagnosed by the last-specialist rule, or else stay undiagnosed

    def for_diseases(self, positions: np.ndarray) -> "Outcomes":
        return replace(self, by_disease=ByDisease(*(column[positions] for column in self.by_disease)))


class Tally:
    """Adds up where pathways end. A share here is of one disease's patients, so it has a column for each disease."""

    def __init__(self, scenario: Scenario, percentiles: bool) -> None:
        self._scenario, self._percentiles = scenario, percentiles
        self._totals: list[np.ndarray] = []
        self._of_everyone: list[np.ndarray] = []
        self._of_each: list[tuple[np.ndarray, np.ndarray]] = []  # distinct totals, and each disease's share at them
        self._mean, self._square = np.zeros((2, len(scenario.diseases)))
        self.by_consultation = np.zeros(scenario.n)

    def add(self, visit: int | np.ndarray, totals: np.ndarray, shares: np.ndarray) -> None:
        """The `shares` (rows, diseases) whose pathway ends at that visit, for the `totals` (rows,)."""
        self._totals.append(totals)
        self._of_everyone.append(shares @ self._scenario.prevalence)
        np.add.at(self.by_consultation, np.broadcast_to(visit, len(totals)), self._of_everyone[-1])
        self._mean += totals @ shares
        self._square += totals**2 @ shares
        if self._percentiles:
            firsts, places = distinct_rows(significant(totals))
            merged = np.zeros((len(firsts), shares.shape[1]))
            np.add.at(merged, places, shares)
            self._of_each.append((totals[firsts], merged))

    def outcomes(self, unexplained: np.ndarray, error: float | None = None) -> Outcomes:
        scenario, totals = self._scenario, np.concatenate(self._totals)
        cost = Distribution.of(totals, np.concatenate(self._of_everyone), error)
        std = np.sqrt(np.maximum(self._square - self._mean**2, 0))
        share = float(unexplained @ scenario.prevalence)
        if not scenario.last_rule:
            self.by_consultation[-1] = max(self.by_consultation[-1] - share, 0)
        return Outcomes(cost, self.by_consultation, ByDisease(self._mean, std, self._p90(), unexplained), share)

    def _p90(self) -> np.ndarray:
        if not self._percentiles:
            return np.full(len(self._mean), np.nan)
        totals, shares = map(np.concatenate, zip(*self._of_each, strict=True))
        rising = np.argsort(totals, kind="stable")
        ended = np.cumsum(shares[rising], axis=0, out=shares)
        return totals[rising][np.argmax(ended >= 0.9 - 1e-9, axis=0)]
