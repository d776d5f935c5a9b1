"""`evaluate` outside scenarios: the rewards of sampled episodes."""

from pathlib import Path

import numpy as np

from rarediag.api.results.returned import Returned, Tables, folder_if, save
from rarediag.config.commands import EvaluateSettings
from rarediag.errors import UserError
from rarediag.evaluation import rewards
from rarediag.evaluation.objective import Objective
from rarediag.reports.blocks import Block, Text
from rarediag.reports.numbers import number
from rarediag.reports.policies.reward_table import GAVE_UP, sampled_rewards_table
from rarediag.result import Result, optional
from rarediag.runs.folder import Settings
from rarediag.runs.integrity import read_summary
from rarediag.runs.loading import load_run
from rarediag.runs.tasks.gym import GymTask
from rarediag.runs.tasks.task import Task

DEFAULT_EPISODES = 1000


class RewardFigures(Result):
    mean: float
    variance: float
    std: float
    cvar: float
    p1: float
    p5: float
    p10: float
    p25: float
    p50: float
    p75: float
    p90: float


class SampledReward(RewardFigures):
    errors: RewardFigures  # the standard error of each
    episodes: int
    tail: float  # the worst share of which `cvar` is the mean


class EvaluatedEpisodes(Returned):
    """Its table is `episodes`."""

    HEADLINE = ("reward.mean", "reward.std", "reward.cvar", "reward.episodes")

    reward: SampledReward
    score: float
    gave_up: bool | None = optional()


def evaluate_episodes(config: EvaluateSettings, run: Path, objective: Objective, writes: bool) -> EvaluatedEpisodes:
    agent, own = load_run(run, objective, config.trust)
    task = _changed(own, config)
    samples = config.stochastic and hasattr(agent.policy, "probabilities")
    with folder_if(writes, config.out, "evaluate") as folder:
        totals = task.play(agent, config.episodes or DEFAULT_EPISODES, np.random.default_rng(config.seed), samples)
        reward = rewards.described(totals, objective.tail)
        score, gave_up = rewards.score(reward, objective), None
        if isinstance(task, GymTask) and task is own:  # in a changed world it may fail for all that it tries
            acts_for = objective if task.algorithm.learns_frontier else task.settings.objective
            gave_up = task.gave_up(totals, acts_for, read_summary(run)["training_return"])
        description: list[Block] = [sampled_rewards_table(task.settings.env_label, reward)]
        if objective.alpha:
            description.append(Text([f"With the penalty of {objective.alpha:g}·std it scores {number(score)}."]))
        if gave_up:
            description.append(Text([GAVE_UP]))
        evaluated = EvaluatedEpisodes(
            reward=SampledReward(**reward),
            score=score,
            gave_up=gave_up,
            folder=folder,
            tables=Tables(episodes={"reward": totals}),
            description=description,
        )
        save(evaluated, config)
    return evaluated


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
