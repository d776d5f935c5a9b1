"""`rarediag tune`: a search, or with -m several in turn."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rarediag.api.calling.audience import Advance, Audience
from rarediag.api.tune import tune
from rarediag.commands.jobs import for_each_job
from rarediag.commands.progress import Onlooker
from rarediag.commands.simple import show
from rarediag.config.compose import TrainRequest
from rarediag.config.tuning import TuneSettings
from rarediag.errors import UserError, interruption
from rarediag.files import store


def main(request: TrainRequest[TuneSettings]) -> None:
    out = str(store.folder_for(request.jobs[0].out, "tune"))
    workers = _launchers_workers(request)
    jobs = [job.but(out=out, workers=job.workers or workers) for job in request.jobs]
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)  # there is no checkpoint to wait for
    try:
        for_each_job(replace(request, jobs=jobs), _tune)
    except KeyboardInterrupt:
        raise interruption(out) from None
    finally:
        signal.signal(signal.SIGTERM, previous)


def _tune(config: TuneSettings) -> None:
    show(tune(config, audience=_LogOnlooker()))


def _launchers_workers(request: TrainRequest[TuneSettings]) -> int | None:
    """The limit that a sweep would take from Hydra's launcher."""
    launcher = request.preset.master.hydra.launcher
    if launcher._target_.endswith("BasicLauncher"):
        return 1
    if not launcher._target_.endswith("JoblibLauncher"):
        raise UserError("tune runs on this machine, and takes no hydra/launcher=; workers= sets its processes")
    return launcher.n_jobs if launcher.n_jobs > 0 else None


class _LogOnlooker(Onlooker):
    @contextmanager
    def progress(self, total: int) -> Iterator[Advance]:
        """Only a terminal gets the bar, so that in a log a stop or an error is one line."""
        audience = Onlooker() if sys.stderr.isatty() else Audience()
        with audience.progress(total) as advance:
            yield advance
