"""`rarediag evaluate`: the outcomes of a trained policy or a typed order, or of real patients."""

from rarediag.api.evaluate import evaluate
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.commands import EvaluateSettings
from rarediag.config.compose import Request


def main(request: Request[EvaluateSettings]) -> None:
    for_each_job(request, _evaluate)


def _evaluate(config: EvaluateSettings) -> None:
    result = evaluate(config, writes=True)
    terminal.tell(result.description)
    terminal.show_folder(result.folder)
