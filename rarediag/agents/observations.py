"""What agents read from observations. Outside a `SeenSet` space every action is legal and no state repeats."""

import numpy as np
from gymnasium import Space

from rarediag.agents.priors import value_range
from rarediag.envs import SeenSet
from rarediag.model.sets import pack


def is_masked(space: Space) -> bool:
    return isinstance(space, SeenSet)


def reward_unit(space: Space) -> float:
    return getattr(space, "reward_unit", 1.0)


def scaled_range(space: Space, q_min: float | None, q_max: float | None) -> tuple[float, float]:
    """Bounds on any action's value, in that unit."""
    low, high = value_range(getattr(space, "q_range", None), q_min, q_max)
    return low / reward_unit(space), high / reward_unit(space)


def mask_scores(space: Space, observations: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Scores (batch, actions), with −∞ for the illegal actions."""
    return np.where(observations, -np.inf, scores) if is_masked(space) else scores


def state_keys(space: Space, observations: np.ndarray) -> np.ndarray:
    """An integer per observation, equal only where the observations are."""
    return pack(observations) if is_masked(space) else np.arange(len(observations))
