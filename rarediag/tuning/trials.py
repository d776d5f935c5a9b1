"""What a worker does: train some settings on a few seeds, and stop early if they lag behind earlier trials.

Every score here is a cost, so lower is better; outside scenarios it is minus the reward. None needs the planner.
"""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from rarediag.config.hyperparameters import checked_hyperparameters
from rarediag.errors import UserError, one_line
from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.evaluate import evaluate
from rarediag.evaluation.objective import TIE, Objective
from rarediag.model import Scenario
from rarediag.result import Result
from rarediag.runs.curves import Curves
from rarediag.runs.folder import Settings
from rarediag.runs.tasks import make_task
from rarediag.runs.tasks.pathway import PathwayTask
from rarediag.runs.tasks.task import Task
from rarediag.tuning.space import Values

FINAL_EPISODES = 100  # at least, for a final policy that has no exact score
_AREA_WEIGHT = 1e-6  # so small that it only breaks ties


class SeedScore(Result):
    """One seed, trained to the end."""

    score: float  # of the final policy
    exact: bool
    area: float  # the mean score along the curve, which is lower for a run that got there sooner
    settled: int | None  # the step from which its exact score is no worse than the final one


class Trial(Result):
    values: Values
    state: Literal["complete", "pruned", "failed"]
    runs: list[SeedScore]
    checks: list[float]  # its best score by the middle of the first run, then its mean score after each run
    error: str | None = None

    @property
    def score(self) -> float:
        return float(np.mean([run.score for run in self.runs]))

    @property
    def area(self) -> float:
        return float(np.mean([run.area for run in self.runs]))

    @property
    def rank(self) -> float:
        """Many settings end at the very same score, the optimum's. Of those, the one that got there sooner wins."""
        return self.score + _AREA_WEIGHT * (self.area - self.score)


class Attempt(NamedTuple):
    values: Values
    seeds: Sequence[int]
    bars: Sequence[float] = ()  # the worst score that passes each check

    def failed(self, why: str) -> Trial:
        return Trial(values=self.values, state="failed", runs=[], checks=[], error=why)


def run_trial(base: Settings, scenario: Scenario | None, attempt: Attempt) -> Trial:
    """It never raises: values that are invalid together, or that diverge, make a failed trial."""
    runs: list[SeedScore] = []
    checks = _Checks(attempt.bars)
    try:
        settings = with_values(base, attempt.values)
        for seed in attempt.seeds:
            if runs:
                checks.add(float(np.mean([run.score for run in runs])))
            task = make_task(settings.but(seed=seed), scenario)
            with task.apart():
                runs.append(_Training(task, base.objective, checks).finish())
    except _Pruned:
        return Trial(values=attempt.values, state="pruned", runs=runs, checks=checks.scores)
    except Exception as error:
        return attempt.failed(one_line(error))
    return Trial(values=attempt.values, state="complete", runs=runs, checks=checks.scores)


def score_sign(base: Settings) -> int:
    """What turns a cost into the score that users see: that cost on a scenario, and elsewhere a reward."""
    return 1 if base.kind == "pathways" else -1


def with_values(base: Settings, values: Values) -> Settings:
    return base.but(algo=checked_hyperparameters(base.algo.plain() | values | {"about": base.algorithm}, base.kind))


class _Pruned(Exception):
    pass


class _Checks:
    def __init__(self, bars: Sequence[float]) -> None:
        self._bars = iter(bars)
        self.scores: list[float] = []

    def add(self, score: float) -> None:
        """A tie with the bar passes."""
        self.scores.append(score)
        bar = next(self._bars, math.inf)
        if score > bar + TIE * abs(bar):
            raise _Pruned


class _Training:
    """One run, in memory. It is the agent's `Monitor`.

    It is judged by the search's `objective`, even if a searched value gives the agent another.
    """

    def __init__(self, task: Task, objective: Objective, checks: _Checks) -> None:
        self._task, self._settings, self._objective, self._checks = task, task.settings, objective, checks
        self._agent = task.new_agent()
        self._curves = Curves(task, self._agent)
        self._scores: list[float] = []
        if task.settings.kind == "pathways":
            self._curves_fit = task.settings.objective == objective
        else:  # a benchmark's exact score is its mean
            self._curves_fit = objective.is_mean

    def finish(self) -> SeedScore:
        with np.errstate(all="ignore"):  # measuring reports a divergence
            self._agent.learn_until(self._settings.steps, self)
            while len(self._scores) < len(self._curves.steps):
                self._measure()
            area = float(np.mean(self._scores))
            if self._is_exact():
                reached = self._curves.reached(self._scores[-1])
                return SeedScore(
                    score=self._scores[-1], exact=True, area=area, settled=reached["step"] if reached else None
                )
            score, exact = self._final_score()
        return SeedScore(score=score, exact=exact, area=area, settled=None)

    @property
    def due(self) -> float:
        return self._curves.due

    def measure_before(self, step: int) -> None:
        while self.due < step:
            self._measure()

    def pause(self) -> None:
        """A trial keeps no checkpoint."""

    def _measure(self) -> None:
        self._curves.measure(seconds=0)
        latest = self._curves.latest
        score = latest.score if self._is_exact() else self._sampled_score(latest.rewards)
        self._scores.append(float(score))
        if not self._checks.scores and 2 * len(self._scores) >= len(self._curves.steps):
            self._checks.add(min(self._scores))

    def _is_exact(self) -> bool:
        return self._curves_fit and math.isfinite(self._curves.latest.score)

    def _sampled_score(self, totals: np.ndarray) -> float:
        if not np.isfinite(totals).all():
            raise UserError("its rewards are not finite")
        return self._objective.score(Distribution.of(-totals))

    def _final_score(self) -> tuple[float, bool]:
        """Where the curves have no exact one, it is worth more work than one of their points."""
        task, agent = self._task, self._task.aimed(self._agent)
        if isinstance(task, PathwayTask):
            cost = evaluate(task.scenario, task.policy(agent)).cost
            if not self._objective.allows(cost):
                raise UserError(f"it ends at a variance of {cost.variance:.4g}, above algo.max_variance")
            return self._objective.score(cost), cost.exact
        rng = np.random.default_rng(self._settings.seed)
        episodes = max(FINAL_EPISODES, self._settings.evaluation.patients)
        return self._sampled_score(task.play(agent, episodes, rng, task.samples(agent))), False
