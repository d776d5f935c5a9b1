"""The exploration problems of Metelli, Likmeta and Restelli, "Propagating Uncertainty in Reinforcement Learning via
Wasserstein Barycenters", with their bounds on the values. None has a terminal state."""

from collections.abc import Callable, Sequence

import numpy as np

from rarediag.model.mdp import Mdp

HORIZON = 100

Transitions = list[tuple[float, int, float]]  # chance, next state, reward


def _tabulate(
    states: int, actions: int, outcomes: Callable[[int, int], Transitions], starts: Sequence[int], q_max: float
) -> Mdp:
    table = np.zeros((states, actions, 3, 3))
    for state, action in np.ndindex(states, actions):
        listed = outcomes(state, action)
        table[state, action, : len(listed)] = listed
    chances, successors, rewards = np.moveaxis(table, -1, 0)
    return Mdp(
        successors=successors.astype(np.int32, order="C"),
        rewards=rewards.copy(),
        thresholds=chances.cumsum(axis=-1)[None, ..., :-1].round(12),
        legal=np.ones((states, actions), dtype=bool),
        starts=np.bincount(starts, minlength=states).cumsum() / len(starts),
        cases=np.ones(1),
        horizon=HORIZON,
        q_range=(0.0, q_max),
    )


def chain() -> Mdp:
    """Five states in a row. Falling back to the first pays 2, and staying in the last pays 10."""

    def outcomes(state: int, action: int) -> Transitions:
        forward = (0.8, 0.2)[action]
        return [(forward, min(state + 1, 4), 10 * (state == 4)), (1 - forward, 0, 2)]

    return _tabulate(5, 2, outcomes, [0], 400.0)


def loop() -> Mdp:
    """Two loops from state 0. One pays nothing; the other pays 2 at its end, and any wrong action cuts it short."""
    following = ((1, 2, 3, 4, 0, 0, 0, 0, 0), (5, 2, 3, 4, 0, 6, 7, 8, 0))
    return _tabulate(9, 2, lambda state, action: [(1, following[action][state], 2 * (state == 8))], [0], 40.0)


def riverswim() -> Mdp:
    """Drifting left is certain and pays 5 at the bank. Swimming right mostly fails, and pays 10,000 at the far end."""

    def outcomes(state: int, action: int) -> Transitions:
        if action == 0:
            return [(1, max(state - 1, 0), 5 * (state == 0))]
        if state == 5:
            return [(0.7, 4, 0), (0.3, 5, 10_000)]
        return [(0.1, max(state - 1, 0), 0), (0.6, state, 0), (0.3, state + 1, 0)]

    return _tabulate(6, 2, outcomes, [1, 2], 70_000.0)


def sixarms() -> Mdp:
    """Six rooms off a hall. The harder a room is to enter, the more it pays to stay there."""
    entry, pay = (1, 0.15, 0.1, 0.05, 0.03, 0.01), (50, 133, 300, 800, 1660, 6000)

    def outcomes(state: int, action: int) -> Transitions:
        if state == 0:
            return [(entry[action], action + 1, 0), (1 - entry[action], 0, 0)]
        stays = action != 4 if state == 1 else action == state - 1
        return [(1, state, pay[state - 1]) if stays else (1, 0, 0)]

    return _tabulate(7, 6, outcomes, [0], 600_000.0)


BENCHMARKS = {problem.__name__: problem for problem in (chain, loop, riverswim, sixarms)}
