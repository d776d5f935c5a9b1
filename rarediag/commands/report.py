"""`rarediag report`: the tables, figures and page of runs and sweeps, from disk."""

from pathlib import Path

from rarediag.api.fit_report import PAGE
from rarediag.api.report import report
from rarediag.api.returned import Returned
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.compose import Request
from rarediag.config.reporting import ReportSettings


def main(request: Request[ReportSettings]) -> None:
    for_each_job(request, _report)


def _report(config: ReportSettings) -> None:
    result = report(config)
    show_report(result, Path(result))


def show_report(result: Returned, folder: Path) -> None:
    terminal.tell(result.description)
    terminal.show_folder(f"{folder} (open {PAGE})")
