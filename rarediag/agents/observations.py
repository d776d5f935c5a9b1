"""What agents read from observations. Outside a `SeenSet` space every action is legal and no state repeats."""

import numpy as np
from gymnasium import Space

from rarediag.envs import SeenSet
from rarediag.model.sets import pack


def is_masked(space: Space) -> bool:
    return isinstance(space, SeenSet)


def cost_unit(space: Space) -> float:
    """Agents learn rewards in this unit, so that one set of defaults serves costs in days or in euros."""
    return space.cost_unit if isinstance(space, SeenSet) else 1.0


def mask_scores(space: Space, observations: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Scores (batch, actions), with −∞ for the illegal actions."""
    return np.where(observations, -np.inf, scores) if is_masked(space) else scores


def state_keys(space: Space, observations: np.ndarray) -> np.ndarray:
    """An integer per observation, equal only where the observations are."""
    return pack(observations) if is_masked(space) else np.arange(len(observations))
