"""Tell a run's files from damaged ones, and say how to get them back.

A run's config.yaml lists the checksum of its scenario, and its summary.json those of all its other files. Runs of
format 1 have no checksums, so their files are checked against each other.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rarediag.errors import DamagedFile, UserError
from rarediag.evaluation.orders import order_cost
from rarediag.files import store
from rarediag.files.arrays import read_arrays
from rarediag.model.files import RULES_FILE, SCENARIO_FILES, damaged_copy, load_scenario
from rarediag.runs.folder import CURVES, MANIFEST, POLICY, PROGRESS, Settings, is_finished

_SUMMARY_KEYS = {"algo", "steps", "updates", "train_seconds", "training_return", "reached", "regret"}
_CURVE_COLUMNS, _PROGRESS_COLUMNS = 7, 4


def finished_run(run: str | Path) -> Path:
    """The folder that `run=` names, which must hold one finished training run."""
    folder = Path(run).expanduser()
    if (folder / MANIFEST).exists():
        raise UserError(f"{folder} holds a sweep; give run= one of its jobs' folders")
    if not (folder / store.CONFIG).exists():
        raise UserError(f"no run at {folder}")
    Settings.read(folder)
    if not is_finished(folder):
        raise UserError(f"the run at {folder} has not finished; repeat its train command to go on")
    read_summary(folder)
    check_old_scenario(folder)
    return folder


def checksums(folder: Path) -> dict[str, str]:
    """Of the files that a run's summary vouches for."""
    paths = (folder / name for name in (store.CONFIG, *SCENARIO_FILES, CURVES, PROGRESS, POLICY))
    return {path.name: store.checksum(path.read_bytes()) for path in paths if path.exists()}


def read_summary(folder: Path) -> dict[str, Any]:
    with _made_by_training(folder):
        summary = store.read_record(folder / store.SUMMARY)
        if not summary.keys() >= _SUMMARY_KEYS or not store.is_intact(folder / store.CONFIG, summary):
            raise DamagedFile(folder / store.SUMMARY)  # or it is another run's
    return summary


def read_curves(folder: Path, settings: Settings, summary: dict[str, Any]) -> dict[str, list[float]]:
    return _read_points(folder / CURVES, _CURVE_COLUMNS, settings, summary)


def read_progress(folder: Path, settings: Settings, summary: dict[str, Any]) -> dict[str, list[float]] | None:
    """The step, seconds, score and regret at each point of the curves. A run of format 1 has none."""
    if PROGRESS not in summary.get("files", {}):
        return None
    return _read_points(folder / PROGRESS, _PROGRESS_COLUMNS, settings, summary)


def _read_points(path: Path, width: int, settings: Settings, summary: dict[str, Any]) -> dict[str, list[float]]:
    with _made_by_training(path.parent):
        if not path.exists() or not store.is_intact(path, summary):
            raise DamagedFile(path)
        try:
            header, *rows, end = (line.split(",") for line in path.read_text(encoding="utf-8").split("\n"))
            columns = zip(header, *rows, strict=True)
            curves = {name: [float(cell or "nan") for cell in cells] for name, *cells in columns}
        except ValueError:
            raise DamagedFile(path) from None
        if end != [""] or len(curves) != width or curves.get("step") != settings.curve_steps:
            raise DamagedFile(path)
    return curves


def read_policy(folder: Path) -> dict[str, Any]:
    path = folder / POLICY
    summary = read_summary(folder) if is_finished(folder) else {}
    with _made_by_training(folder):
        if not path.exists() or not store.is_intact(path, summary):
            raise DamagedFile(path)
        return read_arrays(path)


def check_results(folder: Path) -> dict[str, Any]:
    """The summary of a finished run, once all that it has learned is known to be whole."""
    summary = read_summary(folder)
    settings = Settings.read(folder)
    read_curves(folder, settings, summary)
    read_progress(folder, settings, summary)
    if (folder / POLICY).exists():
        read_policy(folder)
    return summary


def check_old_scenario(source: str | Path) -> None:
    """If `source` is a finished run of format 1, its copy of the scenario must still give the cost in its summary."""
    folder = Path(source).expanduser()
    if not all((folder / name).exists() for name in (RULES_FILE, CURVES, store.SUMMARY)):
        return
    summary = read_summary(folder)
    if "files" in summary:
        return
    try:
        scenario = load_scenario(folder)
        cost = order_cost(scenario, scenario.indices(summary["order"]))
    except UserError:
        raise damaged_copy(folder / RULES_FILE) from None
    if not math.isclose(cost.mean, summary["cost"]["mean"], rel_tol=1e-9):
        raise damaged_copy(folder / RULES_FILE)


@contextmanager
def _made_by_training(folder: Path) -> Iterator[None]:
    try:
        yield
    except DamagedFile as error:
        raise DamagedFile(error.path, f"delete {folder / store.SUMMARY} and repeat the train command") from None
