"""Take one run to its end, in this process or in a launcher's worker."""

import os
import signal
import threading
import time
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rarediag import plugins
from rarediag.errors import Stopped, UserError, one_line
from rarediag.files import store
from rarediag.runs.folder import CHECKPOINT, FIGURE, Settings, is_finished
from rarediag.runs.sweep import ERROR, Launch

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_HANDOVER_SECONDS = 10  # for a job of an earlier command to notice that it must stop


def complete(folder: Path, watch: Callable[[int], bool], tensorboard: bool, companions: Sequence[Path] = ()) -> None:
    from rarediag.runs.tasks import stored_task
    from rarediag.runs.training import Training

    tasks = {run: stored_task(run) for run in (folder, *companions)}
    with tasks[folder].apart():
        training = Training(tasks, watch, tensorboard)
        training.learn()
    for run in (*companions, folder):  # last the one whose checkpoint serves them all
        summary = training.conclude(run)
        draw_curves(run, training.curves[run].columns(), summary)
        store.write_record(run / store.SUMMARY, summary)
        (run / CHECKPOINT).unlink(missing_ok=True)


def draw_curves(folder: Path, curves: Any, summary: dict[str, Any], into: Path | None = None) -> None:
    from rarediag.reports.policies.tables import subject
    from rarediag.reports.runs.curve_figures import run_curves
    from rarediag.runs.finished import Summary

    settings, own = Settings.read(folder), Summary.of(summary)
    title = f"{settings.label} on {subject(settings.env_label, own.assessment)}, seed {settings.seed}"
    store.write((into or folder) / FIGURE, run_curves(title, curves, own, settings.window))


@contextmanager
def on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """A first Ctrl-C or SIGTERM calls `stop`, and a second one interrupts at once."""
    if threading.current_thread() is not threading.main_thread():  # where Python sends no signal
        yield
        return

    def handle(*_: Any) -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.default_int_handler)
        with suppress(OSError):  # unbuffered, since the signal may have come in the middle of a print
            os.write(2, b"\nStopping at a checkpoint; a second Ctrl-C stops at once.\n")
        stop()

    previous = [signal.signal(number, handle) for number in _SIGNALS]
    try:
        yield
    finally:
        for number, handler in zip(_SIGNALS, previous, strict=True):
            signal.signal(number, handler)


@contextmanager
def deaf_workers() -> Iterator[None]:
    """Workers started inside inherit a blocked Ctrl-C, which would else end one that is still loading in a traceback.

    Another thread must be running to receive it, as the progress display's does.
    """
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    for tracker in resource_tracker, loky_tracker:
        tracker.ensure_running()  # starting one unblocks the signal
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


@dataclass(frozen=True)
class SweepTask:
    """What a launcher calls for each job. It never raises: it returns the cause of a failure, or None."""

    folder: Path
    launch: Launch
    tensorboard: bool
    parent: int | None  # the command's process, if the workers are its children
    companions: dict[str, list[str]]  # the jobs that each job's training completes too
    config_dir: Path | None

    def __call__(self, config: Any) -> str | None:
        if self.parent not in (None, os.getpid()):
            _tie_to(self.parent)
        names = [config.job, *self.companions[config.job]]
        try:
            if self.launch.is_open:
                with plugins.using(self.config_dir):
                    self._complete(names)
        except Stopped:
            pass
        except Exception as error:
            details = "" if isinstance(error, UserError) else traceback.format_exc()
            for name in names:
                with suppress(UserError):
                    if not is_finished(self.folder / name):
                        store.write(self.folder / name / ERROR, f"{one_line(error)}\n{details}")
            return one_line(error)
        return None

    def _complete(self, names: list[str]) -> None:
        def watch(steps: int) -> bool:
            return all(self.launch.post(name, steps) for name in names)

        with ExitStack() as held:
            for name in names:
                held.enter_context(store.holding(self.folder / name, _HANDOVER_SECONDS))
            folders = [self.folder / name for name in names if not is_finished(self.folder / name)]
            if watch(0) and folders:
                complete(folders[0], watch, self.tensorboard, folders[1:])


def _tie_to(parent: int) -> None:
    """Leave Ctrl-C and SIGTERM to the command, which stops jobs cleanly, and do not outlive it if it is killed."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN and signal.getsignal(signal.SIGTERM) == signal.SIG_IGN:
        return
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
