"""Smoothing, and intervals over seeds."""

import numpy as np

RESAMPLES = 2000
FEWEST_FOR_BOOTSTRAP = 5  # of fewer seeds, even the whole range is no 95% interval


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
    weights = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), RESAMPLES) / count
    return np.quantile(weights @ samples, [0.025, 0.975], axis=0)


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
