"""Smoothing, intervals over seeds, and statistics across scenarios.

The last are those of Agarwal et al., Deep Reinforcement Learning at the Edge of the Statistical Precipice. They take
*strata*: an array of the seeds' results for each scenario. Scenarios weigh alike, however many seeds each has, and the
bootstrap draws seeds anew within each. A resample is a row of weights, so that a statistic is a product of matrices.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

RESAMPLES = 2000
FEWEST_FOR_BOOTSTRAP = 5  # of fewer seeds, even the whole range is no 95% interval

Strata = Sequence[np.ndarray]


class Estimate(NamedTuple):
    """With its 95% interval, which is NaN if some scenario has too few seeds for one."""

    value: float
    low: float
    high: float


def trailing_mean(values: np.ndarray, window: int) -> np.ndarray:
    """The mean of each value and up to `window` − 1 before it."""
    window = min(window, len(values))
    sums = np.convolve(values, np.ones(window))[: len(values)]
    return sums / np.minimum(np.arange(1, len(values) + 1), window)


def bootstrap_interval(samples: np.ndarray) -> np.ndarray:
    """The 95% percentile interval of the mean over the first axis: (seeds, ...) to (2, ...). NaN for one seed."""
    count = len(samples)
    if count < 2:
        return np.full((2, *samples.shape[1:]), np.nan)
    return _middle_95(np.moveaxis(samples, 0, -1) @ _resamples(count).T)


def spread(samples: np.ndarray) -> np.ndarray:
    """As `bootstrap_interval`, but of too few seeds for that, their lowest and highest."""
    if 1 < len(samples) < FEWEST_FOR_BOOTSTRAP:
        return np.array([samples.min(axis=0), samples.max(axis=0)])
    return bootstrap_interval(samples)


def spread_name(seeds: int) -> str:
    """What `spread` gives for so many seeds."""
    if seeds < 2:
        return ""
    return "range of the seeds" if seeds < FEWEST_FOR_BOOTSTRAP else "95% bootstrap interval"


def interquartile_mean(strata: Strata) -> Estimate:
    """The mean of the middle half. Of n results, n // 4 are cut from each end, as by SciPy's `trim_mean`."""
    values = np.concatenate(strata)
    rising = np.argsort(values, kind="stable")
    cut = len(values) // 4 / len(values)
    cumulative = _weights(strata)[:, rising].cumsum(axis=1)
    kept = np.diff(cumulative.clip(cut, 1 - cut), prepend=cut)  # each result's weight within the middle half
    kept[kept < 1e-12] = 0  # rounding must not let a result that is cut show in a mean of zeros
    return Estimate(*_estimated(kept @ values[rising] / (1 - 2 * cut), strata).tolist())


def improvement(ours: Strata, theirs: Strata) -> Estimate:
    """The probability that one of our results is lower than one of theirs on the same scenario. A tie counts half."""
    chances = []
    for position, (one, other) in enumerate(zip(ours, theirs, strict=True)):
        wins = (one[:, None] < other) + (one[:, None] == other) / 2
        own, rival = _with_sample(len(one), 2 * position), _with_sample(len(other), 2 * position + 1)
        chances.append(np.vecdot(own @ wins, rival))
    return Estimate(*_estimated(np.mean(chances, axis=0), [*ours, *theirs]).tolist())


def profile(strata: Strata, thresholds: np.ndarray) -> np.ndarray:
    """The share of results at or below each threshold, with its low and its high: (3, thresholds)."""
    values = np.concatenate(strata)
    levels = np.append(-np.inf, np.unique(values))  # it rises only at these
    shares = _estimated((values <= levels[:, None]) @ _weights(strata).T, strata)
    return shares[:, np.searchsorted(levels, thresholds, side="right") - 1]


def _estimated(figures: np.ndarray, strata: Strata) -> np.ndarray:
    """From a statistic of the sample and of each resample, (..., 1 + RESAMPLES), its value, low and high: (3, ...)."""
    low, high = _middle_95(figures[..., 1:])
    if min(map(len, strata)) < FEWEST_FOR_BOOTSTRAP:
        low = high = np.full_like(low, np.nan)
    return np.array([figures[..., 0], low, high])


def _weights(strata: Strata) -> np.ndarray:
    """Of every result, in the sample and in each resample: (1 + RESAMPLES, results)."""
    return np.hstack([_with_sample(len(seeds), position) for position, seeds in enumerate(strata)]) / len(strata)


def _with_sample(count: int, stream: int) -> np.ndarray:
    return np.vstack([np.full(count, 1 / count), _resamples(count, stream)])


@lru_cache(maxsize=64)
def _resamples(count: int, stream: int = 0) -> np.ndarray:
    """The share of each resample that each of `count` seeds makes up: (RESAMPLES, count). Streams are independent."""
    return np.random.default_rng(stream).multinomial(count, np.full(count, 1 / count), RESAMPLES) / count


def _middle_95(figures: np.ndarray) -> np.ndarray:
    """`np.quantile` at 2.5% and 97.5% over the last axis, in half its time."""
    rising = np.moveaxis(np.sort(figures), -1, 0)
    ends = []
    for level in 0.025, 0.975:
        place, part = divmod(level * (len(rising) - 1), 1)
        below, above = rising[int(place)], rising[int(place) + 1]
        ends.append(below + part * (above - below))
    return np.array(ends)
