"""`rarediag build`: a scenario of real diseases, from HPO's annotations."""

from rarediag.api.build import build
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.commands import BuildSettings
from rarediag.config.compose import Request


def main(request: Request[BuildSettings]) -> None:
    for_each_job(request, _build)


def _build(config: BuildSettings) -> None:
    result = build(config)
    terminal.tell(result.description)
    terminal.show_folder(result.folder)
