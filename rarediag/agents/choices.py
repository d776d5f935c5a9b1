"""Choosing among the legal actions. A mask is (batch, actions), and true where an action is legal."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rarediag.agents.limits import diverged
from rarediag.compiled import kernel, lean_kernel


def masked(scores: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """Scores (batch, actions), with −∞ for the illegal actions."""
    return np.where(masks, scores, -np.inf)


def best_actions(scores_of: Callable[[np.ndarray], np.ndarray], observation: Any, ndim: int) -> np.ndarray:
    """The action of the highest score for one observation, which has `ndim` axes, or for each of a batch."""
    observations = np.asarray(observation)
    if observations.ndim > ndim:
        return scores_of(observations).argmax(axis=1)
    return scores_of(observations[None]).argmax(axis=1)[0]


@kernel
def best_legal(scores: np.ndarray, masks: np.ndarray) -> np.ndarray:
    """For scores (actions, batch). Where no legal score is above −∞ it gives action 0."""
    actions = np.zeros(len(masks), dtype=np.int64)
    for row in range(len(masks)):
        best = -np.inf
        for action in range(masks.shape[1]):
            if masks[row, action] and scores[action, row] > best:
                actions[row], best = action, scores[action, row]
    return actions


@kernel
def best_of_each(scores: np.ndarray, rows: np.ndarray, batch: int) -> np.ndarray:
    """For each row of a batch, the position of the highest of the `scores` that are its own, or 0 if none is."""
    positions, best = np.zeros(batch, dtype=np.int64), np.full(batch, -np.inf)
    for position in range(len(scores)):
        row = rows[position]
        if scores[position] > best[row]:
            positions[row], best[row] = position, scores[position]
    return positions


@lean_kernel
def explore(actions: np.ndarray, masks: np.ndarray, epsilon: float, uniforms: np.ndarray) -> None:
    """With chance ε, replace each action by any legal one. A uniform below ε, over ε, is uniform too and says which."""
    for row in range(len(actions)):
        if uniforms[row] >= epsilon:
            continue
        legal = 0
        for action in range(masks.shape[1]):
            legal += masks[row, action]
        to_pass = int(uniforms[row] / epsilon * legal)
        for action in range(masks.shape[1]):
            if masks[row, action] and to_pass >= 0:
                actions[row] = action
                to_pass -= 1


def require_legal(actions: np.ndarray, masks: np.ndarray) -> None:
    """The best score can be an illegal action's −∞ only if the others have run away to that."""
    if not _are_legal(actions, masks):
        raise diverged()


@lean_kernel
def _are_legal(actions: np.ndarray, masks: np.ndarray) -> bool:
    legal = 0
    for row in range(len(actions)):
        legal += masks[row, actions[row]]
    return legal == len(actions)
