"""What pathways would have cost from any visit on, had nobody dropped out. Those who stayed stand in for the rest.

With no covariate, and the same dropout after every specialist, the mean is Kaplan and Meier's.
"""

import numpy as np
from scipy.special import chdtrc, logit

from rarediag.cohort.pathways import Cohort
from rarediag.cohort.stand_ins import StandIns, residuals, with_intercept


class Continuations:
    """`stages` and every result are (visits, measures). The `visits` that a method takes are all of one depth."""

    def __init__(self, cohort: Cohort, stages: np.ndarray, features: np.ndarray) -> None:
        self._cohort, self._stages, self._features = cohort, stages, features
        self.diagnosing, self.typical = cohort.diagnosing, stages.mean(axis=0)
        self._is_last = np.zeros(len(stages), dtype=bool)
        self._is_last[cohort.starts + cohort.length - 1] = True
        self._leaving = self._leaving_by_specialist()
        self._expected = np.zeros_like(stages)  # after a visit with no diagnosis, by the whole log's regression
        self.surprise = np.empty_like(stages)  # the cost from each visit on, less what the covariates explain

        ahead = stages[:0]
        for depth in reversed(range(cohort.length.max())):
            visits = cohort.starts[cohort.length > depth] + depth
            waiting, stayed = visits[~self.diagnosing[visits]], self.stayers(visits)
            if stayed:
                self._expected[waiting] = stayed.predicted(ahead)
            elif depth + 1 < len(cohort.specialists):  # the log ends here, and they need at least one more
                self._expected[waiting] = self.typical
            ahead = self.before(visits, stayed, ahead)
            self.surprise[visits] = residuals(with_intercept(features[cohort.patient[visits]]), ahead)
        self.practice = ahead

    def stayers(self, visits: np.ndarray) -> StandIns | None:
        """Among the patients with no diagnosis at `visits`, those who saw another specialist, if any did."""
        waiting = visits[~self.diagnosing[visits]]
        if self._is_last[waiting].all():
            return None
        features = self._features[self._cohort.patient[waiting]], self._leaving[self._cohort.specialist[waiting]]
        return StandIns(with_intercept(np.hstack(features)), ~self._is_last[waiting])

    def before(self, visits: np.ndarray, stayed: StandIns | None, ahead: np.ndarray) -> np.ndarray:
        """The cost from `visits` on, given what lies `ahead` of those who stayed."""
        undiagnosed = np.flatnonzero(~self.diagnosing[visits])
        costs, expected = self._stages.take(visits, axis=0), self._expected.take(visits[undiagnosed], axis=0)
        if stayed:
            expected += stayed.for_all(ahead - expected.take(stayed.rows, axis=0))
        for column, later in zip(costs.T, expected.T, strict=True):
            column[undiagnosed] += later
        return costs

    def ahead_of(self, visits: np.ndarray) -> np.ndarray:
        """The cost from `visits` on, by these patients' own dropout. Where they run out, the whole log continues."""
        depths = [visits]
        while len(visits := visits[~self._is_last[visits]] + 1):
            depths.append(visits)
        ahead = self._stages[:0]
        for visits in reversed(depths):
            ahead = self.before(visits, self.stayers(visits), ahead)
        return ahead

    def _leaving_by_specialist(self) -> np.ndarray:
        """The log odds of leaving after each specialist, as a feature, if they clearly differ: (n, 0 or 1)."""
        cohort, n = self._cohort, len(self._cohort.specialists)
        free = ~self.diagnosing & (cohort.depth < cohort.length.max() - 1)
        visits = np.bincount(cohort.specialist[free], minlength=n)
        left = np.bincount(cohort.specialist[free & self._is_last], minlength=n)
        rate = (left.sum() + 0.5) / (visits.sum() + 1)
        chi_square = ((left - rate * visits) ** 2 / (rate * (1 - rate) * visits + 1)).sum()
        if chdtrc(n, chi_square) < 0.001:
            smoothed = (left + 5 * rate) / (visits + 5)  # as if five more patients had left at the common rate
            return logit(smoothed)[:, None]
        return np.zeros((n, 0))
