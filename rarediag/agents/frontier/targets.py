"""The losses that a frontier learner minimises side by side. `evaluation.loss` says why these suffice."""

from typing import NamedTuple

import numpy as np

from rarediag.agents.frontier.kernels import EXCESS, MEAN, SQUARE


class Situations(NamedTuple):
    """A batch of Markov states: what is observed, which loss counts, and how the cost so far stands to its target."""

    observations: np.ndarray
    keys: np.ndarray  # (batch,): equal where the observations are
    kinds: np.ndarray  # (batch,): MEAN, SQUARE or EXCESS
    overshoots: np.ndarray  # (batch,): the cost so far minus the target, in the learner's unit; 0 for MEAN

    def take(self, rows: np.ndarray) -> "Situations":
        return Situations(*(column.take(rows, axis=0) for column in self))


class Targets:
    """Loss 0 is the total cost C itself. Then come (C − λ)² for some λ, and (C − t)⁺ for some t.

    They are placed by the mean m and the std s of the policy with the best mean. The best λ for α is mean − std/α of
    its own policy, and the best t is a quantile, so both lie within a few s of m.
    """

    def __init__(self, squares: int, excesses: int) -> None:
        self.kinds = np.repeat([MEAN, SQUARE, EXCESS], [1, squares, excesses])
        crowded_near_the_mean = 0.3 + np.sinh(np.linspace(-1.8, 1.0, squares))
        self._places = np.concatenate([[0], crowded_near_the_mean, np.linspace(-0.2, 2.2, excesses)])
        self.centre, self.spread = 0.0, 0.0

    def __len__(self) -> int:
        return len(self.kinds)

    @property
    def are_placed(self) -> bool:
        return self.spread > 0

    def overshoots(self, aims: np.ndarray, spent: np.ndarray) -> np.ndarray:
        """How far each cost so far is above the target of its loss, whose number is in `aims`."""
        return np.where(aims > 0, spent - (self.centre + self.spread * self._places)[aims], 0.0)
