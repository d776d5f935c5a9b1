"""`rarediag report`: the tables, figures and page of runs and sweeps, from disk."""

from rarediag.api.fit_report import PAGE
from rarediag.api.report import report
from rarediag.api.returned import Returned
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.compose import Request
from rarediag.config.reporting import ReportSettings


def main(request: Request[ReportSettings]) -> None:
    for_each_job(request, lambda config: show_report(report(config)))


def show_report(result: Returned) -> None:
    terminal.tell(result.description)
    terminal.show_folder(f"{result.folder} (open {PAGE})")
