"""`rarediag tune`."""

import shlex
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from rarediag.api.tune import tune
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.compose import Request
from rarediag.config.tuning import TuneSettings
from rarediag.errors import Stopped
from rarediag.files import store
from rarediag.tuning.search import Watcher


def main(request: Request[TuneSettings]) -> None:
    out = str(store.folder_for(request.jobs[0].out, "tune"))
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        for_each_job(replace(request, jobs=[job.but(out=out) for job in request.jobs]), _tune)
    except KeyboardInterrupt:
        raise Stopped(f"stopped; to go on, repeat the command with {shlex.quote(f'out={out}')}") from None
    finally:
        signal.signal(signal.SIGTERM, previous)


def _tune(config: TuneSettings) -> None:
    with _progress() as watch:
        result = tune(config, watch=watch)
    terminal.tell(result.description)
    terminal.show_folder(result.folder)


@contextmanager
def _progress() -> Iterator[Watcher]:
    """A bar that is shown only on a terminal, and only while there is work, so that an error stands alone."""
    bar = terminal.progress_bar()
    bar.live.transient, bar.disable = True, not bar.console.is_terminal
    task = bar.add_task("Preparing", total=None)
    with bar:
        yield lambda stage, done, total: bar.update(
            task, description=f"{stage}: {done}/{total}", completed=done, total=total
        )
