"""`report`: the tables, figures and page of runs and sweeps, from disk."""

import io
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rarediag.api.calling.keywords import takes
from rarediag.api.jobs.running import draw_curves
from rarediag.api.results.fitted import holds_fit, publish_fit
from rarediag.api.results.returned import Returned, Tables
from rarediag.config.reporting import ReportSettings
from rarediag.errors import UserError
from rarediag.files import store
from rarediag.reports.runs.guest import write_as_guest, written_by_guest
from rarediag.reports.runs.leftovers import set_aside
from rarediag.runs.finding import is_run, is_sweep
from rarediag.runs.integrity import finished_run

if TYPE_CHECKING:
    import pandas as pd

    from rarediag.runs.results import Results


class Report(Returned):
    """Its `tables` are its CSV files: `results`, `results_by_setting`, `aggregates` and so on."""

    HEADLINE = ("scenarios", "settings", "runs")

    scenarios: list[str]
    settings: list[str]  # their labels
    runs: int
    missing: dict[str, str]  # the jobs with no result, and why
    repeats: dict[str, str]  # the runs that were not counted, each with the one that it repeats
    differences: dict[str, dict[str, list[str]]]  # by key and by value, the sweeps and runs that have it


@takes(ReportSettings)
def report(config: ReportSettings) -> Report | Any:
    """Merge runs and sweeps into tables, figures and a page.

    The folder of a fit gets its own page again, and the result is then that of `fit`.
    """
    if config.run is None:
        raise UserError("report needs run=, the folder of a run, a sweep or a fit, or a list of runs and sweeps")
    sources = [Path(each).expanduser() for each in _listed(config.run)]
    home = sources[0] if isinstance(config.run, str) and config.out is None else None
    destination = store.holding(home) if home else store.new_folder(config.out, "report")
    if len(sources) == 1 and holds_fit(sources[0]):
        with destination as folder:
            return publish_fit(sources[0], folder or sources[0])
    if len(sources) == 1 and is_run(sources[0]):
        finished_run(sources[0])

    from rarediag.reports.runs.choices import chosen
    from rarediag.runs.results import read_results

    results, picked = chosen(read_results(*sources), _listed(config.curves), config.labels or {})
    with destination as folder:
        return _published(results, sources[0], folder or sources[0], picked, config)


def publish(source: Path, folder: Path) -> Report:
    """The usual report of one run or sweep, into a folder that the caller holds."""
    from rarediag.runs.results import read_results

    return _published(read_results(source), source, folder, [], ReportSettings.of())


def _published(results: "Results", source: Path, folder: Path, picked: Sequence[str], config: ReportSettings) -> Report:
    """Every file is made before any is written, so a failure leaves an earlier report whole."""
    from rarediag.reports.drawing import Paper
    from rarediag.reports.runs.page import described, report_files
    from rarediag.reports.runs.results_files import result_tables

    tables = {f"{name}.csv": text for name, text in result_tables(results).items()}
    files = tables | report_files(results, picked, Paper(config.figures, config.inches) if config.figures else None)
    runs = [run for study in results.studies for run in study.runs]
    _write(folder, files, is_parent=folder == source and not is_sweep(folder) and not is_run(folder))
    if len(runs) == 1 and runs[0].folder == source:
        draw_curves(source, runs[0].curves, runs[0].record, folder)
    return Report(
        scenarios=[study.name for study in results.studies],
        settings=results.labels,
        runs=len(runs),
        missing=results.missing,
        repeats={each.name: each.first for each in results.repeats},
        differences=dict(results.differences),
        folder=folder,
        tables=Tables(**{name.removesuffix(".csv"): partial(_frame, text) for name, text in tables.items()}),
        description=described(results),
    )


def _write(folder: Path, files: Mapping[str, bytes | str], is_parent: bool) -> None:
    if is_parent:
        set_aside(folder, files, among=written_by_guest(folder))
        write_as_guest(folder, files)
        return
    set_aside(folder, files, among=[path.name for path in folder.iterdir()])
    for name, content in files.items():
        store.write(folder / name, content)


def _frame(text: str) -> "pd.DataFrame":
    import pandas as pd

    return pd.read_csv(io.StringIO(text), keep_default_na=False, na_values=[""])


def _listed(names: str | list[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else names or []
