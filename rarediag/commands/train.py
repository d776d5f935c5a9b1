"""`rarediag train`: one run, or a sweep."""

from rarediag.api.train import FailedJobs, train
from rarediag.commands import terminal
from rarediag.commands.progress import Onlooker
from rarediag.commands.report import show_report
from rarediag.config.compose import TrainRequest
from rarediag.config.training import TrainSettings
from rarediag.files import store


def main(request: TrainRequest[TrainSettings]) -> None:
    folder = store.folder_for(request.jobs[0].out, "sweep" if request.is_sweep else "train")
    request.jobs[0] = request.jobs[0].but(out=str(folder))
    try:
        result = train(request, audience=Onlooker())
    except FailedJobs as failure:
        show_report(failure.report, folder)
        raise
    if request.is_sweep:
        return show_report(result, folder)
    terminal.tell(result.description)
    terminal.show_folder(folder)
