"""One finished run, read back from its folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rarediag.evaluation.assessment import Assessment
from rarediag.evaluation.objective import MEAN, TIE, Objective
from rarediag.files import store
from rarediag.result import Result
from rarediag.runs.folder import VERSIONS, Settings
from rarediag.runs.integrity import read_curves, read_progress, read_summary


class Moments(Result):
    mean: float
    variance: float


class Reached(Result):
    step: int
    seconds: float


class Summary(Result):
    """What a report takes from a run's summary.json."""

    updates: int
    train_seconds: float
    training_return: float | None
    reached: Reached | None
    regret: float | None
    # On a scenario:
    assessment: Assessment | None
    learned_frontier: list[Moments] = []  # noqa: RUF012  # pydantic copies it
    # Elsewhere:
    reward: Moments | None = None
    optimal_reward: Moments | None = None
    random_reward: Moments | None = None
    gave_up: bool = False

    @classmethod
    def of(cls, record: Mapping[str, Any]) -> "Summary":
        return cls.model_validate({**record, "assessment": record if "order" in record else None})


class Progress(NamedTuple):
    """At each point of the curves. A regret that is not known exactly is NaN."""

    regret: np.ndarray
    seconds: np.ndarray | None  # of learning, if the run kept them


@dataclass(frozen=True, eq=False)
class Run:
    name: str
    folder: Path
    settings: Settings
    record: dict[str, Any]  # summary.json
    curves: dict[str, np.ndarray]

    @classmethod
    def read(cls, name: str, folder: Path, settings: Settings) -> "Run":
        record = read_summary(folder)
        curves = {key: np.array(column) for key, column in read_curves(folder, settings, record).items()}
        return cls(name, folder, settings, record, curves | {"step": curves["step"].astype(int)})

    @cached_property
    def summary(self) -> Summary:
        return Summary.of(self.record)

    @property
    def assessment(self) -> Assessment:
        """Of a run on a scenario."""
        assert self.summary.assessment
        return self.summary.assessment

    @cached_property
    def versions(self) -> dict[str, str]:
        path = self.folder / VERSIONS
        return store.read_record(path) if path.exists() else {}

    @property
    def measure(self) -> str:
        """What `mean` and `variance` are of: a cost, which should be low, or a reward."""
        return "cost" if self.settings.kind == "pathways" else "reward"

    @property
    def judged_by(self) -> Objective:
        """The objective of its regret. On a benchmark that is the mean, whatever the run aims at."""
        return self.settings.objective if self.settings.kind == "pathways" else MEAN

    @property
    def is_proven(self) -> bool:
        """Whether its regret is against a proven optimum."""
        return self.assessment.optimum.proven if self.summary.assessment else self.summary.optimal_reward is not None

    @property
    def is_sampled(self) -> bool:
        """Whether its regret rests on a sample of patients."""
        own = self.summary.assessment
        return own is not None and not (own.model_cost.exact and own.optimum.cost.exact)

    @property
    def excess_variance(self) -> float:
        """By how much it misses its objective's bound, if that has one."""
        bound = self.judged_by.max_variance
        return 0.0 if bound is None else max(self.assessment.model_cost.variance - bound, 0.0)

    @property
    def rank(self) -> tuple[float, float]:
        """Lower is better, among runs with one objective. Meeting a bound on the variance comes first."""
        return self.excess_variance, -self.summary.reward.mean if self.summary.reward else self.assessment.score

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Its row of results.csv."""
        summary = self.summary
        shared = {
            "regret": np.nan if summary.regret is None else summary.regret,
            "optimum_proven": self.is_proven,
            "reached_step": summary.reached.step if summary.reached else np.nan,
            "reached_seconds": summary.reached.seconds if summary.reached else np.nan,
            "training_return": np.nan if summary.training_return is None else summary.training_return,
            "train_seconds": summary.train_seconds,
        }
        if summary.reward:
            return dict(summary.reward) | shared
        own = self.assessment
        costs = {name: getattr(own.cost, name) for name in ("mean", "variance", "p90", "cvar")}
        return costs | shared | {"dominated": own.dominated, "order": " > ".join(own.order)}

    @cached_property
    def progress(self) -> Progress:
        if (stored := read_progress(self.folder, self.settings, self.record)) is None:
            return Progress(self._regret_from_moments(), None)
        regret = np.array(stored["regret"])
        return Progress(np.where(np.isfinite(regret), regret, np.nan), np.array(stored["seconds"]))

    def _regret_from_moments(self) -> np.ndarray:
        """For a run without progress.csv. A CVaR does not follow from them, nor a greedy policy's from a sampler's."""
        mean, variance = self.curves["exact_reward_mean"], self.curves["exact_reward_variance"]
        objective, summary = self.judged_by, self.summary
        if summary.regret is None or objective.worst_share < 1 or self.settings.evaluation.stochastic:
            return np.full(len(mean), np.nan)
        if summary.optimal_reward:
            regret = 1 - mean / summary.optimal_reward.mean
        else:
            regret = (objective.alpha * np.sqrt(variance) - mean) / self.assessment.optimum.score - 1
        regret[np.abs(regret) <= TIE] = 0
        regret[variance > (objective.max_variance or np.inf)] = np.nan
        return regret
