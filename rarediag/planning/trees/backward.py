"""Bellman's recursion for the least expected loss, from the last visit back to the first.

A state is a route, a total cost so far and the findings. None of the three depends on the others, so a route's states
form a table (totals, findings), and no state is ever looked up. Values are sums over a state's patients, not means.
"""

from typing import NamedTuple

import numpy as np

from rarediag.compiled import inlined, kernel
from rarediag.evaluation.loss import LossTerms
from rarediag.evaluation.objective import TIE
from rarediag.planning.trees.routes import NONE, Routes

_NOISE = 1e-13  # what rounding leaves of a share that is zero


class TreeStates(NamedTuple):
    """Every state of a scenario, and what a visit can cost, as the kernels take them."""

    routes: Routes
    totals: np.ndarray  # route r's stand at total_starts[r]:total_ends[r], in rising order
    total_starts: np.ndarray
    total_ends: np.ndarray
    starts: np.ndarray  # (routes + 1,): where each route's table begins
    costs: np.ndarray  # (n, values): each specialist's costs,
    chances: np.ndarray  # and their chances, padded with zeros
    adherence: float
    strays: np.ndarray  # (routes, n): the chance of straying to each specialist; one row of zeros if nobody does


@kernel
def backward(states: TreeStates, terms: LossTerms, forced: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Each state's best referral, and the best policy's mean and spread. `forced` fixes a route's referral."""
    routes, n = states.routes, len(states.costs)
    choices, values = np.zeros(states.starts[-1], dtype=np.int8), np.zeros((states.starts[-1], 2))
    for route in range(len(routes.seen) - 1, -1, -1):
        start, end = states.starts[route], states.starts[route + 1]
        best, is_first = np.empty((end - start, 2)), True
        for specialist in range(n):
            if routes.seen[route] >> specialist & 1:
                continue
            option = _visit(states, terms, values, route, specialist)
            if states.adherence < 1:
                _add(values[start:end], states.strays[route, specialist], option)
            if forced[route] == NONE or forced[route] == specialist:
                for state in range(end - start):
                    if is_first or _is_better(terms, option, best, state):
                        best[state, 0], best[state, 1] = option[state, 0], option[state, 1]
                        choices[start + state] = specialist
                is_first = False
        _add(values[start:end], states.adherence, best)
    return choices, values[0, 0], values[0, 1]


@inlined
def _visit(states: TreeStates, terms: LossTerms, values: np.ndarray, route: int, specialist: int) -> np.ndarray:
    """For each of a route's states, the mean and the spread if `specialist` is seen next: (states, 2)."""
    routes = states.routes
    child = routes.following[route, specialist]
    origins = _origins(routes, route, child)
    ended = _ended(routes, route, child, origins)
    totals = states.totals[states.total_starts[route] : states.total_ends[route]]
    option = np.zeros((len(totals) * len(ended), 2))
    for row in range(len(totals)):
        here = row * len(ended)
        for value in range(states.costs.shape[1]):
            chance, total = states.chances[specialist, value], totals[row] + states.costs[specialist, value]
            if chance == 0:
                break
            spread = (total - terms.centre) ** 2 if terms.squared else max(total - terms.centre, 0.0)
            for result in range(len(ended)):
                option[here + result, 0] += chance * ended[result] * total
                option[here + result, 1] += chance * ended[result] * spread
            if child != NONE:
                there = states.starts[child] + _nearest_total(states, child, total) * len(origins)
                for result in range(len(origins)):
                    option[here + origins[result], 0] += chance * values[there + result, 0]
                    option[here + origins[result], 1] += chance * values[there + result, 1]
    return option


@inlined
def _origins(routes: Routes, route: int, child: int) -> np.ndarray:
    """For each of the child's findings, what they were before the visit."""
    origins = np.zeros(0 if child == NONE else routes.starts[child + 1] - routes.starts[child], dtype=np.int32)
    filled, digit, signs = 1, 1, routes.asked[child]
    while filled < len(origins):
        was_asked = routes.asked[route] & signs & -signs != 0
        for result in range(filled):
            origins[filled + result] = origins[result] + digit * was_asked
        filled, digit, signs = 2 * filled, digit << was_asked, signs & (signs - 1)
    return origins


@inlined
def _ended(routes: Routes, route: int, child: int, origins: np.ndarray) -> np.ndarray:
    """For each of a route's findings, the share of patients whose pathway ends at the visit."""
    masses = routes.masses[routes.starts[route] : routes.starts[route + 1]]
    ended = masses.copy()
    for result in range(len(origins)):
        ended[origins[result]] -= routes.masses[routes.starts[child] + result]
    for result in range(len(ended)):
        ended[result] *= ended[result] > _NOISE * masses[result]
    return ended


@inlined
def _is_better(terms: LossTerms, option: np.ndarray, best: np.ndarray, state: int) -> bool:
    loss = terms.of_mean * option[state, 0] + terms.of_spread * option[state, 1]
    least = terms.of_mean * best[state, 0] + terms.of_spread * best[state, 1]
    if abs(loss - least) > TIE * least:
        return loss < least
    tie = 0 if terms.of_spread else 1
    return option[state, tie] < best[state, tie] * (1 - TIE)


@inlined
def _add(sums: np.ndarray, weight: float, values: np.ndarray) -> None:
    for state in range(len(sums)):
        sums[state, 0] += weight * values[state, 0]
        sums[state, 1] += weight * values[state, 1]


@inlined
def _nearest_total(states: TreeStates, route: int, total: float) -> int:
    first = low = states.total_starts[route]
    high = states.total_ends[route] - 1
    while low < high:
        middle = (low + high) // 2
        if total > (states.totals[middle] + states.totals[middle + 1]) / 2:
            low = middle + 1
        else:
            high = middle
    return low - first


@kernel
def nearest_totals(states: TreeStates, routes: np.ndarray, spent: np.ndarray) -> np.ndarray:
    """The row of each route's table for that cost so far."""
    rows = np.zeros(len(routes), dtype=np.int64)
    for i in range(len(routes)):
        rows[i] = _nearest_total(states, routes[i], spent[i])
    return rows
