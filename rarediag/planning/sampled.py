"""Plans for a scenario with no hazards. They are compared on the same sampled patients, and none is proven."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property

import numpy as np

from rarediag.evaluation.evaluate import WORK
from rarediag.evaluation.loss import Loss
from rarediag.evaluation.objective import MEAN, Objective
from rarediag.model import Order, Policy, Scenario
from rarediag.model.policy import Opened
from rarediag.planning.budget import Budget
from rarediag.planning.orders.heuristics import most_needed_order, opening_with
from rarediag.planning.plan import Frontier, Plan, unbeaten
from rarediag.planning.planner import Planner

GREEDY_PATIENTS = 3000


def planner_for(scenario: Scenario) -> Planner:
    return Planner(scenario) if scenario.has_hazards else SampledPlanner(scenario)


class SampledPlanner(Planner):
    """It chooses among the scenario's own policy and a few orders. That is a fixed amount of work, so it needs no
    budget."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario, self._work = scenario, WORK
        self._opened = cache(self._opened_plans)

    @cached_property
    def simple_orders(self) -> dict[str, list[int]]:
        most_needed = most_needed_order(self.scenario)
        return {"greedy": _greedy_order(self.scenario, most_needed), "most_needed_first": most_needed}

    def orders_suffice(self, objective: Objective | Loss) -> bool:
        return False

    def solve(
        self,
        objective: Objective = MEAN,
        first: Sequence[int] = (),
        budget: Budget | None = None,
        hints: Iterable[Sequence[int]] = (),
    ) -> tuple[Plan, Plan]:
        own, *orders = (self._rescored(plan, objective) for plan in self._opened(tuple(first)))
        order = min(orders, key=lambda plan: objective.rank(plan.cost))
        return own if objective.prefers(own.cost, order.cost) else order, order

    def lower_bound(self, plan: Plan, objective: Objective) -> float:
        """All that is certain is one visit."""
        return min(plan.score, float(self.scenario.costs.min()))

    def frontier(
        self, budget: Budget | None = None, hints: Iterable[Sequence[int]] = (), known: Iterable[Plan] = ()
    ) -> Frontier:
        return Frontier(unbeaten([*known, *self._opened(())]), complete=False)

    def _opened_plans(self, first: tuple[int, ...]) -> list[Plan]:
        orders = [Order(opening_with(first, order)) for order in self.simple_orders.values()]
        own: Policy = Opened(self.scenario.own_policy, first) if first else self.scenario.own_policy
        return [self._plan(policy, MEAN) for policy in (own, *orders)]

    @staticmethod
    def _rescored(plan: Plan, objective: Objective) -> Plan:
        return replace(plan, score=objective.score(plan.cost))


def _greedy_order(scenario: Scenario, candidates: list[int]) -> list[int]:
    """Always the specialist who diagnoses most of those who still wait. A tie goes to the earlier candidate."""
    rng = np.random.default_rng(1)  # not the patients on whom the order is then measured
    patients = scenario.draw_patients(GREEDY_PATIENTS, rng)
    history, order, left = scenario.start(patients), [], list(candidates)
    while len(left) > 1 and len(history):
        visits = [scenario.visit(patients, history, np.full(len(history), each), rng) for each in left]
        best = int(np.argmax([scenario.diagnoses(visit).sum() for visit in visits]))
        waiting = np.flatnonzero(~visits[best].ended)
        patients, history = patients.take(waiting), visits[best].history.take(waiting)
        order.append(left.pop(best))
    return order + left
