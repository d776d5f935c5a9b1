"""A run or a sweep read back from disk, with the statistics that a report shows."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rarediag.errors import UserError
from rarediag.evaluation.assessment import Assessment
from rarediag.evaluation.objective import MEAN, Objective
from rarediag.evaluation.outline import Branch, outline
from rarediag.files import store
from rarediag.model import Order, Policy, load_scenario
from rarediag.model.patients import has_news
from rarediag.nested import typed
from rarediag.planning.budget import Budget
from rarediag.planning.plan import Frontier
from rarediag.planning.yardstick import Yardstick
from rarediag.runs.folder import MANIFEST, Settings, is_finished
from rarediag.runs.integrity import check_old_scenario, read_curves, read_summary
from rarediag.runs.sweep import error_of, read_jobs, varying_keys
from rarediag.stats import FEWEST_FOR_BOOTSTRAP, spread, spread_name

FRONTIER_SECONDS = 1.0


@dataclass(frozen=True)
class Run:
    name: str
    folder: Path
    settings: Settings
    summary: dict[str, Any]
    curves: pd.DataFrame

    @classmethod
    def read(cls, name: str, folder: Path) -> "Run":
        settings, summary = Settings.read(folder), read_summary(folder)
        curves = pd.DataFrame(read_curves(folder, settings, summary)).astype({"step": int})
        return cls(name, folder, settings, summary, curves)

    @cached_property
    def assessment(self) -> Assessment:
        """Of a run on a scenario."""
        return Assessment(**self.summary)

    @property
    def measure(self) -> str:
        """What `mean` and `variance` are of: a cost, which should be low, or a reward."""
        return "cost" if self.settings.kind == "pathways" else "reward"

    @property
    def figures(self) -> dict[str, Any]:
        summary, reached = self.summary, self.summary["reached"] or {}
        shared = {
            "regret": np.nan if summary["regret"] is None else summary["regret"],
            "optimum_proven": summary["optimum"]["proven"] if "optimum" in summary else "optimal_reward" in summary,
            "reached_step": reached.get("step", np.nan),
            "reached_seconds": reached.get("seconds", np.nan),
            "training_return": np.nan if summary["training_return"] is None else summary["training_return"],
            "train_seconds": summary["train_seconds"],
        }
        if "order" not in summary:
            return {name: summary["reward"][name] for name in ("mean", "variance")} | shared
        costs = {name: summary["cost"][name] for name in ("mean", "variance", "p90", "cvar")}
        return costs | shared | {"dominated": summary["dominated"], "order": " > ".join(summary["order"])}

    @property
    def rank(self) -> tuple[float, float]:
        """Lower is better, among runs with one objective. Meeting a bound on the variance comes first."""
        if "order" not in self.summary:
            return 0.0, -self.summary["reward"]["mean"]
        variance = self.assessment.model_cost.variance
        return max(variance - (self.settings.objective.max_variance or variance), 0), self.summary["score"]


@dataclass(frozen=True)
class Group:
    """Runs that differ only in their seed."""

    label: str
    keys: dict[str, str]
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
    def typical(self) -> Run:
        """The seed of median score; of two, the worse."""
        return sorted(self.runs, key=lambda run: run.rank)[len(self.runs) // 2]

    def band(self, column: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The steps, the mean of a curve over seeds, and its spread (2, steps)."""
        values = np.array([run.curves[column] for run in self.runs])
        return self.runs[0].curves["step"].to_numpy(), values.mean(axis=0), spread(values)

    def final(self, column: str) -> float:
        """The last point of a curve, exact where that is known, as a mean over seeds."""
        last = pd.DataFrame([run.curves.iloc[-1] for run in self.runs])
        return float(last[f"exact_{column}"].fillna(last[column]).mean())

    @cached_property
    def figures(self) -> dict[str, Any]:
        """Means over seeds. The steps and seconds to the optimum are medians over the seeds that reach it."""
        runs = pd.DataFrame([run.figures for run in self.runs])
        low, high = spread(runs["regret"].to_numpy())
        reached = runs.dropna(subset="reached_step")
        return {
            "seeds": len(runs),
            "measure": self.runs[0].measure,
            **runs.filter(["mean", "variance", "p90", "cvar", "training_return", "regret"]).mean(),
            "regret_low": low,
            "regret_high": high,
            "regret_interval": spread_name(len(runs)),
            "optimum_proven": runs["optimum_proven"].all(),
            "share_reached": len(reached) / len(runs),
            **reached[["reached_step", "reached_seconds"]].median(),
            **runs.filter(["dominated"]).mean().add_prefix("share_"),
            "train_seconds": runs["train_seconds"].median(),
        }


@dataclass(frozen=True)
class Pathway:
    """The best policy learned for one objective."""

    label: str
    run: Run
    among: int
    policy: Policy
    tree: Branch | None  # unless it is an order
    by_disease: dict[str, Any]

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

    @cached_property
    def yardstick(self) -> Yardstick:
        folder = self.groups[0].runs[0].folder
        check_old_scenario(folder)
        return Yardstick(load_scenario(folder))

    @cached_property
    def frontier(self) -> Frontier:
        learned = (self._order(group.typical) for group in self.groups)
        return self.yardstick.planner.frontier(Budget(FRONTIER_SECONDS, clock=False), learned)

    @cached_property
    def pathways(self) -> list[Pathway]:
        pathways = []
        for objective in sorted(
            dict.fromkeys(group.objective for group in self.groups), key=lambda each: (each != MEAN, each.alpha)
        ):
            runs = [(group.label, run) for group in self.groups if group.objective == objective for run in group.runs]
            label, best = min(runs, key=lambda pair: pair[1].rank)
            scenario, policy = self.yardstick.scenario, self._policy(best)
            tree = outline(scenario, policy) if has_news(scenario, policy) else None
            pathways.append(Pathway(label, best, len(runs), policy, tree, self.yardstick.by_disease(policy)))
        return pathways

    @property
    def learned_frontiers(self) -> dict[str, list[tuple[float, float]]]:
        """For each frontier learner, the (mean, variance) of every policy of one typical run."""
        runs = {group.algo: group.typical for group in reversed(self.groups)}
        return {
            f"{algo}, every α of seed {run.settings.seed}": [(point["mean"], point["variance"]) for point in points]
            for algo, run in runs.items()
            if (points := run.summary.get("learned_frontier"))
        }

    def by_consultation(self) -> dict[str, np.ndarray]:
        """The share diagnosed at each consultation: for the best mean, each objective's pathway, and wandering."""
        outcomes, best = self.yardstick.outcomes, self.yardstick.optimum(MEAN)
        return {
            "best mean" if best.proven else "best mean found": outcomes(best.policy).by_consultation,
            **{pathway.caption: outcomes(pathway.policy).by_consultation for pathway in self.pathways},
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
        return self.yardstick.scenario.indices(run.summary["order"])


@dataclass(frozen=True)
class Results:
    studies: list[Study]
    missing: dict[str, str]  # the jobs with no result, and why

    @property
    def groups(self) -> list[Group]:
        return [group for study in self.studies for group in study.groups]

    def all_curves(self) -> pd.DataFrame:
        return pd.concat(
            pd.DataFrame({"job": run.name, **group.keys, "seed": run.settings.seed, **run.curves})
            for group in self.groups
            for run in group.runs
        )

    def by_job(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"job": run.name, **group.keys, "seed": run.settings.seed, "measure": run.measure, **run.figures}
            for group in self.groups
            for run in group.runs
        )

    def by_setting(self) -> pd.DataFrame:
        return pd.DataFrame({**group.keys, **group.figures} for group in self.groups)


def read_results(folder: Path) -> Results:
    """A damaged file is an error, not a missing job, so that no report is replaced by a poorer one."""
    if (folder / MANIFEST).exists():
        jobs = read_jobs(folder)
        folders = {name: folder / name for name in jobs}
    elif (folder / store.CONFIG).exists():
        jobs, folders = {folder.resolve().name: Settings.read(folder)}, {folder.resolve().name: folder}
    else:
        raise UserError(f"no run or sweep at {folder}")

    runs, missing = [], {}
    for name, path in folders.items():
        if is_finished(path):
            runs.append(Run.read(name, path))
        else:
            missing[name] = error_of(path) or "not finished"

    return Results(_studies(runs, varying_keys(list(jobs.values()))), missing)


def _studies(runs: list[Run], varying: list[str]) -> list[Study]:
    swept = [key for key in varying if key not in ("env", "algo", "alpha", "seed")]
    studies: dict[str, dict[str, Group]] = {}
    for run in runs:
        settings, flat = run.settings, run.settings.flat()
        keys = {key: typed(flat[key]) if key in flat else "" for key in ("env", "algo", "alpha", *swept)}
        name = settings.env_label + (f" draw={keys['env.draw']}" if "env.draw" in swept and flat["env.draw"] else "")
        label = " ".join(
            [settings.label, *(f"{key.removeprefix('algo.')}={keys[key]}" for key in swept if _tells(key, settings))]
        )
        studies.setdefault(name, {}).setdefault(label, Group(label, keys, [])).runs.append(run)
    return [Study(name, list(groups.values())) for name, groups in studies.items()]


def _tells(key: str, settings: Settings) -> bool:
    """Whether a label needs this swept key. A switch or a word that stands at its default goes without saying."""
    value = settings.flat().get(key)
    if value is None or key in ("env.id", "env.draw", "cvar", "algo.risk", "algo.eta"):
        return False
    default = settings.algorithm.defaults(settings.kind).get(key.removeprefix("algo."))
    return value != default or not isinstance(value, bool | str)
