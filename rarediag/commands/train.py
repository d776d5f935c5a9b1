"""`rarediag train`: one run, or a sweep."""

from rarediag.api.train import FailedJobs, train
from rarediag.commands import terminal
from rarediag.commands.progress import Onlooker
from rarediag.commands.report import show_report
from rarediag.config.compose import TrainRequest
from rarediag.config.training import TrainSettings


def main(request: TrainRequest[TrainSettings]) -> None:
    try:
        result = train(request, audience=Onlooker())
    except FailedJobs as failure:
        show_report(failure.report)
        raise
    if request.is_sweep:
        return show_report(result)
    terminal.tell(result.description)
    terminal.show_folder(result.folder)
