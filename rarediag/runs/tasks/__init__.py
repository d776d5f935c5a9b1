"""What a run learns on: a scenario, an exploration benchmark or a Gymnasium environment."""

from pathlib import Path

from rarediag.model import Scenario, load_scenario
from rarediag.runs.folder import Settings
from rarediag.runs.tasks.benchmark import BenchmarkTask
from rarediag.runs.tasks.gym import GymTask
from rarediag.runs.tasks.pathway import PathwayTask
from rarediag.runs.tasks.task import Task


def make_task(settings: Settings, scenario: Scenario | None) -> Task:
    if scenario:
        return PathwayTask(settings, scenario)
    return GymTask(settings) if settings.kind == "gym" else BenchmarkTask(settings)


def stored_task(folder: Path) -> Task:
    settings = Settings.read(folder)
    return make_task(settings, load_scenario(folder) if settings.kind == "pathways" else None)
