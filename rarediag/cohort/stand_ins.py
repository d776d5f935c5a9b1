"""Let some patients stand in for all: those who took a referral for those who could have, or stayers for leavers.

The estimate is doubly robust. It holds if either of two models on the covariates does: a logistic regression of who
was chosen, or a linear one of the outcome.
"""

import numpy as np
from scipy.special import expit, logit

# Features span about one unit, so these priors weigh less than one patient. They only keep thin fits finite.
_RIDGE, _LOGISTIC_RIDGE = 0.5, 0.25
_NEWTON_STEPS, _TOLERANCE = 25, 1e-4
_MOST_LEVERAGE = 0.75


def with_intercept(features: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(features)), features - features.mean(axis=0)])


def residuals(design: np.ndarray, values: np.ndarray) -> np.ndarray:
    return values - design @ np.linalg.solve(design.T @ design + _penalty(design, _RIDGE), design.T @ values)


class StandIns:
    """The rows flagged as `chosen`, of which there is at least one, for all rows of `design`."""

    def __init__(self, design: np.ndarray, chosen: np.ndarray) -> None:
        self.rows = np.flatnonzero(chosen)
        self.chance = _chances(design, chosen)
        self._design = design
        own, inverse = design[self.rows], 1 / self.chance[self.rows]
        weighted = own.T * (inverse / inverse.mean())
        self._regression = np.linalg.solve(weighted @ own + _penalty(design, _RIDGE), weighted)
        # How many patients each stands for: the inverse of their chance, corrected until the covariates balance.
        self.weights = design.sum(axis=0) @ self._regression
        # A patient pulls the regression toward themselves, so their residual understates the noise.
        leverage = np.einsum("ij,ji->i", own, self._regression).clip(max=_MOST_LEVERAGE)
        self._emphasis = 1 + (self.weights - 1) / np.sqrt(1 - leverage)

    @property
    def worth(self) -> float:
        """As many patients, chosen at random, would say as much. It is near 0 if some kind is never chosen."""
        return len(self.chance) / float(np.mean(1 / self.chance))

    def predicted(self, values: np.ndarray) -> np.ndarray:
        """Stored by column, since with so few of them that makes all later steps faster."""
        return np.dot((self._regression @ values).T, self._design.T).T

    def for_all(self, values: np.ndarray) -> np.ndarray:
        """From the outcomes of the chosen, (chosen, measures), a value for every row.

        Their mean estimates what all would have had, and their spread gives that mean's error.
        """
        if len(self.rows) == len(self._design):
            return values
        fitted = self.predicted(values)
        for column, own in zip(fitted.T, values.T, strict=True):
            predicted = column[self.rows]
            column[self.rows] = predicted + self._emphasis * (own - predicted)
        return fitted


def _chances(design: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    """Logistic regression, by Newton's method."""
    chance = np.full(len(chosen), chosen.mean())
    if design.shape[1] == 1 or chosen.all():
        return chance
    penalty = _penalty(design, _LOGISTIC_RIDGE)
    slopes = np.append(logit(chance[0]), np.zeros(design.shape[1] - 1))
    for _ in range(_NEWTON_STEPS):
        curvature = (design.T * (chance * (1 - chance))) @ design + penalty
        step = np.linalg.solve(curvature, design.T @ (chosen - chance) - penalty @ slopes)
        size = np.abs(step).max()
        slopes += step / max(1, size / 2)  # a full step overshoots where a feature all but decides
        chance = expit(design @ slopes).clip(1e-9, 1 - 1e-9)
        if size < _TOLERANCE:
            break
    return chance


def _penalty(design: np.ndarray, strength: float) -> np.ndarray:
    return np.diag(np.append(0, np.full(design.shape[1] - 1, strength)))
