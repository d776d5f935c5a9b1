"""Good orders for any size of scenario, with no proof."""

from collections.abc import Sequence

import numpy as np

from rarediag.evaluation.loss import Loss
from rarediag.evaluation.objective import TIE, Objective
from rarediag.model import Scenario
from rarediag.model.sets import set_of, sets_before
from rarediag.planning.budget import Budget

FRUITLESS_RESTARTS = 12


def order_work(scenario: Scenario) -> float:
    """What it takes to follow one order."""
    return 2 * scenario.n * scenario.hazard_work


def greedy_order(scenario: Scenario, first: Sequence[int] = ()) -> list[int]:
    """Always the specialist with the highest chance of a diagnosis at that visit, per unit of cost."""
    order = list(first)
    waiting = scenario.prevalence * scenario.survival(order)[-1]
    while unseen := [i for i in range(scenario.n) if i not in order]:
        rates = scenario.diagnosed_next(set_of(order), waiting) / scenario.costs[unseen]
        best = unseen[int(np.argmax(rates >= rates.max() * (1 - TIE)))]  # the first, so that rounding decides no tie
        waiting = waiting * (1 - scenario.hazards(np.array([set_of(order)]), np.array([best]))[0])
        order.append(best)
    return order


def most_needed_order(scenario: Scenario) -> list[int]:
    return np.argsort(-scenario.demand(), kind="stable").tolist()


def opening_with(first: Sequence[int], order: Sequence[int]) -> list[int]:
    """`first`, and then the others as they stand in `order`."""
    return [*first, *(i for i in order if i not in first)]


def improve(scenario: Scenario, objective: Objective, order: list[int], fixed: int, budget: Budget) -> list[int]:
    """Iterated local search from `order`, whose first `fixed` visits stay. The result is never worse."""
    rng = np.random.default_rng(0)
    best, best_score = descend(scenario, scenario.prevalence, objective, order, fixed, budget)
    fruitless = 0
    while fruitless < FRUITLESS_RESTARTS and scenario.n - fixed > 2 and budget.left > 0:
        # Swap two neighbouring blocks: specialists that a rule needs together only pay off when moved together.
        a, b, c = np.sort(rng.choice(np.arange(fixed, scenario.n + 1), 3, replace=False))
        swapped = best[:a] + best[b:c] + best[a:b] + best[c:]
        order, score = descend(scenario, scenario.prevalence, objective, swapped, fixed, budget)
        fruitless += 1
        if score < best_score * (1 - TIE):
            best, best_score, fruitless = order, score, 0
    return best


def descend(
    scenario: Scenario, weights: np.ndarray, objective: Objective | Loss, order: list[int], fixed: int, budget: Budget
) -> tuple[list[int], float]:
    """Move one specialist at a time to their best place, until no move helps. `weights` are the diseases' shares."""
    score = float(objective.scores(scenario.costs[order], scenario.waiting(order, weights)))
    work = 3 * order_work(scenario) + scenario.n * (len(scenario.diseases) * scenario.n / 6 + 2000)
    improved = True
    while improved:
        improved = False
        for moved in order[fixed:]:
            if not budget.grant(work):
                return order, score
            orders, waiting = _insertions(scenario, weights, [i for i in order if i != moved], moved)
            scores = objective.scores(scenario.costs[orders], waiting)
            place = fixed + int(scores[fixed:].argmin())
            if scores[place] < score * (1 - TIE):
                order, score, improved = orders[place].tolist(), float(scores[place]), True
    return order, score


def _insertions(
    scenario: Scenario, weights: np.ndarray, others: list[int], moved: int
) -> tuple[np.ndarray, np.ndarray]:
    """The n orders that put `moved` among `others`, and the share who need each of their visits: two (n, n).

    They share their sets, so 3n hazards a disease serve them all.
    """
    n = scenario.n
    seen = sets_before([*others, moved])
    before = weights * scenario.survival(others)
    after = before * (1 - scenario.hazards(seen, np.full(n, moved)))
    missed_later = 1 - scenario.hazards(seen[:-1] | 1 << moved, np.array(others, dtype=np.int64))
    waiting = np.tile(before.sum(axis=1), (n, 1))
    ones = np.ones(len(weights))
    for visit in range(1, n):
        waiting[:visit, visit] = after[:visit] @ ones  # faster than a sum
        after[:visit] *= missed_later[visit - 1]
    return np.array([[*others[:place], moved, *others[place:]] for place in range(n)]), waiting
