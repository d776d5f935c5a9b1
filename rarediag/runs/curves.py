"""Learning curves: the policy measured on a grid of steps that all algorithms share."""

import math
from typing import Any

import numpy as np

from rarediag.exact.outcomes import fits_exactly, order_outcomes, stochastic_outcomes
from rarediag.model import Scenario
from rarediag.model.patients import following, sample_pathways
from rarediag.runs.folder import Settings
from rarediag.runs.policy import Policy
from rarediag.stats import trailing_mean

MEASURES = ("reward_mean", "reward_variance", "exact_reward_mean", "exact_reward_variance")


class Curves:
    """Measuring draws on random streams of its own, so it changes nothing in training."""

    def __init__(self, scenario: Scenario, policy: Policy, settings: Settings) -> None:
        self._scenario, self._policy, self._settings = scenario.merged[0], policy, settings
        self._stochastic = settings.evaluation["stochastic"] and policy.is_stochastic
        points = min(settings.evaluation["points"], settings.steps)
        self.steps = [settings.steps * k // points for k in range(1, points + 1)]
        self.rows: list[tuple[float, ...]] = []  # the measures, then the seconds of learning so far
        self.order = list(range(scenario.n))
        self._exact: tuple[list[int], tuple[float, float]] | None = None

    @property
    def due(self) -> float:
        """The step of the next point. The last one waits for the final policy."""
        return self.steps[len(self.rows)] if len(self.rows) < len(self.steps) - 1 else math.inf

    def measure(self, seconds: float) -> dict[str, float]:
        step, is_last = self.steps[len(self.rows)], self.due == math.inf
        self.order = self._policy.order() if is_last else self._policy.revised(self.order)
        referrals = self._policy.referrals if self._stochastic else following(self.order)
        rng = np.random.default_rng(np.random.SeedSequence(self._settings.seed, spawn_key=(step,)))
        costs = sample_pathways(self._scenario, referrals, self._settings.evaluation["patients"], rng).cost
        measures = (-costs.mean(), costs.var(ddof=1), *self._exact_moments())
        self.rows.append((*measures, seconds))
        return dict(zip(MEASURES, measures, strict=True))

    def _exact_moments(self) -> tuple[float, float]:
        if self._stochastic:
            if not fits_exactly(self._scenario):
                return math.nan, math.nan
            cost = stochastic_outcomes(self._scenario, self._policy.referrals).cost
            return -cost.mean, cost.variance
        if self._exact is None or self._exact[0] != self.order:
            cost = order_outcomes(self._scenario, self.order).cost
            self._exact = self.order, (-cost.mean, cost.variance)
        return self._exact[1]

    def columns(self) -> dict[str, np.ndarray]:
        """The columns of curves.csv."""
        mean, variance, exact_mean, exact_variance, _ = np.array(self.rows).T
        window = self._settings.evaluation["window"]
        return {
            "step": np.array(self.steps),
            "reward_mean": mean,
            "reward_variance": variance,
            "reward_mean_smooth": trailing_mean(mean, window),
            "reward_variance_smooth": trailing_mean(variance, window),
            "exact_reward_mean": exact_mean,
            "exact_reward_variance": exact_variance,
        }

    def reached(self, alpha: float, best_score: float) -> dict[str, Any] | None:
        """The step and the seconds of learning from which the exact score is the best one to the end."""
        *_, mean, variance, seconds = np.array(self.rows).T
        optimal = alpha * np.sqrt(variance) - mean <= best_score * (1 + 1e-9)
        streak = int(np.cumprod(optimal[::-1]).sum())
        return {"step": self.steps[-streak], "seconds": float(seconds[-streak])} if streak else None

    def snapshot(self) -> dict[str, Any]:
        return {"rows": np.array(self.rows), "order": self.order}

    def restore(self, state: dict[str, Any]) -> None:
        self.rows, self.order = [tuple(row) for row in state["rows"].tolist()], state["order"]
