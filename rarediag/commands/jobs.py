"""With -m, a command other than `train` runs its jobs in turn."""

from collections.abc import Callable
from pathlib import Path

from rarediag.commands import terminal
from rarediag.config.compose import AnyKeys, Request, TrainRequest
from rarediag.nested import typed


def for_each_job(request: Request[AnyKeys], command: Callable[[AnyKeys], None]) -> None:
    """Each job gets a numbered folder of `out`."""
    if not request.is_sweep:
        command(request.jobs[0])
        return

    flat = [job.flat() for job in request.jobs]
    given = request.given if isinstance(request, TrainRequest) else flat[0]  # a default may follow the algorithm
    swept = [key for key in flat[0] if key in given and any(job.get(key) != flat[0][key] for job in flat)]
    for number, (job, values) in enumerate(zip(request.jobs, flat, strict=True)):
        terminal.note(f"\n#{number}: " + " ".join(f"{key}={typed(values.get(key))}" for key in swept))
        out = None if values["out"] is None else str(Path(values["out"], str(number)))
        command(job.but(out=out))
