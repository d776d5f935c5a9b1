"""Plans for a scenario with no hazards. They are compared on the same sampled patients, and none is proven."""

from collections.abc import Hashable, Iterable, Sequence
from functools import cache, cached_property

import numpy as np

from rarediag.evaluation.evaluate import WORK, evaluate
from rarediag.evaluation.objective import MEAN, Objective
from rarediag.evaluation.outcomes import Outcomes
from rarediag.model import Order, Policy, Scenario
from rarediag.model.policy import Opened
from rarediag.planning.base import BasePlanner, Hints
from rarediag.planning.budget import Budget
from rarediag.planning.orders.heuristics import most_needed_order, opening_with
from rarediag.planning.plan import Frontier, Plan, Plans, unbeaten
from rarediag.planning.planner import Planner

GREEDY_PATIENTS = 3000


def planner_for(scenario: Scenario) -> BasePlanner:
    return Planner(scenario) if scenario.has_hazards else SampledPlanner(scenario)


class SampledPlanner(BasePlanner):
    """It chooses among the scenario's own policy and a few orders. That is a fixed amount of work, so it needs no
    budget."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._outcomes: dict[Hashable, Outcomes] = {}
        self._candidates = cache(self._opened_policies)

    @cached_property
    def simple_orders(self) -> dict[str, list[int]]:
        most_needed = most_needed_order(self.scenario)
        return {"greedy": _greedy_order(self.scenario, most_needed), "most_needed_first": most_needed}

    def orders_suffice(self, objective: Objective) -> bool:
        return False

    def solve(
        self, objective: Objective = MEAN, first: Sequence[int] = (), budget: Budget | None = None, hints: Hints = ()
    ) -> Plans:
        own, *orders = self._plans(objective, first)
        order = min(orders, key=lambda plan: objective.rank(plan.cost))
        best = own if objective.prefers(own.cost, order.cost) else order
        return Plans(best, order)

    def lower_bound(self, plan: Plan, objective: Objective) -> float:
        """All that is certain is one visit."""
        return min(plan.score, float(self.scenario.costs.min()))

    def frontier(self, budget: Budget | None = None, hints: Hints = (), known: Iterable[Plan] = ()) -> Frontier:
        return Frontier(unbeaten([*known, *self._plans(MEAN, ())]), complete=False)

    def outcomes(self, policy: Policy, work: float = WORK, percentiles: bool = False) -> Outcomes:
        """The sample is always the same, so each policy is followed once."""
        key = tuple(policy.specialists) if isinstance(policy, Order) else policy
        if key not in self._outcomes:
            self._outcomes[key] = evaluate(self.scenario, policy)
        return self._outcomes[key]

    def _plans(self, objective: Objective, first: Sequence[int]) -> list[Plan]:
        policies = self._candidates(tuple(first))
        return [Plan.of(self.scenario, policy, self.outcomes(policy).cost, objective) for policy in policies]

    def _opened_policies(self, first: tuple[int, ...]) -> list[Policy]:
        own = Opened(self.scenario.own_policy, first) if first else self.scenario.own_policy
        return [own, *(Order(opening_with(first, order)) for order in self.simple_orders.values())]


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
