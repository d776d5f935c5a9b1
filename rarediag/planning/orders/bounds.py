"""A lower bound on every order's score, for scenarios too large to search."""

import numpy as np

from rarediag.evaluation.objective import Objective
from rarediag.model import RuleScenario, Scenario
from rarediag.model.sets import members

SLICES_PER_SPECIALIST = 16


def lower_bound(scenario: Scenario, objective: Objective) -> float:
    """The mean, or CVaR, of a pathway that diagnoses as many patients by each cost as any order could.

    No standard deviation is negative, so the mean's bound also serves mean + α·std.
    """
    if not isinstance(scenario, RuleScenario):
        waiting = np.cumprod(np.append(1, 1 - scenario.highest_hazards[:-1]))
        return float(np.sort(scenario.costs) @ np.minimum(waiting / objective.worst_share, 1))
    spent, width = np.linspace(0, scenario.costs.sum(), SLICES_PER_SPECIALIST * scenario.n + 1, retstep=True)
    # Within a slice, no fewer patients wait than just before its end.
    waiting = 1 - _most_diagnosed(scenario, spent[1:])
    return float(width * np.minimum(waiting / objective.worst_share, 1).sum())


def _most_diagnosed(scenario: RuleScenario, spent: np.ndarray) -> np.ndarray:
    """A ceiling on the share diagnosed for less than each of `spent`: the lower of two relaxations."""
    diseases, chances = scenario.rule_diseases, scenario.chances
    if scenario.draw == "per_visit":
        chances = 1 - (1 - chances) ** scenario.n
    named = members(scenario.needs, scenario.n)
    # A rule whose specialists have all been seen already still takes one more visit, to anyone.
    rule_costs = np.maximum(sum(cost * named[:, i] for i, cost in enumerate(scenario.costs)), scenario.costs.min())
    named[scenario.needs == 0] = True

    def best_per_disease(values: np.ndarray) -> np.ndarray:
        best = np.zeros(len(scenario.diseases))
        np.maximum.at(best, diseases, values)
        return best

    # Each patient is sent straight to their own cheapest rule, and gets their best rule's chance.
    affordable = best_per_disease(1 / rule_costs) * spent[:, None] > 1 + 1e-12
    clairvoyant = affordable @ (scenario.prevalence * best_per_disease(chances))

    # Each rule pays out in instalments as its specialists are seen, and the best payers per cost come first.
    rates = np.array([scenario.prevalence @ best_per_disease(column * chances / rule_costs) for column in named.T])
    order = np.argsort(-rates)
    costs = np.append(0, scenario.costs[order])
    knapsack = np.interp(spent, costs.cumsum(), (costs * np.append(0, rates[order])).cumsum())
    return np.minimum(clairvoyant, knapsack).clip(max=1)
