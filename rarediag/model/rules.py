"""A scenario written as rules, and the dynamics that follow from them."""

from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from rarediag.compiled import inlined, kernel
from rarediag.model.scenario import Scenario
from rarediag.model.sets import members, pack

DRAWS = ("per_visit", "once")


class Rule(NamedTuple):
    seen: int  # the set of specialists that the rule needs
    chance: float


class Disease(NamedTuple):
    name: str
    prevalence: float
    rules: tuple[Rule, ...]


class RuleScenario(Scenario):
    """A disease's chance for a set is the highest among its rules that the set satisfies, and 1 for everyone.

    With `draw="per_visit"` that chance is drawn afresh after each visit. With `draw="once"` it is the share of
    patients diagnosed by the time the set has been seen.
    """

    def __init__(
        self,
        specialists: Sequence[str],
        costs: Sequence[float],
        entries: Sequence[Disease],
        draw: str = "per_visit",
        notes: Sequence[str] = (),
    ) -> None:
        super().__init__(specialists, costs, [d.name for d in entries], [d.prevalence for d in entries])
        self.entries = tuple(entries)
        self.draw, self.notes = draw, tuple(notes)
        # The rules of disease d stand at starts[d]:starts[d + 1].
        self.starts = np.cumsum([0, *(len(d.rules) for d in entries)], dtype=np.int64)
        self.needs = np.array([rule.seen for d in entries for rule in d.rules], dtype=np.int64)
        self.chances = np.array([rule.chance for d in entries for rule in d.rules], dtype=np.float64)
        self.rule_diseases = np.repeat(np.arange(len(entries)), np.diff(self.starts))
        self._rules = (self.starts, self.needs, self.chances, draw == "once")

    def hazard(self, disease: np.ndarray, seen: np.ndarray, specialist: np.ndarray) -> np.ndarray:
        return _patient_hazards(*self._rules, self.everyone, disease, seen, specialist)

    def hazards(self, seen: np.ndarray, specialist: np.ndarray, last_rule: bool = True) -> np.ndarray:
        return _disease_hazards(*self._rules, self.everyone if last_rule else -1, seen, specialist)

    def demand(self) -> np.ndarray:
        """The share of patients whose disease has a rule that names the specialist."""
        named = np.zeros(len(self.diseases), dtype=np.int64)
        np.bitwise_or.at(named, self.rule_diseases, self.needs)
        return self.prevalence @ members(named, self.n)

    @cached_property
    def merged(self) -> tuple["RuleScenario", np.ndarray]:
        positions: dict[frozenset[Rule], int] = {}
        groups = np.array([positions.setdefault(frozenset(d.rules), len(positions)) for d in self.entries])
        if len(positions) == len(self.entries):
            return self, groups
        firsts, weights = np.unique(groups, return_index=True)[1], np.bincount(groups, self.prevalence)
        entries = [self.entries[d]._replace(prevalence=weight) for d, weight in zip(firsts, weights, strict=True)]
        return RuleScenario(self.specialists, self.costs.tolist(), entries, self.draw), groups

    def without(self, seen: Sequence[int], weights: np.ndarray) -> "RuleScenario":
        """Rules again, so that the planner's methods for rules apply."""
        left = [i for i in range(self.n) if i not in seen]
        needs = pack(members(self.needs, self.n)[:, left])
        chances = self.chances
        if self.draw == "once":  # chances become shares of those not diagnosed so far
            so_far = np.zeros(len(self.entries))
            np.maximum.at(so_far, self.rule_diseases, chances * (needs == 0))
            so_far = so_far[self.rule_diseases]
            chances = np.divide(chances - so_far, 1 - so_far, out=np.zeros_like(chances), where=chances > so_far)
        rules = list(map(Rule, needs.tolist(), chances.tolist()))
        entries = [
            Disease(name, weight, tuple(rule for rule in rules[start:end] if rule.chance))
            for name, weight, (start, end) in zip(self.diseases, weights.tolist(), pairwise(self.starts), strict=True)
        ]
        return RuleScenario(self.names(left), self.costs[left].tolist(), entries, self.draw)


@inlined
def _chance(starts: np.ndarray, needs: np.ndarray, chances: np.ndarray, disease: int, seen: int) -> float:
    best = 0.0
    for rule in range(starts[disease], starts[disease + 1]):
        best = max(best, chances[rule] * (needs[rule] & ~seen == 0))
    return best


@inlined
def _hazard(
    starts: np.ndarray,
    needs: np.ndarray,
    chances: np.ndarray,
    once: bool,
    everyone: int,
    disease: int,
    seen: int,
    specialist: int,
) -> float:
    seen_after = seen | (1 << specialist)
    after = 1.0 if seen_after == everyone else _chance(starts, needs, chances, disease, seen_after)
    before = _chance(starts, needs, chances, disease, seen) if once else 0.0
    return 1.0 if before == 1.0 else (after - before) / (1.0 - before)


@kernel
def _patient_hazards(
    starts: np.ndarray,
    needs: np.ndarray,
    chances: np.ndarray,
    once: bool,
    everyone: int,
    disease: np.ndarray,
    seen: np.ndarray,
    specialist: np.ndarray,
) -> np.ndarray:
    out = np.empty(len(seen))
    for i in range(len(seen)):
        out[i] = _hazard(starts, needs, chances, once, everyone, disease[i], seen[i], specialist[i])
    return out


@kernel
def _disease_hazards(
    starts: np.ndarray,
    needs: np.ndarray,
    chances: np.ndarray,
    once: bool,
    everyone: int,
    seen: np.ndarray,
    specialist: np.ndarray,
) -> np.ndarray:
    out = np.empty((len(seen), len(starts) - 1))
    for i in range(len(seen)):
        for disease in range(len(starts) - 1):
            out[i, disease] = _hazard(starts, needs, chances, once, everyone, disease, seen[i], specialist[i])
    return out
