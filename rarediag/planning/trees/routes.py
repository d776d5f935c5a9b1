"""Every way through the specialists that leaves different odds, and the share of patients on each.

A **route** is a set seen together with each disease's chance of having had no diagnosis. Under `draw: once` the set
decides that chance, so there is one route a set. Otherwise the order matters, but many orders still share a route.
"""

from typing import NamedTuple

import numpy as np

from rarediag.compiled import kernel
from rarediag.model import Scenario
from rarediag.model.sets import MAX_SPECIALISTS, members, pack
from rarediag.planning.budget import Budget
from rarediag.rows import distinct_rows, significant

MAX_STATES = 30_000_000  # 25 bytes each
MAX_SURVIVALS = 2**25  # steps × diseases at one depth: 270 MB
NONE = -1


class Routes(NamedTuple):
    """They stand in the order of their depth. Route 0 is the start."""

    seen: np.ndarray  # (routes,)
    asked: np.ndarray  # (routes,): the signs looked for, as a bit mask
    following: np.ndarray  # (routes, n): the route after each visit, or NONE if no patient goes on
    starts: np.ndarray  # (routes + 1,): route r's masses stand at starts[r]:starts[r + 1], by `result_number`
    masses: np.ndarray  # the share of patients who would be undiagnosed there with those findings


def find_routes(scenario: Scenario, budget: Budget) -> Routes | None:
    """None if they would take too much memory or time."""
    n, diseases = scenario.n, len(scenario.diseases)
    if 2**n * n > MAX_STATES or len(scenario.signs) > MAX_SPECIALISTS:
        return None
    all_but_one = scenario.everyone ^ 1 << np.arange(n)  # the sets with the most findings: a quick first test
    if any(_patterns(scenario, sets).sum() > MAX_STATES for sets in (all_but_one, np.arange(scenario.everyone))):
        return None

    sets, survivals, following = [np.zeros(1, dtype=np.int64)], [np.ones((1, diseases))], []
    routes, states = 1, 1.0
    for _ in range(n - 1):
        steps = int((n - np.bitwise_count(sets[-1])).sum())
        if (routes + steps) * diseases > MAX_SURVIVALS or not budget.grant(steps * (3 * diseases + 60)):
            return None
        seen, survival, successors = _next_depth(scenario, sets[-1], survivals[-1])
        following.append(np.where(successors == NONE, NONE, successors + routes).astype(np.int32))
        sets.append(seen)
        survivals.append(survival)
        routes, states = routes + len(seen), states + _patterns(scenario, seen).sum()
        if states > MAX_STATES:
            return None
    following.append(np.full((len(sets[-1]), n), NONE, dtype=np.int32))

    if not budget.grant(states * (diseases / 3 + 3)):
        return None
    seen = np.concatenate(sets)
    asked = scenario.signs.looked_for(seen)
    starts = np.append(0, (1 << asked.sum(axis=1)).cumsum())
    masses = _masses(np.concatenate(survivals) * scenario.prevalence, asked, scenario.signs.chances, starts)
    return Routes(seen, pack(asked), np.concatenate(following), starts, masses)


def _patterns(scenario: Scenario, seen: np.ndarray) -> np.ndarray:
    """In how many ways the findings of each set can turn out."""
    return 2.0 ** scenario.signs.looked_for(seen).sum(axis=1)


def _next_depth(scenario: Scenario, seen: np.ndarray, survival: np.ndarray) -> tuple[np.ndarray, ...]:
    """The sets and survivals of the routes one visit longer, and which of them each visit leads to."""
    origin, specialist = np.nonzero(~members(seen, scenario.n))
    after = survival[origin] * (1 - scenario.hazards(seen[origin], specialist))
    goes_on = after.any(axis=1)
    origin, specialist, after = origin[goes_on], specialist[goes_on], after[goes_on]
    reached = seen[origin] | 1 << specialist
    # Two survivals are the same if two random sums of them agree. A root keeps small chances from vanishing there.
    fingerprints = np.sqrt(after) @ np.random.default_rng(0).uniform(1, 2, (after.shape[1], 2))
    firsts, places = distinct_rows(reached, *significant(fingerprints, 11).T)
    successors = np.full((len(seen), scenario.n), NONE)
    successors[origin, specialist] = places
    return reached[firsts], after[firsts], successors


@kernel
def _masses(weights: np.ndarray, asked: np.ndarray, chances: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Findings are counted through like an odometer, so that most need only their last few factors anew."""
    masses = np.zeros(starts[-1])
    partial = np.empty((asked.shape[1] + 1, weights.shape[1]))  # row k: the product over the signs from the k-th on
    for route in range(len(weights)):
        signs = np.flatnonzero(asked[route])
        partial[len(signs)] = weights[route]
        for result in range(1 << len(signs)):
            changed = result ^ (result - 1)
            for k in range(len(signs) - 1, -1, -1):
                if changed >> k & 1:
                    base, slope = (0.0, 1.0) if result >> k & 1 else (1.0, -1.0)
                    for disease in range(weights.shape[1]):
                        partial[k, disease] = partial[k + 1, disease] * (base + slope * chances[signs[k], disease])
            masses[starts[route] + result] = partial[0].sum()
    return masses
