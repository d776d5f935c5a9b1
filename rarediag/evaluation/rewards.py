"""What a sample of episodes says of their total reward, where nothing exact is known."""

from typing import Any

import numpy as np

from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.objective import Objective

PERCENTILES = (1, 5, 10, 25, 50, 75, 90)
RESAMPLES = 200


def described(rewards: np.ndarray, tail: float) -> dict[str, Any]:
    """The `reward` object of summary.json. Under `errors` is each figure's standard error, by the bootstrap."""
    values, counts = np.unique(rewards, return_counts=True)
    rng, episodes = np.random.default_rng(0), len(rewards)
    figures = _figures(values, counts, tail)
    again = [_figures(values, rng.multinomial(episodes, counts / episodes), tail) for _ in range(RESAMPLES)]
    errors = {name: float(np.std([each[name] - figures[name] for each in again], ddof=1)) for name in figures}
    return figures | {"errors": errors, "episodes": episodes, "tail": tail}


def score(reward: dict[str, Any], objective: Objective) -> float:
    """Of what `described` gave. Higher is better."""
    return reward["mean" if objective.cvar is None else "cvar"] - objective.alpha * reward["std"]


def _figures(values: np.ndarray, counts: np.ndarray, tail: float) -> dict[str, float]:
    episodes = int(counts.sum())
    reward = Distribution(values, counts / episodes)
    cost = Distribution(-values[::-1], reward.shares[::-1])
    variance = reward.variance * episodes / (episodes - 1)
    percentiles = {f"p{level}": reward.quantile(level / 100) for level in PERCENTILES}
    cvar = 0 - cost.cvar(tail)  # a plain minus would turn 0.0 into -0.0
    return {"mean": reward.mean, "variance": variance, "std": variance**0.5, "cvar": cvar, **percentiles}
