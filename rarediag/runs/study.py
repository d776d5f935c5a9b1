"""The runs on one scenario, grouped by setting, with the statistics that a report shows."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import median
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rarediag.evaluation.objective import MEAN, Objective
from rarediag.evaluation.outline import Branch, outline
from rarediag.model import Order, Policy, load_scenario
from rarediag.model.patients import has_news
from rarediag.planning.budget import Budget
from rarediag.planning.plan import Frontier
from rarediag.planning.yardstick import Yardstick
from rarediag.runs.finished import Run
from rarediag.stats import FEWEST_FOR_BOOTSTRAP, spread, spread_name, trailing_mean

FRONTIER_SECONDS = 1.0
REGRET_POINTS = 50  # a greedy policy changes so often that more would draw a blur


class Band(NamedTuple):
    """A curve's mean over seeds, and its spread."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, curves: ArrayLike) -> "Band":
        values = np.asarray(curves)
        return cls(values.mean(axis=0), *spread(values))


class RegretCurve(NamedTuple):
    steps: np.ndarray
    seconds: np.ndarray | None  # of learning, as a mean over the seeds, if they all kept them
    band: Band  # NaN wherever any seed's regret is not known exactly

    @property
    def is_known(self) -> bool:
        """Anywhere."""
        return bool(np.isfinite(self.band.mean).any())


class Standing(NamedTuple):
    """A setting's row of results_by_setting.csv. Its figures are means over seeds, unless they say otherwise."""

    seeds: int
    measure: str
    mean: float
    variance: float
    p90: float
    cvar: float
    training_return: float
    regret: float
    regret_low: float
    regret_high: float
    regret_interval: str
    optimum_proven: bool
    share_reached: float
    reached_step: float  # the median over the seeds that reach the optimum
    reached_seconds: float  # likewise
    share_dominated: float
    train_seconds: float  # the median


@dataclass(frozen=True, eq=False)
class Group:
    """Runs that differ only in their seed."""

    label: str
    runs: list[Run]

    @property
    def algo(self) -> str:
        return self.runs[0].settings.algo.name

    @property
    def alpha(self) -> float:
        return self.runs[0].settings.alpha

    @property
    def objective(self) -> Objective:
        return self.runs[0].settings.objective

    @property
    def steps(self) -> np.ndarray:
        return self.runs[0].curves["step"]

    @property
    def window(self) -> int:
        return self.runs[0].settings.window

    @cached_property
    def typical(self) -> Run:
        """The seed of median score; of two, the worse."""
        return sorted(self.runs, key=lambda run: run.rank)[len(self.runs) // 2]

    @cached_property
    def smoothed(self) -> dict[str, Band]:
        """The sampled reward's "mean" and "variance"."""
        return {
            moment: Band.of([trailing_mean(run.curves[f"reward_{moment}"], self.window) for run in self.runs])
            for moment in ("mean", "variance")
        }

    @cached_property
    def regret(self) -> RegretCurve:
        """Neighbouring points are averaged if they are many, and all known. The last one stays as it is."""
        regrets = np.array([run.progress.regret for run in self.runs])
        last = len(self.steps) - 1
        stride = math.ceil(len(self.steps) / REGRET_POINTS) if np.isfinite(regrets).all() else 1
        starts = np.append(np.arange(0, last, stride), last)

        def averaged(values: np.ndarray) -> np.ndarray:
            return np.add.reduceat(values, starts, axis=-1) / np.diff(starts, append=last + 1)

        kept = [run.progress.seconds for run in self.runs if run.progress.seconds is not None]
        seconds = averaged(np.mean(kept, axis=0)) if len(kept) == len(self.runs) else None
        return RegretCurve(averaged(self.steps), seconds, Band.of(averaged(regrets)))

    def final(self, column: str) -> float:
        """The last point of a curve, exact where that is known, as a mean over seeds."""
        lasts = [(run.curves[f"exact_{column}"][-1], run.curves[column][-1]) for run in self.runs]
        return float(np.mean([sampled if np.isnan(exact) else exact for exact, sampled in lasts]))

    @cached_property
    def standing(self) -> Standing:
        def values(key: str) -> np.ndarray:
            return np.array([run.figures.get(key, np.nan) for run in self.runs], dtype=float)

        reached = [run.summary.reached for run in self.runs if run.summary.reached]
        low, high = spread(values("regret"))
        return Standing(
            seeds=len(self.runs),
            measure=self.runs[0].measure,
            **{key: values(key).mean() for key in ("mean", "variance", "p90", "cvar", "training_return", "regret")},
            regret_low=low,
            regret_high=high,
            regret_interval=spread_name(len(self.runs)),
            optimum_proven=all(run.is_proven for run in self.runs),
            share_reached=len(reached) / len(self.runs),
            reached_step=median(each.step for each in reached) if reached else np.nan,
            reached_seconds=median(each.seconds for each in reached) if reached else np.nan,
            share_dominated=values("dominated").mean(),
            train_seconds=median(values("train_seconds")),
        )


@dataclass(frozen=True)
class Pathway:
    """The best policy learned for one objective."""

    label: str
    run: Run
    among: int
    policy: Policy | None = None  # None, as is all that follows, if it needs a user's class that is not at hand
    tree: Branch | None = None  # unless it is an order
    by_disease: dict[str, Any] | None = None

    @property
    def caption(self) -> str:
        """It is one run's, and a figure must not pass it off as its setting's."""
        return (
            f"{self.label}, seed {self.run.settings.seed} (best of {self.among} runs)" if self.among > 1 else self.label
        )


@dataclass(frozen=True)
class Study:
    """The runs on one scenario."""

    name: str
    groups: list[Group]

    @property
    def has_pathways(self) -> bool:
        return self.groups[0].runs[0].settings.kind == "pathways"

    @property
    def runs(self) -> list[Run]:
        return [run for group in self.groups for run in group.runs]

    @cached_property
    def yardstick(self) -> Yardstick:
        return Yardstick(load_scenario(self.groups[0].runs[0].folder))

    @cached_property
    def frontier(self) -> Frontier:
        learned = (self._order(group.typical) for group in self.groups)
        return self.yardstick.planner.frontier(Budget(FRONTIER_SECONDS, clock=False), learned)

    @cached_property
    def pathways(self) -> list[Pathway]:
        return self.pathways_of(self.groups)

    def pathways_of(self, groups: list[Group]) -> list[Pathway]:
        """For each objective, the best policy that these groups learned."""
        pathways = []
        objectives = dict.fromkeys(group.objective for group in groups)
        for objective in sorted(objectives, key=lambda each: (each != MEAN, each.alpha)):
            runs = [(group.label, run) for group in groups if group.objective == objective for run in group.runs]
            label, best = min(runs, key=lambda pair: pair[1].rank)
            scenario = self.yardstick.scenario
            if scenario.branches and not best.settings.algorithm.is_at_hand:
                pathways.append(Pathway(label, best, len(runs)))
                continue
            policy = self._policy(best)
            tree = outline(scenario, policy) if has_news(scenario, policy) else None
            pathways.append(Pathway(label, best, len(runs), policy, tree, self.yardstick.by_disease(policy)))
        return pathways

    def by_consultation(self, pathways: list[Pathway]) -> dict[str, np.ndarray]:
        """The share diagnosed at each consultation: for the best mean, these pathways, and wandering."""
        outcomes, best = self.yardstick.outcomes, self.yardstick.optimum(MEAN)
        return {
            "best mean" if best.proven else "best mean found": outcomes(best.policy).by_consultation,
            **{pathway.caption: outcomes(pathway.policy).by_consultation for pathway in pathways if pathway.policy},
            "wandering": self.yardstick.wandering.by_consultation,
        }

    @property
    def spreads(self) -> str:
        """What the bands and the brackets show, which depends on the number of seeds."""
        names = sorted({spread_name(len(group.runs)) for group in self.groups} - {""})
        return f" or, with under {FEWEST_FOR_BOOTSTRAP} seeds, the ".join(names)

    @property
    def env_keys(self) -> str:
        return self.groups[0].runs[0].settings.env_keys

    def _policy(self, run: Run) -> Policy:
        if not self.yardstick.scenario.branches:
            return Order(self._order(run))
        from rarediag.runs.loading import load_policy

        return load_policy(run.folder)[0]

    def _order(self, run: Run) -> list[int]:
        return self.yardstick.scenario.indices(run.assessment.order)
