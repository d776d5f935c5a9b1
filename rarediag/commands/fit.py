"""`rarediag fit`: a scenario from a patient log, with a plan and a verdict on it."""

from rarediag.api.fit import fit
from rarediag.api.fit_report import PAGE
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.commands import FitSettings
from rarediag.config.compose import Request


def main(request: Request[FitSettings]) -> None:
    for_each_job(request, _fit)


def _fit(config: FitSettings) -> None:
    result = fit(config)
    terminal.tell(result.description)
    terminal.show_folder(f"{result.folder} (open {PAGE})")
