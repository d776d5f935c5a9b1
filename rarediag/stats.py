"""Smoothing, and intervals over seeds."""

import numpy as np

RESAMPLES = 2000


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
