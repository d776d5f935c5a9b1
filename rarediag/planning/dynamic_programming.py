"""Exact answers for the exploration benchmarks, which have no hidden case and no terminal state."""

import numpy as np

from rarediag.model.mdp import Mdp

DISCOUNT = 0.99  # of the benchmarks' protocol


def value_iteration(mdp: Mdp, gamma: float = DISCOUNT, tolerance: float = 1e-12) -> np.ndarray:
    """The optimal action values: (states, actions)."""
    chances, q = _chances(mdp), np.zeros(mdp.legal.shape)
    while True:
        before = q
        q = np.vecdot(chances, mdp.rewards + gamma * before.max(axis=1)[mdp.successors])
        if np.abs(q - before).max() <= tolerance * np.abs(q).max():
            return q


def policy_iteration(mdp: Mdp, gamma: float = DISCOUNT) -> tuple[np.ndarray, np.ndarray]:
    """An optimal action for each state, and the states' values."""
    chances, states = _chances(mdp), np.arange(len(mdp.legal))
    actions = np.zeros(len(states), dtype=np.int64)
    while True:
        moves = np.zeros((len(states), len(states)))
        np.add.at(moves, (states[:, None], mdp.successors[states, actions]), chances[states, actions])
        values = np.linalg.solve(np.eye(len(states)) - gamma * moves, np.vecdot(chances, mdp.rewards)[states, actions])
        q = np.vecdot(chances, mdp.rewards + gamma * values[mdp.successors])
        better = q.max(axis=1) > values + 1e-10 * np.abs(values)
        if not better.any():
            return actions, values
        actions[better] = q.argmax(axis=1)[better]


def score_moments(mdp: Mdp, policy: np.ndarray) -> tuple[float, float]:
    """The mean and the variance of an episode's undiscounted score, under action probabilities (states, actions)."""
    weights = policy[..., None] * _chances(mdp)
    mean, square = np.zeros((2, len(policy)))
    for _ in range(mdp.horizon):
        rest = mean[mdp.successors]
        square = (weights * (mdp.rewards * (mdp.rewards + 2 * rest) + square[mdp.successors])).sum(axis=(1, 2))
        mean = (weights * (mdp.rewards + rest)).sum(axis=(1, 2))
    starts = np.diff(mdp.starts, prepend=0)
    return float(starts @ mean), max(float(starts @ square - (starts @ mean) ** 2), 0.0)


def _chances(mdp: Mdp) -> np.ndarray:
    return np.diff(mdp.thresholds[0], prepend=0, append=1)
