"""`rarediag train`: one run, or a sweep."""

from rarediag.api.train import FailedJobs, train
from rarediag.commands.progress import Onlooker
from rarediag.commands.simple import show, show_with_page
from rarediag.config.compose import TrainRequest
from rarediag.config.training import TrainSettings


def main(request: TrainRequest[TrainSettings]) -> None:
    try:
        result = train(request, audience=Onlooker())
    except FailedJobs as failure:
        show_with_page(failure.report)
        raise
    if request.is_sweep:
        show_with_page(result)
    else:
        show(result)
