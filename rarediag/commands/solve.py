"""`rarediag solve`: the best policy, beside simpler ones and on the mean–variance frontier."""

from rarediag.api.solve import solve
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.commands import SolveSettings
from rarediag.config.compose import Request


def main(request: Request[SolveSettings]) -> None:
    for_each_job(request, _solve)


def _solve(config: SolveSettings) -> None:
    result = solve(config, writes=True, announce=terminal.tell)
    terminal.show_folder(result.folder)
