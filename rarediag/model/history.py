"""What a policy may know of a patient: who was seen, what was found and what it has cost."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarediag.model.sets import sets_before

NOBODY = -1


@dataclass(frozen=True, slots=True)
class History:
    """A batch of patients, a row for each."""

    visits: np.ndarray  # (patients, n): the specialists in the order of their visits, and then NOBODY
    seen: np.ndarray  # (patients,): the same specialists as a set
    found: np.ndarray  # (patients, signs): flags the signs found. Any other that was looked for is absent.
    spent: np.ndarray  # (patients,)

    @classmethod
    def before_any_visit(cls, n: int, found: np.ndarray) -> "History":
        count = len(found)
        return cls(np.full((count, n), NOBODY, dtype=np.int8), np.zeros(count, dtype=np.int64), found, np.zeros(count))

    @classmethod
    def along(cls, order: Sequence[int], costs: np.ndarray, found: np.ndarray) -> "History":
        """One patient before each visit of a full `order`, with the same row `found` throughout."""
        visits = np.array(order)
        made = np.where(np.tri(len(visits), k=-1, dtype=bool), visits, NOBODY).astype(np.int8)
        spent = np.append(0, costs[visits[:-1]].cumsum())
        return cls(made, sets_before(visits), found.repeat(len(visits), axis=0), spent)

    @property
    def columns(self) -> tuple[np.ndarray, ...]:
        return self.visits, self.seen, self.found, self.spent

    def __len__(self) -> int:
        return len(self.seen)

    def take(self, rows: np.ndarray) -> "History":
        return History(*(column.take(rows, axis=0) for column in self.columns))

    def put(self, rows: np.ndarray, other: "History") -> None:
        for column, values in zip(self.columns, other.columns, strict=True):
            column[rows] = values

    def after(self, specialist: np.ndarray, cost: np.ndarray, found: np.ndarray) -> "History":
        """One more visit for each patient. `found` is all that has been found by then."""
        visits = self.visits.copy()
        visits[np.arange(len(self)), np.bitwise_count(self.seen)] = specialist
        return History(visits, self.seen | 1 << specialist, found, self.spent + cost)
