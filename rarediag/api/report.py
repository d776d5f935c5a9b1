"""`report`: the tables, figures and page of runs and sweeps, from disk."""

from pathlib import Path
from typing import TYPE_CHECKING

from rarediag.api.job import draw_curves

if TYPE_CHECKING:
    from rarediag.runs.results import Results


def publish(source: Path, folder: Path) -> "Results":
    from rarediag.reports.page import write_report
    from rarediag.runs.results import read_results

    results = read_results(source)
    write_report(results, folder)
    if results.groups and (run := results.groups[0].runs[0]).folder == source:
        draw_curves(source, run.curves, run.summary, folder)
    return results
