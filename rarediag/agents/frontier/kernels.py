"""The frontier learners' inner loops.

For each situation and action a learner estimates two numbers: the mean of the cost R that remains, and a risk. With x
the overshoot, the risk is the variance of R, or for an EXCESS loss E (x + R)⁺ − x⁺. They give the expected loss.
"""

from typing import NamedTuple

import numpy as np

from rarediag.compiled import inlined, kernel, lean_kernel

MEAN, SQUARE, EXCESS = range(3)
EXCESS_WEIGHT = 4.0  # makes it about as large as a variance, for a network that learns both
TRACE_OF_MEAN = 0.1  # in an EXCESS loss: it decides between actions that never pass the target
PRIOR_VISITS = 20  # what the first guess at a new situation is worth
EMPTY = -1


class Steps(NamedTuple):
    """Consecutive steps of whole episodes. Those of one episode stand in the order in which they were taken."""

    episodes: np.ndarray
    actions: np.ndarray
    costs: np.ndarray
    is_greedy: np.ndarray
    expected: np.ndarray  # (steps, 3): the best action's mean and risk, and the mean of the action taken


@inlined
def _expected_loss(kind: int, overshoot: float, mean: float, risk: float) -> float:
    """Up to a term that is the same for every action."""
    if kind == SQUARE:
        return (overshoot + mean) ** 2 + risk
    return risk + TRACE_OF_MEAN * mean if kind == EXCESS else mean


@kernel
def expected_losses(estimates: np.ndarray, kinds: np.ndarray, overshoots: np.ndarray) -> np.ndarray:
    """From (batch, actions, 2) to (batch, actions)."""
    losses = np.empty((len(estimates), estimates.shape[1]))
    for i in range(len(losses)):
        for a in range(losses.shape[1]):
            losses[i, a] = _expected_loss(kinds[i], overshoots[i], estimates[i, a, 0], estimates[i, a, 1])
    return losses


@kernel
def choose(
    estimates: np.ndarray,
    kinds: np.ndarray,
    overshoots: np.ndarray,
    masks: np.ndarray,
    epsilons: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """ε-greedy among the legal actions: the `actions`, `is_greedy` and `expected` of `Steps`."""
    count, n_actions = masks.shape
    actions, is_greedy, expected = np.empty(count, np.int64), np.empty(count, np.bool_), np.empty((count, 3))
    legal = np.empty(n_actions, np.int64)
    for i in range(count):
        n_legal = 0
        for a in range(n_actions):
            legal[n_legal] = a
            n_legal += masks[i, a]
        best, least = legal[0], np.inf
        for j in range(n_legal):
            a = legal[j]
            loss = _expected_loss(kinds[i], overshoots[i], estimates[i, a, 0], estimates[i, a, 1])
            if loss < least:
                best, least = a, loss
        action = best
        if epsilons[i] > 0 and rng.random() < epsilons[i]:
            action = legal[int(rng.random() * n_legal)]
        actions[i], is_greedy[i] = action, action == best
        expected[i, 0], expected[i, 1] = estimates[i, best, 0], estimates[i, best, 1]
        expected[i, 2] = estimates[i, action, 0]
    return actions, is_greedy, expected


@kernel
def returns(steps: Steps, kinds: np.ndarray, overshoots: np.ndarray, gamma: float, trace_decay: float) -> np.ndarray:
    """What each step's mean and risk should move toward, by Watkins's Q(λ): (steps, 2).

    A variance is the sum of the squared surprises in the mean (Sherstan et al., "Directly Estimating the Variance of
    the λ-Return Using Temporal-Difference Methods").
    """
    goals = np.empty((len(kinds), 2))
    ahead = np.zeros((steps.episodes.max() + 1, 3))  # of the next step: its two returns, and its best mean
    for i in range(len(kinds) - 1, -1, -1):
        episode, cost = steps.episodes[i], steps.costs[i]
        best_mean, best_risk, taken_mean = steps.expected[i, 0], steps.expected[i, 1], steps.expected[i, 2]
        if kinds[i] == EXCESS:
            risk = EXCESS_WEIGHT * (max(overshoots[i] + cost, 0.0) - max(overshoots[i], 0.0))
        else:
            risk = (cost + gamma * ahead[episode, 2] - taken_mean) ** 2
        goals[i, 0] = cost + gamma * ahead[episode, 0]
        goals[i, 1] = risk + gamma * ahead[episode, 1]
        trust = trace_decay * steps.is_greedy[i]
        ahead[episode, 0] = best_mean + trust * (goals[i, 0] - best_mean)
        ahead[episode, 1] = best_risk + trust * (goals[i, 1] - best_risk)
        ahead[episode, 2] = best_mean
    return goals


# A table holds only the situations that have come up. `slots` is a hash table of (name, row).


@inlined
def _name(key: int, kind: int, overshoot: float, width: float) -> int:
    place = 3 * int(np.floor(overshoot / width)) + kind
    bits = np.uint64(key) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(29)) + np.uint64(place) * np.uint64(0xBF58476D1CE4E5B9)
    return np.int64(bits * np.uint64(0x94D049BB133111EB))  # type: ignore[return-value]


@inlined
def _slot(slots: np.ndarray, name: int) -> int:
    """Where `name` stands, or else where it would."""
    last = len(slots) - 1
    slot = name >> 32 & last
    while slots[slot, 1] != EMPTY and slots[slot, 0] != name:
        slot = slot + 1 & last
    return slot


@inlined
def _guess(slots: np.ndarray, rows: np.ndarray, key: int, kind: int, overshoot: float, into: np.ndarray) -> None:
    """For a new situation: what the policy with the best mean expects from the same observation."""
    row = slots[_slot(slots, _name(key, MEAN, 0.0, 1.0)), 1]
    for a in range(rows.shape[1]):
        mean, variance = (rows[row, a, 0], rows[row, a, 1]) if row != EMPTY else (np.float32(0), np.float32(0))
        into[a, 0], into[a, 1] = mean, variance
        if kind == EXCESS:
            reach = overshoot + mean
            excess = (reach + np.sqrt(reach**2 + 0.6 * variance)) / 2  # about right if R is normal
            into[a, 1] = EXCESS_WEIGHT * (excess - max(overshoot, 0.0))


@lean_kernel
def look_up(
    slots: np.ndarray,
    rows: np.ndarray,
    keys: np.ndarray,
    kinds: np.ndarray,
    overshoots: np.ndarray,
    width: float,
    estimates: np.ndarray,
) -> None:
    for i in range(len(keys)):
        row = slots[_slot(slots, _name(keys[i], kinds[i], overshoots[i], width)), 1]
        if row == EMPTY:
            _guess(slots, rows, keys[i], kinds[i], overshoots[i], estimates[i])
            continue
        for a in range(rows.shape[1]):
            estimates[i, a, 0], estimates[i, a, 1] = rows[row, a, 0], rows[row, a, 1]


@lean_kernel
def update(
    slots: np.ndarray,
    rows: np.ndarray,
    used: int,
    keys: np.ndarray,
    kinds: np.ndarray,
    overshoots: np.ndarray,
    width: float,
    actions: np.ndarray,
    goals: np.ndarray,
    recency: float,
) -> int:
    """`rows` hold (mean, risk, visits) for each action. Returns how many are now used. A full table adds none."""
    for i in range(len(keys)):
        name = _name(keys[i], kinds[i], overshoots[i], width)
        slot = _slot(slots, name)
        if slots[slot, 1] == EMPTY:
            if used == len(rows):
                continue
            _guess(slots, rows, keys[i], kinds[i], overshoots[i], rows[used])
            if kinds[i] != MEAN:
                rows[used, :, 2] = PRIOR_VISITS
            slots[slot, 0], slots[slot, 1] = name, used
            used += 1
        row, a = slots[slot, 1], actions[i]
        rate = recency / (recency + rows[row, a, 2])
        rows[row, a, 0] += rate * (goals[i, 0] - rows[row, a, 0])
        rows[row, a, 1] += rate * (goals[i, 1] - rows[row, a, 1])
        rows[row, a, 2] += 1
    return used


@lean_kernel
def enter(slots: np.ndarray, names: np.ndarray) -> None:
    """Fill empty `slots` with the name of each row."""
    for row in range(len(names)):
        slot = _slot(slots, names[row])
        slots[slot, 0], slots[slot, 1] = names[row], row
