"""`rarediag estimators`: parameter error against sample size."""

from rarediag.api.estimators import estimators
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.commands import EstimatorsSettings
from rarediag.config.compose import Request


def main(request: Request[EstimatorsSettings]) -> None:
    for_each_job(request, _estimators)


def _estimators(config: EstimatorsSettings) -> None:
    result = estimators(config)
    terminal.tell(result.description)
    terminal.show_folder(result.folder)
