"""What lies ahead of one patient, who has seen some specialists and has no diagnosis yet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarediag.errors import UserError
from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.evaluate import WORK, evaluate
from rarediag.evaluation.loss import Loss
from rarediag.evaluation.objective import TIE, Objective
from rarediag.model import History, Policy, Scenario
from rarediag.model.patients import quiet_path
from rarediag.model.policy import Opened
from rarediag.model.sets import set_of
from rarediag.planning.budget import Budget
from rarediag.planning.orders.heuristics import order_work
from rarediag.planning.plan import Plan
from rarediag.planning.planner import Planner


@dataclass(frozen=True)
class Case:
    """One patient. A sign that their specialists can find is absent unless it is among those `present`."""

    scenario: Scenario
    seen: list[int]  # in the order of the visits
    present: np.ndarray
    known: np.ndarray  # the signs that are known to be present or absent
    spent: float | None

    @classmethod
    def of(
        cls, scenario: Scenario, seen: Sequence[str], signs: Sequence[str], absent: Sequence[str], spent: float | None
    ) -> "Case":
        visits, present, missing = scenario.indices(seen), scenario.signs.flags(signs), scenario.signs.flags(absent)
        if both := scenario.signs.named(present & missing):
            raise UserError(f"the sign {both[0]!r} is given as both present and absent")
        if len(visits) == scenario.n:
            raise UserError("every specialist has been seen, so there is no one left to recommend")
        known = present | missing | scenario.signs.looked_for(np.array(set_of(visits)))
        return cls(scenario, visits, present, known, spent)

    @cached_property
    def posterior(self) -> np.ndarray:
        """The chance of each disease."""
        scenario = self.scenario
        logs = scenario.signs.log_likelihood(self.known[None], self.present[None])[0]
        if logs.max() == -np.inf:
            raise UserError(f"no disease of this scenario allows these findings ({self.findings}); see `background`")
        weights = scenario.prevalence * scenario.survival(self.seen)[-1] * np.exp(logs - logs.max())
        if weights.sum() == 0:
            who = "such patient" if self.known.any() else "patient"
            raise UserError(f"in this scenario every {who} has a diagnosis after those visits, so it has no advice")
        return weights / weights.sum()

    @property
    def findings(self) -> str:
        groups = {"found": self.present, "absent": self.known & ~self.present}
        named = {word: self.scenario.signs.named(flags) for word, flags in groups.items()}
        return "; ".join(f"{word}: {', '.join(names)}" for word, names in named.items() if names)

    @cached_property
    def ahead(self) -> Scenario:
        """The rest of the pathway, as a scenario of its own."""
        return self.scenario.without(self.seen, self.posterior, self.known)

    def history_in(self, scenario: Scenario) -> History:
        """For a scenario with the same specialists, and some of the same signs."""
        history = scenario.blank()
        for specialist in scenario.indices(self.scenario.names(self.seen)):
            history = history.after(np.array([specialist]), scenario.costs[[specialist]], history.found)
        history.found[:] = self.present[[self.scenario.signs.position(name) for name in scenario.signs.names]]
        if self.spent is not None:
            history.spent[:] = self.spent
        return history


class Option(NamedTuple):
    """One next specialist, with the way on from there. Specialists are numbered as in `Case.ahead`."""

    order: list[int]  # from that specialist on, if nothing more is found
    remaining: Distribution  # the cost from now, that visit included
    chance: float  # of a diagnosis at that visit


def option(ahead: Scenario, order: list[int], remaining: Distribution) -> Option:
    chances = ahead.destinations(np.eye(ahead.n)[order[:1]], ahead.blank().seen)[0]
    visited = np.flatnonzero(chances)
    hazards = ahead.hazards(np.zeros_like(visited), visited, ahead.last_rule)
    return Option(order, remaining, float(chances[visited] @ hazards @ ahead.prevalence))


def options_under(ahead: Scenario, policy: Policy, work: float) -> list[Option]:
    """Each next specialist, followed by `policy`."""
    opened = [Opened(policy, [specialist]) for specialist in range(ahead.n)]
    return [option(ahead, quiet_path(ahead, each), evaluate(ahead, each, work / ahead.n).cost) for each in opened]


def planned_options(case: Case, objective: Objective, budget: Budget) -> tuple[list[Option], bool]:
    """Each next specialist with the best way on from there, best first, and whether all of that is proven.

    The objective is applied to what remains. If the cost so far is given, it is applied to the whole pathway, as in
    `solve`, and that cost then matters.
    """
    ahead = case.ahead
    work = min(max(budget.operations / 4, WORK / 20), 4 * WORK)  # to evaluate all the options
    planner = Planner(ahead, work / ahead.n)
    judge: Objective | Loss = objective
    is_proven = True
    if case.spent is not None and not objective.is_mean:
        whole = Planner(case.scenario).solve(objective, budget=budget.part(0.4)).best
        judge, is_proven = objective.loss_at(whole.cost).after(case.spent), whole.proven
    elif objective.is_mean and not planner.orders_suffice(objective):
        judge = Loss()

    if isinstance(judge, Loss):  # the best way on is then the same, whoever comes first
        policy, is_best = planner.minimise(judge, budget.part(0.7))
        options = options_under(ahead, policy, work)
    else:
        plans = _plan_for_each_start(planner, ahead, judge, budget)
        options = [option(ahead, plan.order, plan.cost) for plan in plans]
        is_best = all(plan.proven for plan in plans)
    return _ranked(options, judge), is_proven and is_best


def _plan_for_each_start(planner: Planner, ahead: Scenario, objective: Objective, budget: Budget) -> list[Plan]:
    """The best plan takes half of the time that can be spared, and is then a hint for the others."""
    spare = 1 - ahead.n * order_work(ahead) / 2 / max(budget.operations, 1)  # once each option is followed
    best = planner.solve(objective, budget=budget.part(max(spare, 0) / 2)).best
    plans = [best]
    for specialist in best.order[1:]:
        share = 1 / (ahead.n - len(plans))
        plans.append(planner.solve(objective, [specialist], budget.part(share), hints=[best.order]).best)
    return plans


def _ranked(options: list[Option], judge: Objective | Loss) -> list[Option]:
    """By score and then by mean. Both are rounded, so that noise in the last digits decides no tie."""
    scores = np.array([[judge.score(each.remaining), each.remaining.mean] for each in options])
    ranks = (scores / np.maximum(scores.max(axis=0), 1e-300)).round(9).tolist()
    return [options[i] for i in sorted(range(len(options)), key=ranks.__getitem__)]


def better_option(case: Case, options: list[Option], objective: Objective) -> Option | None:
    """One that, by exact figures, does better than the first."""
    if objective.max_variance is not None and (case.seen or case.known.any()):
        return None  # the bound is on all patients' pathways, so what remains of one says nothing of it
    if not all(each.remaining.exact for each in options):
        return None
    best = min(options, key=lambda each: objective.rank(each.remaining))
    is_tie = np.allclose(objective.rank(best.remaining), objective.rank(options[0].remaining), rtol=TIE, atol=0)
    return None if is_tie else best
