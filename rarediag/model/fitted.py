"""A Bayesian network fitted to a patient log. It stores only the steps that some patient took."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarediag.model.costs import ListedCost
from rarediag.model.held_out import HeldOut
from rarediag.model.rules import RuleScenario
from rarediag.model.scenario import Scenario
from rarediag.model.sets import members


class TakenSteps(NamedTuple):
    """The sets that patients reached, and the steps (set, next specialist) that they took. Both are sorted."""

    sets: np.ndarray
    keys: np.ndarray  # the position of the step's set × n + its specialist
    patients: np.ndarray  # how many took each step


class HazardCounts(NamedTuple):
    """Visits and diagnoses, (rows, diseases), and how many patients' worth of weight the level above has against them.

    A last row of zeros answers for whatever was not seen.
    """

    visits: np.ndarray
    diagnoses: np.ndarray
    strength: float

    def rate(self, where: np.ndarray | tuple[np.ndarray, np.ndarray], above: np.ndarray) -> np.ndarray:
        diagnoses, visits = self.diagnoses[where], self.visits[where]  # copies, and large ones
        diagnoses += self.strength * above
        visits += self.strength
        return np.divide(diagnoses, visits, out=diagnoses)


class NetworkTables(NamedTuple):
    """A hazard starts from `pooled`, moves toward the rate of the set reached, and then toward that of the step."""

    pooled: np.ndarray  # (depth, specialist, diseases)
    by_set: HazardCounts
    by_step: HazardCounts
    referrals: np.ndarray  # (n,): pseudo-patients sent to each specialist from every set


class Verdict(NamedTuple):
    """What `fit` concluded. It travels with the scenario, so that every command can repeat it."""

    sentence: str
    cautions: list[str]
    opening: list[str]  # of the plan
    first: list[str]  # that opening or, if it is empty, the first step of the order that `fit` gave


class FittedScenario(Scenario):
    """An expert's `prior`, with the same specialists and diseases, takes the place of `pooled`."""

    last_rule = False
    verdict: Verdict | None = None
    held_out: HeldOut | None = None  # what a folder of format 1 has in place of a verdict

    def __init__(
        self,
        specialists: Sequence[str],
        diseases: Sequence[str],
        weights: Sequence[float],
        steps: TakenSteps,
        tables: NetworkTables,
        prior: RuleScenario | None = None,
        costs: Sequence[ListedCost] = (),
    ) -> None:
        super().__init__(specialists, costs or [1.0] * len(specialists), diseases, weights)
        self.steps, self.tables, self.prior = steps, tables, prior
        self._patients = np.append(steps.patients, 0)

    def at_costs(self, costs: Sequence[ListedCost]) -> "FittedScenario":
        weights = self.prevalence.tolist()
        return FittedScenario(self.specialists, self.diseases, weights, self.steps, self.tables, self.prior, costs)

    def carry(self, verdict: Verdict) -> None:
        self.verdict, self.notes = verdict, (verdict.sentence, *verdict.cautions)

    def hazard(self, disease: np.ndarray, seen: np.ndarray, specialist: np.ndarray) -> np.ndarray:
        after = seen | 1 << specialist
        if self.prior:
            rate = self.prior.hazard(disease, seen, specialist)
        else:
            rate = self.tables.pooled[np.bitwise_count(seen), specialist, disease]
        rate = self.tables.by_set.rate((_find(self.steps.sets, after), disease), rate)
        return self.tables.by_step.rate((self._step(seen, specialist), disease), rate)

    def hazards(self, seen: np.ndarray, specialist: np.ndarray, last_rule: bool = True) -> np.ndarray:
        after = seen | 1 << specialist
        if self.prior:
            rate = self.prior.hazards(seen, specialist, last_rule)
        else:
            rate = self.tables.pooled[np.bitwise_count(seen), specialist]
        rate = self.tables.by_set.rate(_find(self.steps.sets, after), rate)
        rate = self.tables.by_step.rate(self._step(seen, specialist), rate)
        if last_rule:
            rate[after == self.everyone] = 1
        return rate

    def unguided(self, seen: np.ndarray) -> np.ndarray:
        weights = self.support(seen[:, None], np.arange(self.n)) + self.tables.referrals
        weights[members(seen, self.n)] = 0
        return weights / weights.sum(axis=1, keepdims=True)

    def demand(self) -> np.ndarray:
        return np.bincount(self.steps.keys % self.n, self.tables.by_step.diagnoses[:-1].sum(axis=1), self.n)

    def support(self, seen: np.ndarray, specialist: np.ndarray) -> np.ndarray:
        """How many of the log's patients had seen exactly `seen`, and went on to `specialist`; 0 if few did."""
        return self._patients[self._step(seen, specialist)]

    @cached_property
    def highest_hazards(self) -> np.ndarray:
        if self.prior:
            return super().highest_hazards
        highest = self.tables.pooled.max(axis=(1, 2))
        positions, specialist = np.divmod(self.steps.keys, self.n)
        seen = self.steps.sets[positions]
        np.maximum.at(highest, np.bitwise_count(seen), self.hazards(seen, specialist).max(axis=1))
        reached = np.flatnonzero(self.steps.sets)  # also by steps that nobody took
        depth = np.bitwise_count(self.steps.sets[reached]) - 1
        rates = self.tables.by_set.rate(reached, self.tables.pooled.max(axis=1)[depth])
        np.maximum.at(highest, depth, rates.max(axis=1))
        return highest

    def _step(self, seen: np.ndarray, specialist: np.ndarray) -> np.ndarray:
        return _find(self.steps.keys, _find(self.steps.sets, seen) * self.n + specialist)


def _find(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The position of each value, or −1."""
    if not len(ordered):
        return np.full(np.shape(values), -1)
    positions = np.minimum(ordered.searchsorted(values), len(ordered) - 1)
    return np.where(ordered[positions] == values, positions, -1)
