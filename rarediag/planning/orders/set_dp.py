"""Dynamic programming over sets, given the share of patients still undiagnosed at each."""

from collections.abc import Sequence

import numpy as np

from rarediag.compiled import inlined, kernel
from rarediag.evaluation.objective import TIE
from rarediag.model.sets import set_of

# Weights on the three totals of `objective`: the mean, the mean square about a centre, and the mean of the worst share.
Weights = tuple[float, float, float]
MEAN_TOTAL: Weights = (1.0, 0.0, 0.0)
SQUARE_TOTAL: Weights = (0.0, 1.0, 0.0)
TAIL_TOTAL: Weights = (0.0, 0.0, 1.0)

MAX_LABELS = 5_000_000


def best_order(
    waiting: np.ndarray,
    costs: np.ndarray,
    first: Sequence[int],
    goal: Weights,
    tie: Weights,
    worst_share: float = 1.0,
    centre: float = 0.0,
) -> list[int]:
    """The order that opens with `first` and minimises the `goal` total, and among equals the `tie` total."""
    choices, _ = _backward(waiting, costs, set_of(first), goal, tie, float(worst_share), float(centre))
    order = list(first)
    while len(order) < len(costs):
        order.append(int(choices[set_of(order)]))
    return order


def least_to_come(waiting: np.ndarray, costs: np.ndarray, worst_share: float) -> np.ndarray:
    """The least that the visits after each set can add to the mean of the worst share: (2ⁿ,)."""
    return _backward(waiting, costs, 0, TAIL_TOTAL, MEAN_TOTAL, float(worst_share), 0.0)[1]


def frontier_orders(waiting: np.ndarray, costs: np.ndarray) -> list[list[int]]:
    """An order for each point of the mean–variance frontier, or none if that takes more than `MAX_LABELS`."""
    ends, choices, rests = _backward_frontiers(waiting, costs, MAX_LABELS)
    if ends[0] == 0:
        return []
    labels = np.arange(ends[1], ends[0])
    columns = []
    for _ in costs:
        columns.append(choices[labels])
        labels = rests[labels]
    return np.column_stack(columns).tolist()


@inlined
def _added(
    weights: Weights, cost: float, offset: float, tail_share: float, waiting: np.ndarray, seen: int, reached: int
) -> float:
    """What one visit adds. The square counts where a pathway ends, so that no large terms cancel."""
    added = cost * (weights[0] * waiting[seen] + weights[2] * tail_share)
    return added + weights[1] * (waiting[seen] - waiting[reached]) * (offset + cost) ** 2 if weights[1] else added


@kernel
def _backward(
    waiting: np.ndarray, costs: np.ndarray, start: int, goal: Weights, tie: Weights, worst_share: float, centre: float
) -> tuple[np.ndarray, np.ndarray]:
    """For each superset of `start`, the best next specialist and the goal total still to come."""
    n = len(costs)
    choices = np.zeros(1 << n, dtype=np.int8)
    goals, ties = np.zeros(1 << n), np.zeros(1 << n)
    for seen in range((1 << n) - 2, -1, -1):
        if start & ~seen:
            continue
        offset = -centre  # of the cost so far
        for i in range(n):
            offset += costs[i] * (seen >> i & 1)
        tail_share = min(waiting[seen] / worst_share, 1.0)
        best, best_tie = np.inf, np.inf
        unseen = ~seen & ((1 << n) - 1)
        while unseen:
            bit = unseen & -unseen
            unseen ^= bit
            i = _POSITIONS[bit % len(_POSITIONS)]
            value = goals[seen | bit] + _added(goal, costs[i], offset, tail_share, waiting, seen, seen | bit)
            if value - TIE * abs(value) <= best:
                value_tie = ties[seen | bit] + _added(tie, costs[i], offset, tail_share, waiting, seen, seen | bit)
                if value + TIE * abs(value) < best or value_tie < best_tie * (1 - TIE):
                    best, best_tie, choices[seen] = value, value_tie, i
        goals[seen], ties[seen] = best, best_tie
    return choices, goals


# Powers of two below 2³⁶ differ modulo 37, which finds a bit's position without a loop.
_POSITIONS = np.zeros(37, dtype=np.int64)
_POSITIONS[(1 << np.arange(36)) % 37] = np.arange(36)


@kernel
def _backward_frontiers(waiting: np.ndarray, costs: np.ndarray, room: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each set, the labels (mean, variance) of what remains that no other beats on both.

    The whole pathway's mean and variance both rise with either, so a beaten label is never needed. The labels of a
    set stand at ends[set + 1]:ends[set], each with its next specialist and its label there.
    """
    n = len(costs)
    ends = np.zeros((1 << n) + 1, dtype=np.int64)
    means, variances = np.empty(room), np.empty(room)  # zeros would touch all that memory, however few the labels
    choices, rests = np.empty(room, dtype=np.int8), np.empty(room, dtype=np.int32)
    means[0] = variances[0] = 0.0  # label 0: everyone has been seen, and nothing remains
    heads = np.zeros(n, dtype=np.int64)
    ends[(1 << n) - 1] = count = 1
    for seen in range((1 << n) - 2, -1, -1):
        for i in range(n):
            heads[i] = ends[(seen | 1 << i) + 1]
        ceiling = np.inf
        while True:  # each list is sorted by mean: take the lowest mean among the labels of still lower variance
            means[count] = variances[count] = np.inf
            for i in range(n):
                if seen >> i & 1:
                    continue
                missed = min(waiting[seen | 1 << i] / waiting[seen], 1.0) if waiting[seen] else 0.0
                while heads[i] < ends[seen | 1 << i]:
                    rest = heads[i]
                    mean = costs[i] + missed * means[rest]
                    variance = missed * (variances[rest] + (1 - missed) * means[rest] ** 2)
                    if variance < ceiling:
                        level = mean * (1 - TIE) <= means[count] and variance < variances[count]
                        if mean * (1 + TIE) < means[count] or level:
                            means[count], variances[count], choices[count], rests[count] = mean, variance, i, rest
                        break
                    heads[i] += 1
            if means[count] == np.inf:
                break
            ceiling = variances[count] - TIE * means[count] ** 2
            count += 1
            if count == room:
                return ends, choices, rests
        ends[seen] = count
    return ends, choices, rests
