"""How the greedy policy of each loss has fared in sampled episodes. A learner picks among its policies by this."""

import numpy as np

from rarediag.evaluation.objective import Objective

BINS = 240
BINS_PER_STD = 20


class Record:
    """For each loss a histogram of total costs. A bin keeps its count, its sum and its sum of squares."""

    def __init__(self, losses: int) -> None:
        self.bins = np.zeros((3, losses, BINS))

    def add(self, aims: np.ndarray, totals: np.ndarray, spread: float) -> None:
        """`totals` are measured from the middle of the histogram."""
        columns = np.clip(totals * (BINS_PER_STD / spread) + BINS // 2, 0, BINS - 1).astype(np.int64)
        for power, sums in enumerate(self.bins):
            sums += np.bincount(aims * BINS + columns, totals**power, sums.size).reshape(sums.shape)

    def fade(self, share: float) -> None:
        self.bins *= 1 - share

    def moments(self) -> tuple[np.ndarray, np.ndarray]:
        """Each policy's mean and variance. One that has not been tried has an infinite mean."""
        counts, sums, squares = self.bins.sum(axis=2)
        tried = counts > 0
        counts = np.where(tried, counts, 1)
        return np.where(tried, sums / counts, np.inf), np.maximum(squares / counts - (sums / counts) ** 2, 0)

    def best(self, objective: Objective) -> int:
        """The loss whose policy scores least. Ties go to the lower mean."""
        means, variances = self.moments()
        levels = means if objective.cvar is None else np.where(means < np.inf, self._cvars(objective.cvar), np.inf)
        scores = levels + objective.alpha * np.sqrt(variances)
        return int(np.lexsort((means.round(9), scores.round(9)))[0])

    def _cvars(self, share: float) -> np.ndarray:
        counts, sums = self.bins[:2, :, ::-1]
        wanted = share * counts.sum(axis=1, keepdims=True)
        taken = np.diff(np.minimum(counts.cumsum(axis=1), wanted), prepend=0)
        costs = np.divide(sums, counts, out=np.zeros_like(sums), where=counts > 0)
        return np.vecdot(taken, costs) / np.maximum(wanted[:, 0], 1e-300)
