"""What the rest of the code knows of a scenario, however it was made."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from rarediag.errors import UserError, unknown
from rarediag.model.sets import members, set_of
from rarediag.names import name_key

MAX_DISEASES = 20_000


class Scenario(ABC):
    """Prevalences, costs, a hazard per disease for (seen, next), and where unguided patients go next.

    A hazard is the chance of a diagnosis at one visit, for a patient who has not had one yet.
    """

    notes: tuple[str, ...] = ()  # credits and caveats, which go wherever its results go

    def __init__(
        self, specialists: Sequence[str], costs: Sequence[float], diseases: Sequence[str], weights: Sequence[float]
    ) -> None:
        self.specialists = tuple(specialists)
        self.costs = np.array(costs, dtype=np.float64)
        self.diseases = tuple(diseases)
        self.prevalence = np.array(weights, dtype=np.float64) / np.sum(weights)
        self.n = len(self.specialists)
        self.everyone = (1 << self.n) - 1

    @abstractmethod
    def hazard(self, disease: np.ndarray, seen: np.ndarray, specialist: np.ndarray) -> np.ndarray:
        """The hazard of each patient's visit: three int64 arrays (patients,) to (patients,)."""

    @abstractmethod
    def hazards(self, seen: np.ndarray, specialist: np.ndarray, last_rule: bool = True) -> np.ndarray:
        """The hazard of each visit for every disease: two int64 arrays (visits,) to (visits, diseases).

        `last_rule=False` leaves out the rule that the last specialist diagnoses everyone.
        """

    def wandering(self, seen: np.ndarray) -> np.ndarray:
        """Where unguided patients go next: sets (patients,) to probabilities (patients, n)."""
        unseen = ~members(seen, self.n)
        return unseen / unseen.sum(axis=1, keepdims=True)

    def demand(self) -> np.ndarray:
        """How much each specialist is needed, on any scale: (n,)."""
        return np.zeros(self.n)

    def without(self, seen: Sequence[int], weights: np.ndarray) -> "Scenario":
        """What lies ahead of a patient who has seen `seen` in vain, and whose diseases now have these `weights`."""
        return _Remainder(self, seen, weights)

    @cached_property
    def highest_hazards(self) -> np.ndarray:
        """A ceiling on the hazard of any first visit, second visit, …: (n,)."""
        return np.ones(self.n)

    @cached_property
    def merged(self) -> tuple["Scenario", np.ndarray]:
        """The scenario with diseases that behave alike counted as one, and each disease's position in it."""
        return self, np.arange(len(self.diseases))

    @cached_property
    def cumulative_prevalence(self) -> np.ndarray:
        total = np.cumsum(self.prevalence)
        return total / total[-1]

    def indices(self, names: Iterable[str]) -> list[int]:
        """The positions of the named specialists, each of whom may be named once."""
        positions = {name_key(name): i for i, name in enumerate(self.specialists)}
        found: list[int] = []
        for name in names:
            if (position := positions.get(name_key(name))) is None:
                raise UserError(unknown("specialist", name, self.specialists))
            if position in found:
                raise UserError(f"{name!r} is named twice, but a patient sees each specialist once")
            found.append(position)
        return found

    def names(self, indices: Iterable[int]) -> list[str]:
        return [self.specialists[i] for i in indices]


class _Remainder(Scenario):
    """A view of `whole` with only the specialists not yet seen."""

    def __init__(self, whole: Scenario, seen: Sequence[int], weights: np.ndarray) -> None:
        self._whole, self._seen = whole, set_of(seen)
        self._left = np.array([i for i in range(whole.n) if i not in seen])
        super().__init__(whole.names(self._left), whole.costs[self._left].tolist(), whole.diseases, weights.tolist())

    def hazard(self, disease: np.ndarray, seen: np.ndarray, specialist: np.ndarray) -> np.ndarray:
        return self._whole.hazard(disease, self._widened(seen), self._left[specialist])

    def hazards(self, seen: np.ndarray, specialist: np.ndarray, last_rule: bool = True) -> np.ndarray:
        return self._whole.hazards(self._widened(seen), self._left[specialist], last_rule)

    def _widened(self, seen: np.ndarray) -> np.ndarray:
        return members(seen, self.n) @ (1 << self._left) | self._seen
