"""The best order where patients stray or costs vary. No table then holds, so each order is evaluated in full."""

import math
from collections.abc import Iterator, Sequence
from itertools import permutations

from rarediag.evaluation.evaluate import evaluate
from rarediag.evaluation.histories import BRANCH_WORK
from rarediag.evaluation.objective import Objective
from rarediag.model import Order, Scenario
from rarediag.planning.budget import Budget
from rarediag.planning.plan import Plan

VISIT_WORK = 3e4  # the fixed cost of following one visit


def refined(
    scenario: Scenario, objective: Objective, start: list[int], fixed: int, budget: Budget, most: float
) -> Plan:
    """Try every order whose first `fixed` visits are those of `start`, or if there is no time, single moves.

    `most` is the work that one evaluation may take.
    """

    def plan_of(order: list[int], bound: float = 0.0) -> Plan:
        policy = Order(order)
        return Plan.of(scenario, policy, evaluate(scenario, policy, most).cost, objective, bound)

    best = plan_of(start)
    if not best.cost.exact:  # the search would follow the noise
        return best
    sets = 2 ** (scenario.n - 1) if scenario.adherence < 1 else 1
    work = scenario.n * VISIT_WORK
    work += (scenario.n * sets + 4 * len(best.cost.costs)) * (len(scenario.diseases) + BRANCH_WORK) / 2
    if budget.grant(work * math.factorial(scenario.n - fixed)):
        for rest in permutations(start[fixed:]):
            best = _better(objective, best, plan_of([*start[:fixed], *rest]))
        return plan_of(best.order, math.inf)
    while True:
        before = best
        for order in _single_moves(best.order, fixed):
            if not budget.grant(work):
                return best
            best = _better(objective, best, plan_of(order))
        if best is before:
            return best


def _better(objective: Objective, best: Plan, other: Plan) -> Plan:
    return other if other.cost.exact and objective.prefers(other.cost, best.cost) else best


def _single_moves(order: Sequence[int], fixed: int) -> Iterator[list[int]]:
    """The shortest moves come first."""
    for distance in range(1, len(order) - fixed):
        for a in range(fixed, len(order) - distance):
            b = a + distance
            yield [*order[:a], order[b], *order[a:b], *order[b + 1 :]]
            if distance > 1:
                yield [*order[:a], *order[a + 1 : b + 1], order[a], *order[b + 1 :]]
