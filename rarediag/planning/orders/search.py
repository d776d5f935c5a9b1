"""Branch and bound over orders, for scenarios where the order of past visits changes the odds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rarediag.compiled import inlined, lean_kernel
from rarediag.evaluation.objective import TIE, Objective
from rarediag.model import RuleScenario, Scenario
from rarediag.planning.budget import Budget
from rarediag.planning.orders.set_dp import least_to_come

MAX_TABLE = 2**23  # sets × diseases; four tables of that size take 270 MB
MAX_KEPT = 2000
_WORK_PER_CALL = 2e6

# The columns of a path's totals (see `objective`), and of a grade or its lower bound.
_SPENT, _MEAN, _SQUARE, _TAIL = range(4)
_SCORE, _VARIANCE = 0, 2

Grade = tuple[float, float, float]  # what an order is judged by: its score, mean and variance


class SearchTables(NamedTuple):
    """What the search knows of each set."""

    missed: np.ndarray  # (2ⁿ, n or 1, diseases): the chance that the visit which completes it gives no diagnosis
    least: np.ndarray  # (2ⁿ, diseases): the mean cost still to come, in the best order for that disease alone
    most: np.ndarray  # and in the worst
    floor: np.ndarray  # (2ⁿ,): no order leaves fewer patients undiagnosed at the set


class _Goal(NamedTuple):
    costs: np.ndarray
    first: np.ndarray
    alpha: float
    worst_share: float
    frontier: bool
    mean_to_come: np.ndarray  # (2ⁿ,): lower bounds
    tail_to_come: np.ndarray


class _State(NamedTuple):
    """A search that can pause. The first four describe the current path, with a row for each depth."""

    order: np.ndarray
    seen: np.ndarray
    waiting: np.ndarray  # by disease
    totals: np.ndarray
    moves: np.ndarray  # the stack of (depth, specialist) still to try
    bounds: np.ndarray  # a grade that no order through each of those moves can beat
    rival_waiting: np.ndarray  # for each set, an earlier path that reached it
    rival_totals: np.ndarray
    kept: np.ndarray  # the grades that nothing has beaten
    kept_orders: np.ndarray


def table_size(scenario: Scenario) -> int:
    return 2**scenario.n * len(scenario.diseases) * (1 if _set_suffices(scenario) else scenario.n)


def _set_suffices(scenario: Scenario) -> bool:
    """Whether a hazard depends on the set reached, whoever was seen last."""
    return isinstance(scenario, RuleScenario) and scenario.draw == "per_visit"


def search_tables(scenario: Scenario) -> SearchTables:
    sets = np.arange(scenario.everyone + 1)
    any_member = np.bitwise_count((sets & -sets) - 1).astype(np.int64)
    lasts = [any_member] if _set_suffices(scenario) else [np.full(len(sets), i) for i in range(scenario.n)]
    missed = np.stack([scenario.hazards(sets & ~(1 << last), last) for last in lasts], axis=1)
    np.subtract(1, missed, out=missed)
    shape = len(sets), len(scenario.diseases)
    least, most, fewest = np.full(shape, np.inf), np.zeros(shape), np.ones(shape)
    least[-1] = 0
    _fill_bounds(missed, scenario.costs, least, most, fewest)
    return SearchTables(missed, least, most, fewest @ scenario.prevalence)


def search(
    scenario: Scenario,
    tables: SearchTables,
    objective: Objective | None,
    first: Sequence[int],
    known: Sequence[Grade],
    budget: Budget,
) -> tuple[list[list[int]], float]:
    """Orders that beat the `known` grades, and a lower bound on the score of those untried (infinite if none are).

    Without an objective it looks for the whole mean–variance frontier.
    """
    n, diseases, costs = scenario.n, len(scenario.diseases), scenario.costs
    alpha, share = (float(objective.alpha), float(objective.worst_share)) if objective else (0.0, 1.0)
    to_come = least_to_come(tables.floor, costs, 1.0), least_to_come(tables.floor, costs, share)
    goal = _Goal(costs, np.array(first, dtype=np.int64), alpha, share, objective is None, *to_come)
    state = _State(
        order=np.zeros(n, dtype=np.int64),
        seen=np.zeros(n + 1, dtype=np.int64),
        waiting=np.tile(scenario.prevalence, (n + 1, 1)),
        totals=np.zeros((n + 1, 4)),
        moves=np.zeros((n * n + 1, 2), dtype=np.int64),
        bounds=np.zeros((n * n + 1, 3)),
        rival_waiting=np.zeros_like(tables.least),
        rival_totals=np.zeros((2**n, 4)),
        kept=np.zeros((MAX_KEPT, 3)),
        kept_orders=np.full((MAX_KEPT, n), -1),
    )
    state.kept[: len(known)] = known
    stacked, kept = 1, len(known)  # the one move on the stack, at depth 0, stands for the empty path
    steps = int(_WORK_PER_CALL / (diseases + 10)) + 1
    while stacked and kept < MAX_KEPT and budget.grant(_WORK_PER_CALL):
        stacked, kept = _advance(tables, goal, state, stacked, kept, steps)
    found = [order for order in state.kept_orders[:kept].tolist() if order[0] >= 0]
    return found, float(state.bounds[:stacked, _SCORE].min(initial=np.inf))


@lean_kernel
def _fill_bounds(
    missed: np.ndarray, costs: np.ndarray, least: np.ndarray, most: np.ndarray, fewest: np.ndarray
) -> None:
    sets, lasts, diseases = missed.shape
    for seen in range(sets):
        back = sets - 1 - seen
        for i in range(len(costs)):
            if seen >> i & 1 == 0:
                continue
            earlier, later, last = seen ^ 1 << i, back | 1 << i, min(i, lasts - 1)
            for d in range(diseases):
                fewest[seen, d] = min(fewest[seen, d], fewest[earlier, d] * missed[seen, last, d])
                least[back, d] = min(least[back, d], costs[i] + missed[later, last, d] * least[later, d])
                most[back, d] = max(most[back, d], costs[i] + missed[later, last, d] * most[later, d])


@lean_kernel
def _advance(tables: SearchTables, goal: _Goal, state: _State, stacked: int, kept: int, steps: int) -> tuple[int, int]:
    """Go on depth first, the most promising move first, for about `steps` visits."""
    n = len(goal.costs)
    order, moves, bounds, grades = state.order, state.moves, state.bounds, state.kept
    while stacked and kept < len(grades) and steps > 0:
        stacked -= 1
        depth, specialist = moves[stacked, 0], moves[stacked, 1]
        if depth:
            if _is_beaten(_row(bounds, stacked), grades, kept, goal.frontier):
                continue
            order[depth - 1] = specialist
            grade = _visit(tables, goal, state, depth, specialist)
            if depth == n:
                kept = _keep(grade, order, grades, state.kept_orders, kept, goal.frontier)
                continue
            if _has_rival(tables, goal, state, depth):
                continue
        siblings = stacked
        for i in range(n):
            if state.seen[depth] >> i & 1 or (depth < len(goal.first) and i != goal.first[depth]):
                continue
            steps -= 1
            bound = _visit(tables, goal, state, depth + 1, i)
            place = stacked
            while place > siblings and bounds[place - 1, _SCORE] < bound[_SCORE]:
                moves[place, 1] = moves[place - 1, 1]
                bounds[place, 0], bounds[place, 1], bounds[place, 2] = _row(bounds, place - 1)
                place -= 1
            moves[stacked, 0], moves[place, 1] = depth + 1, i
            bounds[place, 0], bounds[place, 1], bounds[place, 2] = bound
            stacked += 1
    return stacked, kept


@inlined
def _row(table: np.ndarray, row: int) -> Grade:
    return table[row, 0], table[row, 1], table[row, 2]


@inlined
def _visit(tables: SearchTables, goal: _Goal, state: _State, depth: int, specialist: int) -> Grade:
    """Make `specialist` the path's visit number `depth`, and bound the grade of every order that goes on from it."""
    totals, waiting = state.totals, state.waiting
    seen = state.seen[depth] = state.seen[depth - 1] | 1 << specialist
    last = min(specialist, tables.missed.shape[1] - 1)
    sent = left = clairvoyant = 0.0
    for d in range(waiting.shape[1]):
        sent += waiting[depth - 1, d]
        waiting[depth, d] = waiting[depth - 1, d] * tables.missed[seen, last, d]
        left += waiting[depth, d]
        clairvoyant += waiting[depth, d] * tables.least[seen, d]
    cost = goal.costs[specialist]
    spent = totals[depth, _SPENT] = totals[depth - 1, _SPENT] + cost
    mean = totals[depth, _MEAN] = totals[depth - 1, _MEAN] + cost * sent
    square = totals[depth, _SQUARE] = totals[depth - 1, _SQUARE] + cost * (2 * spent - cost) * sent
    tail = totals[depth, _TAIL] = totals[depth - 1, _TAIL] + cost * min(sent / goal.worst_share, 1.0)
    if left > 0:
        to_come = max(clairvoyant, goal.mean_to_come[seen])
        mean += to_come
        square += to_come * (2 * spent + to_come / left)  # the variance is lowest if those left all finish together
        tail += max(to_come / max(goal.worst_share, left), goal.tail_to_come[seen])
    variance = max(square - mean**2, 0.0)
    return tail + goal.alpha * np.sqrt(variance), mean, variance


@inlined
def _has_rival(tables: SearchTables, goal: _Goal, state: _State, depth: int) -> bool:
    """Whether an earlier path to the same set does as well whatever follows. If not, this may become that rival."""
    seen, totals, rivals = state.seen[depth], state.totals, state.rival_totals
    by_spread = goal.frontier or goal.alpha > 0  # then a path that diagnoses sooner need not be better
    replace = True
    if rivals[seen, _SPENT] > 0:
        extra = spared = 0.0  # the most that the rival's extra patients can cost, and the least that it is spared
        for d in range(state.waiting.shape[1]):
            difference = state.rival_waiting[seen, d] - state.waiting[depth, d]
            extra += max(difference, 0.0) * tables.most[seen, d]
            spared += max(-difference, 0.0) * tables.least[seen, d]
        tie = TIE * totals[depth, _MEAN]
        mean_lead = totals[depth, _MEAN] - rivals[seen, _MEAN]
        tail_lead = totals[depth, _TAIL] - rivals[seen, _TAIL] - extra / goal.worst_share
        square_lead = totals[depth, _SQUARE] - rivals[seen, _SQUARE]
        if extra + spared + abs(mean_lead) <= tie and min(tail_lead, square_lead / totals[depth, _MEAN]) >= -tie:
            return True
        if not by_spread and mean_lead + spared - extra > tie and (goal.worst_share == 1 or tail_lead >= -tie):
            return True
        replace = by_spread or mean_lead + spared - extra / 2 < 0
    if replace:
        for d in range(state.waiting.shape[1]):
            state.rival_waiting[seen, d] = state.waiting[depth, d]
        for column in range(4):
            rivals[seen, column] = totals[depth, column]
    return False


@inlined
def _covers(one: Grade, other: Grade, frontier: bool) -> bool:
    """Whether `one` is at least as good: in both mean and variance, or else by score, then mean, then variance."""
    tie = TIE * one[_MEAN]
    no_wider = one[_VARIANCE] <= other[_VARIANCE] + tie * one[_MEAN]
    if frontier:
        return no_wider and one[_MEAN] <= other[_MEAN] + tie
    if abs(one[_SCORE] - other[_SCORE]) > tie:
        return one[_SCORE] < other[_SCORE]
    return one[_MEAN] < other[_MEAN] if abs(one[_MEAN] - other[_MEAN]) > tie else no_wider


@inlined
def _is_beaten(bound: Grade, grades: np.ndarray, kept: int, frontier: bool) -> bool:
    row = 0
    while row < kept and not _covers(_row(grades, row), bound, frontier):
        row += 1
    return row < kept


@inlined
def _keep(grade: Grade, order: np.ndarray, grades: np.ndarray, orders: np.ndarray, kept: int, frontier: bool) -> int:
    """Add an unbeaten order, and drop those that it beats. Returns how many are kept."""
    count = 0
    for row in range(kept):
        if not _covers(grade, _row(grades, row), frontier):
            grades[count, 0], grades[count, 1], grades[count, 2] = _row(grades, row)
            for i in range(len(order)):
                orders[count, i] = orders[row, i]
            count += 1
    grades[count, 0], grades[count, 1], grades[count, 2] = grade
    for i in range(len(order)):
        orders[count, i] = order[i]
    return count + 1
