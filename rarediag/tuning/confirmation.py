"""What the fresh seeds say of the winner and the defaults, as summary.json stores it."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np

from rarediag.config.tuning import FEWEST_FRESH_SEEDS
from rarediag.evaluation.objective import TIE
from rarediag.model import Scenario
from rarediag.planning.yardstick import Yardstick, regret
from rarediag.result import Result
from rarediag.runs.folder import Settings
from rarediag.runs.tasks import make_task
from rarediag.tuning.search import Fresh, Search
from rarediag.tuning.space import Values
from rarediag.tuning.trials import Trial, score_sign

Verdict = Literal["better", "worse", "no difference shown"]


class BestScore(Result):
    """The planner's."""

    score: float
    proven: bool


class Side(Result):
    """Some settings on the fresh seeds. Each figure is of the seeds that did not fail."""

    settings: Values
    score: float | None
    scores: list[float | None]  # by seed
    failed: int
    regret: float | None
    at_optimum: int | None  # seeds
    steps_to_optimum: float | None  # their median


class Gain(Result):
    """By how much the winner's score is better than the defaults', with its 95% interval."""

    estimate: float
    low: float
    high: float


class Counts(Result):
    complete: int
    pruned: int = 0
    failed: int = 0


class Confirmation(Result):
    algo: str
    steps: int
    objective: str
    lower_is_better: bool
    exact: bool  # whether every score on a fresh seed is
    space: dict[str, str]
    trials: Counts
    winner: int  # its trial's number
    seeds: list[int]  # the fresh ones
    best: Side
    default: Side
    optimum: BestScore | None
    gain: Gain | None
    verdict: Verdict


def confirmed(search: Search, fresh: Fresh, scenario: Scenario | None) -> Confirmation:
    """Only here is the planner asked, once all training is over."""
    base, scale = search.base, Scale.of(search.base, scenario)
    best, default, gain = scale.side(fresh.best), scale.side(fresh.default), gain_of(fresh.best, fresh.default)
    return Confirmation(
        algo=base.algo.name,
        steps=base.steps,
        objective=base.objective.name,
        lower_is_better=scale.sign > 0,
        exact=all(run.exact for trial in fresh.best + fresh.default for run in trial.runs),
        space={name: str(each) for name, each in search.space.items()},
        trials=Counts.model_validate(Counter(trial.state for trial in search.ledger.trials.values())),
        winner=fresh.winner,
        seeds=fresh.seeds,
        best=best,
        default=default,
        optimum=scale.optimum,
        gain=gain,
        verdict=verdict_of(gain, best, default),
    )


class Scale(NamedTuple):
    """How the trials' costs are shown: as they are on a scenario, and elsewhere as rewards."""

    sign: int
    optimum: BestScore | None = None
    regret: Callable[[float], float | None] = lambda cost: None

    @classmethod
    def of(cls, base: Settings, scenario: Scenario | None) -> "Scale":
        sign = score_sign(base)
        if scenario:
            plan = Yardstick(scenario).optimum(base.objective)
            return cls(sign, BestScore(score=plan.score, proven=plan.proven), lambda cost: regret(cost, plan.score))
        if base.kind == "gym" or not base.objective.is_mean:
            return cls(sign)
        task = make_task(base, None)
        return cls(sign, BestScore(score=-task.best_score, proven=True), task.regret)

    def side(self, trials: Sequence[Trial]) -> Side:
        runs = [run for trial in trials for run in trial.runs]
        cost = float(np.mean([run.score for run in runs])) if runs else None
        regrets = [self.regret(run.score) for run in runs]
        optimal = [run for run, share in zip(runs, regrets, strict=True) if share is not None and share <= 0]
        steps = [run.settled for run in optimal if run.settled]
        return Side(
            settings=trials[0].values,
            score=None if cost is None else self.sign * cost,
            scores=[self.sign * trial.score if trial.runs else None for trial in trials],
            failed=len(trials) - len(runs),
            regret=None if cost is None else self.regret(cost),
            at_optimum=len(optimal) if self.optimum else None,
            steps_to_optimum=float(np.median(steps)) if steps else None,
        )


def gain_of(best: Sequence[Trial], default: Sequence[Trial]) -> Gain | None:
    """From the seeds on which neither failed. None if those are too few."""
    pairs = [
        (ours.score, theirs.score) for ours, theirs in zip(best, default, strict=True) if ours.runs and theirs.runs
    ]
    if len(pairs) < FEWEST_FRESH_SEEDS:
        return None
    return interval([0.0 if math.isclose(ours, theirs, rel_tol=TIE) else theirs - ours for ours, theirs in pairs])


def interval(differences: Sequence[float]) -> Gain:
    """Student's. A bootstrap's would be too narrow for so few seeds."""
    from scipy.special import stdtrit

    count, mean = len(differences), float(np.mean(differences))
    margin = float(stdtrit(count - 1, 0.975) * np.std(differences, ddof=1) / math.sqrt(count))
    return Gain(estimate=mean, low=mean - margin, high=mean + margin)


def verdict_of(gain: Gain | None, best: Side, default: Side) -> Verdict:
    """Settings that fail on more seeds are never called the better, and those that fail on all lose to any others."""
    if best.failed <= default.failed and (gain.low > 0 if gain else default.score is None and not best.failed):
        return "better"
    if default.failed <= best.failed and (gain.high < 0 if gain else best.score is None and not default.failed):
        return "worse"
    return "no difference shown"
