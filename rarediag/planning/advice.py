"""What lies ahead of one patient, who has seen some specialists and has no diagnosis yet."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rarediag.errors import UserError
from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.objective import Objective
from rarediag.evaluation.outcomes import survival
from rarediag.model import Scenario
from rarediag.planning.budget import Budget
from rarediag.planning.orders.planner import Planner


class Option(NamedTuple):
    """One next specialist, with the visits that would follow."""

    order: list[int]  # from that specialist on
    remaining: Distribution  # the cost from now, that visit included

    @property
    def chance(self) -> float:
        """Of a diagnosis at that visit."""
        return float(self.remaining.shares[0])


def posterior(scenario: Scenario, seen: Sequence[int]) -> np.ndarray:
    """The chance of each disease, given no diagnosis at the visits `seen`, in that order."""
    if len(seen) == scenario.n:
        raise UserError("every specialist has been seen, so there is no one left to recommend")
    weights = scenario.prevalence * survival(scenario, seen)[-1]
    if weights.sum() == 0:
        raise UserError("in this scenario every patient has a diagnosis after those visits, so it has no advice")
    return weights / weights.sum()


def option(scenario: Scenario, seen: Sequence[int], order: Sequence[int]) -> Option:
    waiting = survival(scenario, [*seen, *order])[len(seen) : -1] @ scenario.prevalence
    return Option(list(order), Distribution.of_visits(scenario.costs[list(order)], waiting))


def planned_options(
    scenario: Scenario, seen: Sequence[int], objective: Objective, budget: Budget
) -> tuple[list[Option], bool]:
    """Each next specialist with the best way on from there, best first, and whether all of that is proven.

    The objective is applied to what remains: what has been spent no longer matters to this patient.
    """
    left = [i for i in range(scenario.n) if i not in seen]
    planner = Planner(scenario.without(seen, posterior(scenario, seen)))
    best = planner.solve(objective, budget=budget.part(0.5))
    plans = [best]
    for done, i in enumerate(best.order[1:], start=1):
        plans.append(planner.solve(objective, [i], budget.part(1 / (len(left) - done)), [best.order]))
    plans.sort(key=lambda plan: (round(plan.score / best.score, 9), round(plan.cost.mean / best.cost.mean, 9)))
    options = [Option([left[i] for i in plan.order], plan.cost) for plan in plans]
    return options, all(plan.proven for plan in plans)
