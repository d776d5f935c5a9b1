"""`train`: one run, or a sweep."""

import threading
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from rarediag.api.calling.audience import Audience
from rarediag.api.calling.keywords import takes
from rarediag.api.jobs.preparing import Prepared, prepare
from rarediag.api.jobs.running import complete
from rarediag.api.jobs.signals import on_signals
from rarediag.api.results.trained import Trained, TrainedElsewhere, trained
from rarediag.config.compose import TrainRequest, request_from
from rarediag.config.training import TrainSettings
from rarediag.errors import Stopped, UserError, interruption
from rarediag.files import store
from rarediag.runs.binding import bind
from rarediag.runs.folder import MANIFEST, is_finished
from rarediag.runs.growing import bind_sweep
from rarediag.runs.integrity import check_results

if TYPE_CHECKING:
    from rarediag.api.report import Report


class FailedJobs(UserError):
    """Some of a sweep's jobs have no result. `report` is of the others."""

    report: "Report"


@takes(TrainSettings, request_from)
def train(
    request: TrainRequest[TrainSettings], audience: Audience | None = None
) -> "Trained | TrainedElsewhere | Report":
    """Learn a policy, and write its curves to `out`. Called again with that folder, it goes on where it stopped.

    A list or a range sweeps a key, as in `train(algo=["ppo", "dqn"], seed=range(5))`, and `experiment` names a preset.
    A sweep returns its report.
    """
    audience = audience or Audience()
    first = request.jobs[0]
    if first.tensorboard and not find_spec("tensorboard"):
        raise UserError("tensorboard=true needs the tensorboard package, which the `tensorboard` extra installs")
    prepared = prepare(request.jobs, request.given)
    for sentence in prepared.omissions:
        audience.warn(sentence)

    folder = store.folder_for(first.out, "sweep" if request.is_sweep else "train")
    try:
        with store.holding(folder):
            if request.is_sweep:
                return _sweep(request, folder, prepared, audience)
            _single(folder, prepared, first.tensorboard, audience)
            return trained(folder)
    except (Stopped, KeyboardInterrupt):
        raise interruption(folder) from None


def _single(folder: Path, prepared: Prepared, tensorboard: bool, audience: Audience) -> None:
    if (folder / MANIFEST).exists():
        raise UserError(f"{folder} holds a sweep; add -m to make this run one of its jobs, or give another out=")
    (job,) = prepared.jobs
    bind(folder, job, prepared.copies(job))
    if is_finished(folder):
        check_results(folder)
        audience.note(f"{folder} holds this run, finished; nothing was trained or changed.")
        return
    stop = threading.Event()
    with on_signals(stop.set), audience.progress(job.steps) as advance:

        def watch(steps: int) -> bool:
            advance(steps, job.label)
            return not stop.is_set()

        complete(folder, watch, tensorboard)
    if stop.is_set():  # too late to stop this run, but a caller's loop must not go on to the next
        raise Stopped


def _sweep(request: TrainRequest[TrainSettings], folder: Path, prepared: Prepared, audience: Audience) -> "Report":
    from rarediag.api.jobs.launching import Sweep
    from rarediag.api.report import publish

    jobs = bind_sweep(folder, prepared.jobs, prepared)
    Sweep(request, folder, jobs, audience).run()
    report = publish(folder, folder)
    if failed := jobs.keys() & report.missing.keys():
        failure = FailedJobs(
            f"{len(failed)} of {len(jobs)} jobs have no result; the same command with out= retries them"
        )
        failure.report = report
        raise failure
    return report
