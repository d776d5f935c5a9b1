"""`rarediag evaluate` outside scenarios: the rewards of sampled episodes."""

from pathlib import Path
from typing import Any

import numpy as np

from rarediag.commands import terminal
from rarediag.config.commands import EvaluateSettings
from rarediag.errors import UserError
from rarediag.evaluation import rewards
from rarediag.evaluation.objective import Objective
from rarediag.files import store
from rarediag.reports.reward_table import GAVE_UP, reward_table
from rarediag.reports.tables import number
from rarediag.runs.folder import Settings
from rarediag.runs.integrity import read_summary
from rarediag.runs.loading import load_run
from rarediag.runs.tasks.gym import GymTask
from rarediag.runs.tasks.task import Task

DEFAULT_EPISODES = 1000


def evaluate_episodes(config: EvaluateSettings, run: Path, objective: Objective) -> None:
    agent, own = load_run(run, objective, config.trust)
    task = _changed(own, config)
    samples = config.stochastic and hasattr(agent.policy, "probabilities")
    with store.new_folder(config.out, "evaluate") as folder:
        totals = task.play(agent, config.episodes or DEFAULT_EPISODES, np.random.default_rng(config.seed), samples)
        reward = rewards.described(totals, objective.tail)
        summary: dict[str, Any] = {"reward": reward, "score": rewards.score(reward, objective)}
        if isinstance(task, GymTask) and task is own:  # in a changed world it may fail for all that it tries
            acts_for = objective if task.algorithm.learns_frontier else task.settings.objective
            summary["gave_up"] = task.gave_up(totals, acts_for, read_summary(run)["training_return"])
        store.write_record(folder / store.CONFIG, config.plain())
        store.write_table(folder / "episodes.csv", {"reward": totals})
        store.write_record(folder / store.SUMMARY, summary)
    terminal.show(reward_table(task.settings.env_label, summary["reward"]))
    if objective.alpha:
        terminal.explain(f"With the penalty of {objective.alpha:g}·std it scores {number(summary['score'])}.")
    if summary.get("gave_up"):
        terminal.explain(GAVE_UP)
    terminal.show_folder(folder)


def _changed(task: Task, config: EvaluateSettings) -> Task:
    """The run's own environment, with the given arguments over its own, and the given wrappers in place of its own."""
    given, settings = config.env, task.settings
    if given.name not in (None, settings.env.name) or given.draw:
        raise UserError(f"this run can only be evaluated on {settings.env_label}; env.kwargs can change that")
    if not given.kwargs.plain() and given.wrappers is None:
        return task
    if not isinstance(task, GymTask):
        raise UserError(f"env.kwargs and env.wrappers are for env=gym, not for {settings.env_label}")
    env = settings.env.plain() | {"kwargs": settings.env.kwargs.plain() | given.kwargs.plain()}
    if given.wrappers is not None:
        env["wrappers"] = given.wrappers
    changed = GymTask(Settings.of(settings.plain() | {"env": env}))
    changed.require_spaces_of(task)
    return changed
