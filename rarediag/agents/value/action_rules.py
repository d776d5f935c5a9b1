"""Action rules: how a distribution of returns becomes the one score by which actions are ranked.

A rule serves both acting and the target. The distortions are those of Dabney et al., "Implicit Quantile Networks for
Distributional Reinforcement Learning": the score is the mean of the quantiles at levels β(τ), for uniform τ.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, reduce
from statistics import NormalDist

import numpy as np

from rarediag.algorithms import risk_parameter
from rarediag.compiled import summing_kernel
from rarediag.errors import UserError, unknown

_LEVELS = np.linspace(0, 1, 4001)


def _wang(levels: np.ndarray, eta: float) -> np.ndarray:
    normal = NormalDist()
    return np.array([normal.cdf(normal.inv_cdf(level) + eta) if 0 < level < 1 else level for level in levels])


def _norm(levels: np.ndarray, eta: float) -> np.ndarray:
    """The quantiles of the average of η uniforms."""
    count, cells = round(eta), 500
    chances = reduce(np.convolve, [np.full(cells, 1 / cells)] * count)
    cumulative = np.append(0, chances.cumsum())
    averages = (np.arange(len(cumulative)) + (count - 1) / 2) / (cells * count)
    return np.interp(levels, cumulative, averages)


DISTORTIONS: dict[str, Callable[[np.ndarray, float], np.ndarray]] = {
    "cvar": lambda levels, eta: eta * levels,
    "wang": _wang,
    "cpw": lambda levels, eta: levels**eta / (levels**eta + (1 - levels) ** eta) ** (1 / eta),
    "pow": lambda levels, eta: levels ** (1 / (1 + eta)) if eta >= 0 else 1 - (1 - levels) ** (1 / (1 - eta)),
    "norm": _norm,
}


@dataclass(frozen=True)
class ActionRule:
    """The mean, distorted by `risk`, minus α times the standard deviation of the represented distribution.

    With no distortion it is the thesis's ξ_α.
    """

    alpha: float = 0.0
    risk: str = "mean"
    eta: float | None = None

    def __post_init__(self) -> None:
        if self.risk in DISTORTIONS:
            risk_parameter(self.risk, self.eta)
        elif self.risk != "mean":
            raise UserError(unknown("risk", self.risk, ["mean", *DISTORTIONS]))
        elif self.eta is not None:
            raise UserError("eta is the parameter of a distortion, so it needs a risk, such as cvar")

    def of_quantiles(self, quantiles: np.ndarray) -> np.ndarray:
        """Equally likely outcomes, in any order: (..., outcomes) to (...)."""
        count = quantiles.shape[-1]
        scores = _penalised_means(quantiles.reshape(-1, count), float(self.alpha)).reshape(quantiles.shape[:-1])
        if self.risk != "mean":
            distortion = self._weights(np.arange(1, count + 1) / count) - 1 / count
            scores += np.sort(quantiles) @ distortion.astype(quantiles.dtype)
        return scores

    def of_atoms(self, atoms: np.ndarray, chances: np.ndarray) -> np.ndarray:
        """Rising `atoms` (outcomes,) with their `chances` (..., outcomes) to (...)."""
        score = mean = chances @ atoms
        if self.risk != "mean":
            score = self._weights(chances.cumsum(axis=-1)) @ atoms
        if not self.alpha:
            return score
        variance = np.maximum(chances @ atoms**2 - mean**2, 0)
        return score - self.alpha * np.sqrt(variance)

    def _weights(self, cumulative: np.ndarray) -> np.ndarray:
        """The share of the levels β(τ) that fall on each outcome, which takes the inverse of β."""
        return np.diff(np.interp(cumulative, self._distorted, _LEVELS), prepend=0)

    @cached_property
    def _distorted(self) -> np.ndarray:
        return DISTORTIONS[self.risk](_LEVELS, risk_parameter(self.risk, self.eta))


@summing_kernel
def _penalised_means(outcomes: np.ndarray, alpha: float) -> np.ndarray:
    """Mean − α·std of each row."""
    rows, count = outcomes.shape
    scores = np.empty(rows, dtype=outcomes.dtype)
    for row in range(rows):
        total = squares = np.float32(0)
        for i in range(count):
            total += outcomes[row, i]
        mean = total / np.float32(count)
        if alpha:
            for i in range(count):
                squares += (outcomes[row, i] - mean) * (outcomes[row, i] - mean)
        scores[row] = mean - alpha * np.sqrt(squares / count)
    return scores
