"""Action rules: how a distribution of returns becomes the one score by which actions are ranked.

Each maps equally likely outcomes (..., outcomes) to scores (...), and serves both acting and the target.
"""

import numpy as np


def mean(outcomes: np.ndarray) -> np.ndarray:
    count = outcomes.shape[-1]
    return outcomes @ np.full(count, 1 / count, dtype=outcomes.dtype)  # several times faster than .mean()


def mean_minus_std(outcomes: np.ndarray, alpha: float) -> np.ndarray:
    """The thesis's ξ_α, with the 1/N standard deviation, which is that of the represented distribution."""
    centre = mean(outcomes)
    if alpha == 0:
        return centre
    deviations = outcomes - centre[..., None]
    return centre - alpha * np.sqrt(np.vecdot(deviations, deviations) / outcomes.shape[-1])
