"""What `train` returns of one run."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import PrivateAttr

from rarediag import plugins
from rarediag.agents.learner import Learner
from rarediag.api.results.policies import described_order, described_policy
from rarediag.api.results.returned import Returned, Tables
from rarediag.evaluation.assessment import Assessment
from rarediag.files import store
from rarediag.reports.blocks import Block, Text, Tree
from rarediag.reports.policies import tables, words
from rarediag.reports.policies.reward_table import GAVE_UP
from rarediag.result import Result, optional
from rarediag.runs.finished import Moments, Reached
from rarediag.runs.folder import CURVES, PROGRESS, Settings

if TYPE_CHECKING:
    import pandas as pd


class LearnedCost(Result):
    mean: float
    variance: float | None


class FinalReward(Moments):
    episodes: int | None = optional()  # where it was sampled


class LearnedPoint(Result):
    alpha: float
    mean: float
    variance: float
    exact: bool


class _Run(Returned):
    algo: str
    steps: int
    earlier_steps: int | None = optional()  # of the runs that init= goes on from
    updates: int
    train_seconds: float
    training_return: float | None
    resumed_from_step: int
    reached: Reached | None
    files: dict[str, str] | None = optional()

    _config_dir: Path | None = PrivateAttr(default_factory=plugins.named_path)  # as `train` was given it

    def agent(self, **keys: Any) -> Learner:
        """The trained agent, which can `predict`. The keys are those of `load_agent`."""
        from rarediag.runs.loading import load_agent

        with plugins.using(self._config_dir):
            return load_agent(Path(self), **keys)


class Trained(_Run, Assessment):
    """A run on a scenario of specialists."""

    HEADLINE = "algo", "order", "cost.mean", "regret"

    learned: LearnedCost | None = optional()  # the agent's own estimate of the cost
    learned_frontier: list[LearnedPoint] | None = optional()


class TrainedElsewhere(_Run):
    """A run on a benchmark or a Gymnasium environment."""

    HEADLINE = "algo", "reward.mean", "regret"

    reward: FinalReward
    regret: float | None
    optimal_reward: Moments | None = optional()
    random_reward: Moments | None = optional()
    actions: list[int] | None = optional()
    gave_up: bool | None = optional()


def trained(folder: Path) -> Trained | TrainedElsewhere:
    settings = Settings.read(folder)
    summary = store.read_record(folder / store.SUMMARY)
    files = [folder / name for name in (CURVES, PROGRESS) if (folder / name).exists()]
    readers: dict[str, Callable[[], pd.DataFrame]] = {path.stem: partial(_read, path.absolute()) for path in files}
    beside: dict[str, Any] = {"folder": folder, "tables": Tables(**readers)}
    description = _preamble(settings, summary)
    if settings.kind == "pathways":
        description += _of_pathways(folder, settings, Assessment(**summary), bool(summary["updates"]))
        return Trained(**summary, **beside, description=description)
    description += [tables.rewards_table(summary), Text([GAVE_UP] if summary.get("gave_up") else [])]
    return TrainedElsewhere(**summary, **beside, description=description)


def _read(path: Path) -> "pd.DataFrame":
    import pandas as pd

    return pd.read_csv(path)


def _preamble(settings: Settings, summary: dict[str, Any]) -> list[Block]:
    if not summary["updates"]:
        return [Text([f"Nothing was learned: {summary['steps']:,} steps are too few for one update. Raise steps=."])]
    if earlier := summary.get("earlier_steps"):
        return [Text([f"It went on from {settings.init}, so {earlier:,} steps came before its {summary['steps']:,}."])]
    return []


def _of_pathways(folder: Path, settings: Settings, assessment: Assessment, has_learned: bool) -> list[Block]:
    state = "learned" if has_learned else "untrained"
    cautions = words.cautions(assessment, settings.env_keys)
    return [
        _policy(folder, assessment, f"{state.capitalize()} {{}}"),
        tables.against_optimum(assessment, state),
        Text([words.regret(assessment), *words.worth_of_news(assessment), *cautions]),
    ]


def _policy(folder: Path, assessment: Assessment, title: str) -> Text | Tree:
    if not assessment.branches:
        return described_order(title, assessment)
    from rarediag.runs.loading import load_policy

    policy, scenario = load_policy(folder)
    return described_policy(title, scenario, policy, assessment, folder)
