"""What the rest of the code knows of a scenario, however it was made."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarediag.errors import UserError, unknown
from rarediag.model.costs import ListedCost, VisitCosts
from rarediag.model.findings import Signs
from rarediag.model.history import History
from rarediag.model.policy import Policy, Wandering
from rarediag.model.sets import draw_rows, members, set_of, sets_before
from rarediag.names import name_key

MAX_DISEASES = 20_000


class Patients(NamedTuple):
    """What no policy sees."""

    disease: np.ndarray  # (patients,)
    signs: np.ndarray  # all that each has, in the form of `History.found`

    def take(self, rows: np.ndarray) -> "Patients":
        return Patients(self.disease[rows], self.signs[rows])


class Visit(NamedTuple):
    """One consultation for each of some patients."""

    history: History  # with this visit in it
    specialist: np.ndarray  # whom they saw, which for one who strays need not be the referral
    cost: np.ndarray
    ended: np.ndarray
    unexplained: np.ndarray  # ended only because no one is left


class Scenario(ABC):
    """Prevalences, costs, signs, a hazard per disease for (seen, next), and where unguided patients go next.

    A hazard is the chance of a diagnosis at one visit, for a patient who has not had one yet.
    """

    notes: tuple[str, ...] = ()  # credits and caveats, which go wherever its results go
    adherence = 1.0  # the chance that a patient heeds a referral, and does not wander
    last_rule = True  # whether the last specialist diagnoses everyone
    # Whether each visit has a known chance of a diagnosis. In a scenario from `build` the signs found decide it
    # instead, so nothing can be enumerated, and patients can only be sampled.
    has_hazards = True

    def __init__(
        self, specialists: Sequence[str], costs: Sequence[ListedCost], diseases: Sequence[str], weights: Sequence[float]
    ) -> None:
        self.specialists = tuple(specialists)
        self.visit_costs = VisitCosts(costs)
        self.costs = self.visit_costs.mean
        self.diseases = tuple(diseases)
        self.prevalence = np.array(weights, dtype=np.float64) / np.sum(weights)
        self.signs = Signs([], np.zeros((0, len(diseases))))
        self.n = len(self.specialists)
        self.everyone = (1 << self.n) - 1

    @abstractmethod
    def hazard(self, disease: np.ndarray, seen: np.ndarray, specialist: np.ndarray) -> np.ndarray:
        """The hazard of each patient's visit, by the rules alone: three int64 arrays (patients,) to (patients,)."""

    @abstractmethod
    def hazards(self, seen: np.ndarray, specialist: np.ndarray, last_rule: bool = True) -> np.ndarray:
        """The hazard of each visit for every disease: two int64 arrays (visits,) to (visits, diseases).

        With `last_rule` the last visit's is 1. That is right for costs in any scenario, since a pathway ends there.
        """

    def survival(self, order: Sequence[int] | np.ndarray) -> np.ndarray:
        """The share of each disease that no rule has diagnosed after 0, 1, … visits: (len(order) + 1, diseases)."""
        visits = np.array(order, dtype=np.int64)
        undiagnosed = np.ones((len(visits) + 1, len(self.diseases)))
        np.cumprod(1 - self.hazards(sets_before(visits), visits, last_rule=False), axis=0, out=undiagnosed[1:])
        return undiagnosed

    def waiting(self, order: Sequence[int], weights: np.ndarray) -> np.ndarray:
        """The share of patients who need each visit of `order`, if the diseases have these `weights`."""
        return self.survival(order)[:-1] @ weights

    def diagnosed_next(self, seen: int, waiting: np.ndarray) -> np.ndarray:
        """The share of patients whom each unseen specialist would diagnose, of those `waiting` with each disease."""
        unseen = np.flatnonzero(~members(np.array(seen), self.n))
        return self.hazards(np.full(len(unseen), seen), unseen) @ waiting

    @property
    def hazard_work(self) -> float:
        """What one visit's hazards take, in the planners' operations."""
        return len(self.diseases)

    @property
    def has_signs(self) -> bool:
        return bool(self.signs)

    @property
    def branches(self) -> bool:
        """Whether two undiagnosed patients with the same referrals can have different histories."""
        return self.has_signs or self.adherence < 1 or self.visit_costs.vary

    # Sampled patients. The environments and every simulation go through these three.

    def draw_patients(self, count: int, rng: np.random.Generator) -> Patients:
        disease = self.draw_diseases(count, rng)
        return Patients(disease, self.signs.draw(disease, rng))

    def start(self, patients: Patients) -> History:
        return self.blank(len(patients.disease))

    def visit(self, patients: Patients, history: History, referral: np.ndarray, rng: np.random.Generator) -> Visit:
        specialist = referral
        if self.adherence < 1:
            strays = rng.random(len(history)) >= self.adherence
            specialist = np.where(strays, draw_rows(self.unguided(history.seen), rng), referral)
        diagnosed = rng.random(len(history)) < self.hazard(patients.disease, history.seen, specialist)
        cost = self.visit_costs.draw(specialist, rng)
        found = history.found
        if self.signs:
            found = found | (patients.signs & self.signs.looked_for(1 << specialist))
        after = history.after(specialist, cost, found)
        ended = diagnosed | (after.seen == self.everyone)
        return Visit(after, specialist, cost, ended, ended ^ diagnosed)

    def draw_diseases(self, count: int, rng: np.random.Generator) -> np.ndarray:
        return self.cumulative_prevalence.searchsorted(rng.random(count), side="right")

    def diagnoses(self, visit: Visit) -> np.ndarray:
        return visit.ended if self.last_rule else visit.ended & ~visit.unexplained

    def blank(self, count: int = 1) -> History:
        """Patients who have seen no one."""
        return History.before_any_visit(self.n, np.zeros((count, len(self.signs)), dtype=bool))

    def sign_features(self, history: History) -> np.ndarray:
        """What an agent sees of the signs found: flags, or else numbers from 0 to 1. (patients, features)."""
        return history.found

    def sign_names(self, found: np.ndarray) -> list[list[str]]:
        """For each row of `History.found`."""
        return [self.signs.named(row) for row in found]

    def findable(self, signs: np.ndarray, specialist: np.ndarray) -> np.ndarray:
        """Those of each patient's `signs` that their specialist can find, in the same form."""
        return signs & self.signs.looked_for(np.int64(1) << specialist)

    def unguided(self, seen: np.ndarray) -> np.ndarray:
        """Where patients go next with no referral: sets (patients,) to probabilities (patients, n)."""
        unseen = ~members(seen, self.n)
        return unseen / unseen.sum(axis=1, keepdims=True)

    @property
    def wandering(self) -> Wandering:
        return Wandering(self.unguided)

    @property
    def own_policy(self) -> Policy:
        """A good policy that takes no search. A scenario without hazards must offer one: it allows no search."""
        raise NotImplementedError

    def destinations(self, referrals: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """Where patients really go, given the chance of each referral: (patients, n) both."""
        if self.adherence == 1:
            return referrals
        return self.adherence * referrals + (1 - self.adherence) * self.unguided(seen)

    def demand(self) -> np.ndarray:
        """How much each specialist is needed, on any scale: (n,)."""
        return np.zeros(self.n)

    def without(self, seen: Sequence[int], weights: np.ndarray, known: np.ndarray | None = None) -> "Scenario":
        """What lies ahead of a patient who has seen `seen` in vain, and whose diseases now have these `weights`.

        The signs flagged as `known` are in those weights, as are all that `seen` can find, and so they are left out.
        """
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
    """A view of `whole`, which has no signs, with only the specialists not yet seen."""

    def __init__(self, whole: Scenario, seen: Sequence[int], weights: np.ndarray) -> None:
        self._whole, self._seen = whole, set_of(seen)
        self._left = np.array([i for i in range(whole.n) if i not in seen])
        costs = [whole.visit_costs.listed[i] for i in self._left]
        super().__init__(whole.names(self._left), costs, whole.diseases, weights.tolist())
        self.last_rule = whole.last_rule

    def hazard(self, disease: np.ndarray, seen: np.ndarray, specialist: np.ndarray) -> np.ndarray:
        return self._whole.hazard(disease, self._widened(seen), self._left[specialist])

    def hazards(self, seen: np.ndarray, specialist: np.ndarray, last_rule: bool = True) -> np.ndarray:
        return self._whole.hazards(self._widened(seen), self._left[specialist], last_rule)

    def _widened(self, seen: np.ndarray) -> np.ndarray:
        """The same sets, as `whole` numbers them and with the earlier visits in them."""
        return (members(seen, self.n) @ (1 << self._left)) | self._seen
