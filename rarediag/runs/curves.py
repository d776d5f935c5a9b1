"""Learning curves: the policy measured on a grid of steps that all algorithms share."""

import math
from typing import Any

import numpy as np

from rarediag.agents.learner import Learner
from rarediag.runs.tasks.task import Task
from rarediag.stats import trailing_mean

MEASURES = ("reward_mean", "reward_variance", "exact_reward_mean", "exact_reward_variance")


class Curves:
    """Measuring draws on random streams of its own, so it changes nothing in training."""

    def __init__(self, task: Task, agent: Learner) -> None:
        self._task, self._agent, self._settings = task, agent, task.settings
        self.steps = self._settings.curve_steps
        self.rows: list[tuple[float, ...]] = []  # the measures, the exact score, and the seconds of learning so far
        self._hint: Any = None

    @property
    def due(self) -> float:
        """The step of the next point. The last one waits for the final policy."""
        return self.steps[len(self.rows)] if len(self.rows) < len(self.steps) - 1 else math.inf

    def measure(self, seconds: float) -> dict[str, float]:
        rng = np.random.default_rng(
            np.random.SeedSequence(self._settings.seed, spawn_key=(self.steps[len(self.rows)],))
        )
        hint = self._hint if self.due < math.inf else None
        self.latest, self._hint = self._task.measure(self._task.aimed(self._agent), rng, hint)
        rewards, *exact = self.latest
        self.rows.append((rewards.mean(), rewards.var(ddof=1), *exact, seconds))
        return dict(zip(MEASURES, self.rows[-1], strict=False))

    def columns(self) -> dict[str, np.ndarray]:
        """The columns of curves.csv."""
        mean, variance, exact_mean, exact_variance, *_ = np.array(self.rows).T
        window = self._settings.window
        return {
            "step": np.array(self.steps),
            "reward_mean": mean,
            "reward_variance": variance,
            "reward_mean_smooth": trailing_mean(mean, window),
            "reward_variance_smooth": trailing_mean(variance, window),
            "exact_reward_mean": exact_mean,
            "exact_reward_variance": exact_variance,
        }

    def progress(self) -> dict[str, Any]:
        """The columns of progress.csv. They are kept out of curves.csv, which one seed gives again byte for byte."""
        *_, scores, seconds = np.array(self.rows).T
        return {"step": self.steps, "seconds": seconds, "score": scores, "regret": list(map(self._task.regret, scores))}

    def reached(self, best_score: float) -> dict[str, Any] | None:
        """The step and the seconds of learning from which the exact score is the best one to the end."""
        *_, scores, seconds = np.array(self.rows).T
        streak = int(np.cumprod(scores[::-1] <= best_score + 1e-9 * abs(best_score)).sum())
        return {"step": self.steps[-streak], "seconds": float(seconds[-streak])} if streak else None

    def snapshot(self) -> dict[str, Any]:
        return {"rows": np.array(self.rows), "hint": self._hint}

    def restore(self, state: dict[str, Any]) -> None:
        self.rows, self._hint = [tuple(row) for row in state["rows"].tolist()], state["hint"]
