"""`rarediag simulate`: a log of sampled patients."""

from rarediag.api.simulate import simulate
from rarediag.cohort.simulation import LOG_FILE
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.commands import SimulateSettings
from rarediag.config.compose import Request


def main(request: Request[SimulateSettings]) -> None:
    for_each_job(request, _simulate)


def _simulate(config: SimulateSettings) -> None:
    result = simulate(config)
    terminal.tell(result.description)
    terminal.show_folder(result.folder and result.folder / LOG_FILE)
