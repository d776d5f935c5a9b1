"""What planners return."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.objective import TIE, Objective
from rarediag.model import Order, Policy, Scenario
from rarediag.model.patients import quiet_path


@dataclass(frozen=True)
class Plan:
    policy: Policy
    order: list[int]  # of a tree, the path on which nothing is found
    cost: Distribution
    score: float
    bound: float  # on the score of whatever the search has not ruled out; infinite once that is nothing

    @classmethod
    def of(
        cls, scenario: Scenario, policy: Policy, cost: Distribution, objective: Objective, bound: float = 0.0
    ) -> "Plan":
        return cls(policy, quiet_path(scenario, policy), cost, objective.score(cost), bound)

    @property
    def proven(self) -> bool:
        return self.bound == math.inf


class Plans(NamedTuple):
    """The best policy, and the best of the fixed orders. They are one where no tree does better."""

    best: Plan
    order: Plan


class Frontier(NamedTuple):
    """Policies by rising mean and falling variance. Unless `complete`, others may lie between them or beat them."""

    points: list[Plan]
    complete: bool


def improved(plans: Plans, objective: Objective, found: Sequence[Plan]) -> Plans:
    """The policy and the order that a planner gave, unless other searches have `found` better since."""

    def best(plan: Plan, others: Iterable[Plan]) -> Plan:
        if plan.proven:
            return plan
        for other in others:
            if objective.prefers(other.cost, plan.cost):
                plan = replace(other, score=objective.score(other.cost), bound=plan.bound)
        return plan

    policy, order = plans
    orders = [plan for plan in found if isinstance(plan.policy, Order)]
    return Plans(best(policy, found), best(order, orders))


def unbeaten(candidates: Iterable[Plan]) -> list[Plan]:
    """Those that no other beats on both the mean and the variance, by rising mean."""
    kept: list[Plan] = []
    for candidate in sorted(candidates, key=lambda c: c.cost.mean):
        mean, variance = candidate.cost.mean, candidate.cost.variance
        if not kept or variance < kept[-1].cost.variance - TIE * mean**2:
            if kept and mean <= kept[-1].cost.mean * (1 + TIE):
                kept.pop()
            kept.append(candidate)
    return kept
