"""A lower bound on every policy's score, for scenarios too large to search."""

import numpy as np

from rarediag.evaluation.objective import Objective
from rarediag.model import RuleScenario, Scenario
from rarediag.model.sets import members

SLICES_PER_SPECIALIST = 16


def lower_bound(scenario: Scenario, objective: Objective) -> float:
    """No standard deviation is negative and no worst share beats the mean, so the mean's bound serves them all."""
    # A visit's cost is drawn after the referral, so no policy can lower its mean. One could favour the tail, though.
    tail = _bound(scenario, scenario.visit_costs.lowest, objective.worst_share)
    return max(tail, _bound(scenario, scenario.costs, 1.0)) if scenario.visit_costs.vary else tail


def _bound(scenario: Scenario, costs: np.ndarray, worst_share: float) -> float:
    """The mean, or CVaR, of a pathway that diagnoses as many patients by each cost as any policy could."""
    if not isinstance(scenario, RuleScenario):
        waiting = np.cumprod(np.append(1, 1 - scenario.highest_hazards[:-1]))
        return float(np.sort(costs) @ np.minimum(waiting / worst_share, 1))
    spent, width = np.linspace(0, costs.sum(), SLICES_PER_SPECIALIST * scenario.n + 1, retstep=True)
    # Within a slice, no fewer patients wait than just before its end.
    waiting = 1 - _most_diagnosed(scenario, costs, spent[1:])
    return float(width * np.minimum(waiting / worst_share, 1).sum())


def _most_diagnosed(scenario: RuleScenario, costs: np.ndarray, spent: np.ndarray) -> np.ndarray:
    """A ceiling on the share diagnosed for less than each of `spent`: the lower of two relaxations."""
    diseases, chances = scenario.rule_diseases, scenario.chances
    if scenario.draw == "per_visit":
        chances = 1 - (1 - chances) ** scenario.n
    named = members(scenario.needs, scenario.n)
    # A rule whose specialists have all been seen already still takes one more visit, to anyone.
    rule_costs = np.maximum(sum(cost * named[:, i] for i, cost in enumerate(costs)), costs.min())
    named[scenario.needs == 0] = True

    def best_per_disease(values: np.ndarray) -> np.ndarray:
        best = np.zeros(len(scenario.diseases))
        np.maximum.at(best, diseases, values)
        return best

    # Each patient is sent straight to their own cheapest rule, and gets their best rule's chance.
    affordable = best_per_disease(1 / rule_costs) * spent[:, None] > 1 + 1e-12
    clairvoyant = affordable @ (scenario.prevalence * best_per_disease(chances))
    if scenario.signs:  # the second relaxation holds only where all diseases share their referrals
        return clairvoyant.clip(max=1)

    # Each rule pays out in instalments as its specialists are seen, and the best payers per cost come first.
    rates = np.array([scenario.prevalence @ best_per_disease(column * chances / rule_costs) for column in named.T])
    order = np.argsort(-rates)
    paid = np.append(0, costs[order])
    knapsack = np.interp(spent, paid.cumsum(), (paid * np.append(0, rates[order])).cumsum())
    return np.minimum(clairvoyant, knapsack).clip(max=1)
