"""Runs and sweeps read back from disk and merged: by scenario, and there by setting."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rarediag.runs.aggregates import Comparison, comparisons
from rarediag.runs.differences import Difference, differences
from rarediag.runs.finding import Job, find_jobs
from rarediag.runs.finished import Run
from rarediag.runs.folder import WINDOW, is_finished
from rarediag.runs.grouping import scenario_names, setting_labels, with_named_starts
from rarediag.runs.study import Group, Study
from rarediag.runs.sweep import error_of, varying_keys


class Repeat(NamedTuple):
    """A run that is left out, since it has the scenario, the settings and the seed of one met before."""

    name: str
    first: str
    agrees: bool  # in its curves


@dataclass(frozen=True)
class Results:
    studies: list[Study]
    keys: list[str]  # those of the settings that the tables list
    missing: dict[str, str]  # the jobs with no result, and why
    repeats: list[Repeat]
    differences: list[Difference]

    @property
    def groups(self) -> list[Group]:
        return [group for study in self.studies for group in study.groups]

    @property
    def labels(self) -> list[str]:
        return list(dict.fromkeys(group.label for group in self.groups))

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return comparisons(self.studies)

    def renamed(self, settings: Mapping[str, str], scenarios: Mapping[str, str]) -> "Results":
        studies = [
            Study(scenarios[study.name], [Group(settings[group.label], group.runs) for group in study.groups])
            for study in self.studies
        ]
        return replace(self, studies=studies)


def read_results(*sources: Path) -> Results:
    """A damaged file is an error, not a missing job, so that no report is replaced by a poorer one."""
    jobs = find_jobs(sources)
    ended = {job.folder for job in jobs if is_finished(job.folder)}
    finished = [job for job in jobs if job.folder in ended]
    unfinished = [job for job in jobs if job.folder not in ended]
    runs = [Run.read(job.name, job.folder, job.settings) for job in finished]
    scenarios = scenario_names(finished)
    studies, repeats = _pooled(runs, scenarios, _labels(finished, scenarios, unfinished))

    origins = {run: job.origin for run, job in zip(runs, finished, strict=True)}
    counted = {run: origins[run] for study in studies for run in study.runs}
    swept = [key for key in varying_keys([job.settings for job in jobs]) if key not in ("seed", WINDOW)]
    return Results(
        studies,
        keys=list(dict.fromkeys(["env", "algo", "alpha", *swept])),
        missing={job.name: error_of(job.folder) or "not finished" for job in unfinished},
        repeats=repeats,
        differences=differences(counted, {study.name: study.runs for study in studies}),
    )


def _labels(finished: Sequence[Job], scenarios: Sequence[str], unfinished: Sequence[Job]) -> list[str]:
    """Of the finished jobs. The others count too, so that a label stays as it is while a sweep goes on."""
    placed = list(zip(scenarios, with_named_starts(finished), strict=True))
    by_env = {settings.env_label: scenario for scenario, settings in placed}
    placed += [(by_env.get(job.settings.env_label, job.settings.env_label), job.settings) for job in unfinished]
    return setting_labels(placed)[: len(finished)]


def _pooled(runs: Sequence[Run], scenarios: Sequence[str], labels: Sequence[str]) -> tuple[list[Study], list[Repeat]]:
    pools: dict[str, dict[str, dict[int, Run]]] = defaultdict(lambda: defaultdict(dict))
    repeats = []
    for run, scenario, label in zip(runs, scenarios, labels, strict=True):
        first = pools[scenario][label].setdefault(run.settings.seed, run)
        if first is not run:
            agrees = np.array_equal(first.curves["reward_mean"], run.curves["reward_mean"])
            repeats.append(Repeat(run.name, first.name, agrees))
    studies = [
        Study(scenario, [Group(label, [seeds[seed] for seed in sorted(seeds)]) for label, seeds in settings.items()])
        for scenario, settings in pools.items()
    ]
    return studies, repeats
