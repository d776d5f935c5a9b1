"""A scenario written as rules, and the dynamics that follow from them."""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rarediag.compiled import inlined, kernel
from rarediag.model.costs import ListedCost
from rarediag.model.findings import Sign, Signs
from rarediag.model.scenario import Scenario
from rarediag.model.sets import members, set_of, subset

DRAWS = ("per_visit", "once")
_BLOCK = 64


class Rule(NamedTuple):
    seen: int  # the set of specialists that the rule needs
    chance: float


class Disease(NamedTuple):
    name: str
    prevalence: float
    rules: tuple[Rule, ...]
    signs: tuple[tuple[int, float], ...] = ()  # the position of each sign that it lists, and its chance


class RuleScenario(Scenario):
    """A disease's chance for a set is the highest among its rules that the set satisfies.

    With `draw="per_visit"` that chance is drawn afresh after each visit. With `draw="once"` it is the share of
    patients diagnosed by the time the set has been seen. `background` is the chance of a sign that a disease does not
    list.
    """

    def __init__(
        self,
        specialists: Sequence[str],
        costs: Sequence[ListedCost],
        entries: Sequence[Disease],
        draw: str = "per_visit",
        notes: Sequence[str] = (),
        *,
        signs: Sequence[Sign] = (),
        background: float = 0.0,
        adherence: float = 1.0,
        last_rule: bool = True,
    ) -> None:
        super().__init__(specialists, costs, [d.name for d in entries], [d.prevalence for d in entries])
        self.entries = tuple(entries)
        self.draw, self.notes = draw, tuple(notes)
        self.background, self.adherence, self.last_rule = background, adherence, last_rule
        self.signs = Signs(signs, np.full((len(signs), len(entries)), float(background)))
        for d, disease in enumerate(entries):
            for sign, chance in disease.signs:
                self.signs.chances[sign, d] = chance
        # The rules of disease d stand at starts[d]:starts[d + 1].
        self.starts = np.cumsum([0, *(len(d.rules) for d in entries)], dtype=np.int64)
        self.needs = np.array([rule.seen for d in entries for rule in d.rules], dtype=np.int64)
        self.chances = np.array([rule.chance for d in entries for rule in d.rules], dtype=np.float64)
        self.rule_diseases = np.repeat(np.arange(len(entries)), np.diff(self.starts))
        self._rules = (self.starts, self.needs, self.chances, draw == "once")

    def changed(self, **changes: Any) -> "RuleScenario":
        """A copy with other arguments."""
        kept = ("specialists", "entries", "draw", "notes", "background", "adherence", "last_rule")
        arguments: dict[str, Any] = {name: getattr(self, name) for name in kept}
        arguments |= {"costs": self.visit_costs.listed, "signs": self.signs.entries, **changes}
        return RuleScenario(**arguments)

    def hazard(self, disease: np.ndarray, seen: np.ndarray, specialist: np.ndarray) -> np.ndarray:
        return _patient_hazards(*self._rules, disease, seen, specialist)

    def hazards(self, seen: np.ndarray, specialist: np.ndarray, last_rule: bool = True) -> np.ndarray:
        return _disease_hazards(*self._rules, self.everyone if last_rule else -1, seen, seen | 1 << specialist)

    def waiting(self, order: Sequence[int], weights: np.ndarray) -> np.ndarray:
        """Faster than by the hazards: each rule is looked at once, and nothing is kept by disease."""
        return _waiting(*self._rules, np.cumsum(1 << np.array(order, dtype=np.int64)), weights)

    def diagnosed_next(self, seen: int, waiting: np.ndarray) -> np.ndarray:
        """Faster than by the hazards: specialists differ only through the rules that lack just one of them."""
        shares = _diagnosed_next(*self._rules, self.n, seen, waiting)
        return shares[~members(np.array(seen), self.n)]

    @property
    def hazard_work(self) -> float:
        return max(len(self.diseases), len(self.needs) / 8)

    def demand(self) -> np.ndarray:
        """The share of patients whose disease has a rule that names the specialist."""
        named = np.zeros(len(self.diseases), dtype=np.int64)
        np.bitwise_or.at(named, self.rule_diseases, self.needs)
        return self.prevalence @ members(named, self.n)

    @cached_property
    def merged(self) -> tuple["RuleScenario", np.ndarray]:
        positions: dict[tuple[frozenset, frozenset], int] = {}
        kinds = ((frozenset(d.rules), frozenset(d.signs)) for d in self.entries)
        groups = np.array([positions.setdefault(kind, len(positions)) for kind in kinds])
        if len(positions) == len(self.entries):
            return self, groups
        firsts, weights = np.unique(groups, return_index=True)[1], np.bincount(groups, self.prevalence)
        entries = [self.entries[d]._replace(prevalence=weight) for d, weight in zip(firsts, weights, strict=True)]
        return self.changed(entries=entries), groups

    def without(self, seen: Sequence[int], weights: np.ndarray, known: np.ndarray | None = None) -> "RuleScenario":
        """What lies ahead is written as rules too, so that the planner can use its methods for rules."""
        left = [i for i in range(self.n) if i not in seen]
        unknown = ~self.signs.looked_for(np.array(set_of(seen)))
        if known is not None:
            unknown &= ~known
        positions = {old: new for new, old in enumerate(np.flatnonzero(unknown).tolist())}
        finders = subset(self.signs.finders[unknown], left).tolist()
        entries = [
            Disease(d.name, weight, rules, tuple((positions[s], chance) for s, chance in d.signs if s in positions))
            for d, weight, rules in zip(self.entries, weights.tolist(), self._rules_among(left), strict=True)
        ]
        return self.changed(
            specialists=self.names(left),
            costs=[self.visit_costs.listed[i] for i in left],
            entries=entries,
            signs=list(map(Sign, self.signs.named(unknown), finders)),
        )

    def _rules_among(self, left: list[int]) -> list[tuple[Rule, ...]]:
        """Each disease's rules for a patient who has seen, in vain, all but the specialists `left`."""
        if len(left) == self.n:
            return [disease.rules for disease in self.entries]
        needs, chances = subset(self.needs, left), self.chances
        if self.draw == "once":  # chances become shares of those not diagnosed so far
            so_far = np.zeros(len(self.entries))
            np.maximum.at(so_far, self.rule_diseases, np.where(needs == 0, chances, 0))
            so_far = so_far[self.rule_diseases]
            chances = np.divide(chances - so_far, 1 - so_far, out=np.zeros_like(chances), where=chances > so_far)
        kept = np.flatnonzero(chances)
        rules = tuple(map(Rule._make, zip(needs[kept].tolist(), chances[kept].tolist(), strict=True)))
        return [rules[start:end] for start, end in pairwise(kept.searchsorted(self.starts).tolist())]


@inlined
def _raised(best: float, needs: int, chance: float, seen: int) -> float:
    """The best chance so far, after one more rule."""
    return chance if needs & ~seen == 0 and chance > best else best


@inlined
def _hazard(before: float, after: float) -> float:
    """From the share diagnosed before a visit, which is 0 where chances are drawn afresh, and the chance after it."""
    return 1.0 if before == 1.0 else (after - before) / (1.0 - before)


@kernel
def _patient_hazards(
    starts: np.ndarray,
    needs: np.ndarray,
    chances: np.ndarray,
    once: bool,
    disease: np.ndarray,
    seen: np.ndarray,
    specialist: np.ndarray,
) -> np.ndarray:
    out = np.empty(len(seen))
    for i in range(len(seen)):
        reached = seen[i] | 1 << specialist[i]
        before = after = 0.0
        for rule in range(starts[disease[i]], starts[disease[i] + 1]):
            before = _raised(before, needs[rule], chances[rule] * once, seen[i])
            after = _raised(after, needs[rule], chances[rule], reached)
        out[i] = _hazard(before, after)
    return out


@kernel
def _disease_hazards(
    starts: np.ndarray,
    needs: np.ndarray,
    chances: np.ndarray,
    once: bool,
    everyone: int,
    seen: np.ndarray,
    then_seen: np.ndarray,
) -> np.ndarray:
    """The innermost loops run over a block of visits, so that they vectorise."""
    out = np.empty((len(seen), len(starts) - 1))
    before, after = np.zeros(_BLOCK), np.zeros(_BLOCK)
    for first in range(0, len(seen), _BLOCK):
        origin = seen[first : first + _BLOCK]
        reached = then_seen[first : first + _BLOCK]
        for disease in range(len(starts) - 1):
            for rule in range(starts[disease], starts[disease + 1]):
                needed, chance = needs[rule], chances[rule]
                for i in range(len(origin)):
                    after[i] = _raised(after[i], needed, chance, reached[i])
                for i in range(len(origin) if once else 0):
                    before[i] = _raised(before[i], needed, chance, origin[i])
            for i in range(len(origin)):
                out[first + i, disease] = 1.0 if reached[i] == everyone else _hazard(before[i], after[i])
                before[i] = after[i] = 0.0
    return out


@kernel
def _waiting(
    starts: np.ndarray, needs: np.ndarray, chances: np.ndarray, once: bool, reached: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """`reached` is the set seen after each visit."""
    waiting, newly_met = np.zeros(len(reached)), np.zeros(len(reached) + 1)
    for disease, weight in enumerate(weights):
        for rule in range(starts[disease], starts[disease + 1]):
            unmet = 0
            for seen in reached:
                unmet += needs[rule] & ~seen != 0
            newly_met[unmet] = max(newly_met[unmet], chances[rule])
        share, chance = weight, 0.0
        for visit in range(len(reached)):
            waiting[visit] += share
            chance, newly_met[visit] = max(chance, newly_met[visit]), 0.0
            share = (weight if once else share) * (1 - chance)
    return waiting


@kernel
def _diagnosed_next(
    starts: np.ndarray, needs: np.ndarray, chances: np.ndarray, once: bool, n: int, seen: int, waiting: np.ndarray
) -> np.ndarray:
    shares, completing = np.zeros(n), np.zeros(n)
    for disease, share in enumerate(waiting):
        met = 0.0
        for rule in range(starts[disease], starts[disease + 1]):
            lacking = needs[rule] & ~seen
            met = _raised(met, needs[rule], chances[rule], seen)
            if lacking and lacking & (lacking - 1) == 0:
                specialist = math.frexp(float(lacking))[1] - 1
                completing[specialist] = max(completing[specialist], chances[rule])
        for specialist in range(n):
            shares[specialist] += share * _hazard(met * once, max(met, completing[specialist]))
            completing[specialist] = 0.0
    return shares
