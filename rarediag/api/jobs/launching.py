"""Run a sweep's unfinished jobs through a Hydra launcher, under one progress display."""

import copy
import os
import threading
from _thread import interrupt_main
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, nullcontext, suppress
from itertools import takewhile
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import read_write

from rarediag.api.calling.audience import Audience
from rarediag.api.jobs.running import SweepTask
from rarediag.api.jobs.signals import deaf_workers, on_signals
from rarediag.config.compose import TrainRequest
from rarediag.config.training import TrainSettings
from rarediag.errors import Stopped, UserError
from rarediag.files import store
from rarediag.plugins import named_path
from rarediag.runs.folder import Settings, is_finished
from rarediag.runs.sweep import ERROR, Launch, companions_of, error_of

_POLL_SECONDS = 0.5
_GRACE_SECONDS = 2.5  # for stopped jobs to write a checkpoint; one that is still loading would hold up the rest
_KILLED = "its process was killed, perhaps for lack of memory"
_ARRAY_SIZE = 1000  # Slurm's MaxArraySize is 1,001 by default


class _Queue(list[list[str]]):
    """Jobs for a launcher, which run out once the launch is closed: Hydra spends 50 ms even on one that is skipped."""

    def __init__(self, names: Sequence[str], launch: Launch) -> None:
        super().__init__([f"job='{name}'"] for name in names)
        self._launch = launch

    def __iter__(self) -> Iterator[list[str]]:
        return takewhile(lambda _: self._launch.is_open, super().__iter__())


class Sweep:
    """One command's attempt at `jobs`, whose folders are bound already."""

    def __init__(
        self, request: TrainRequest[TrainSettings], folder: Path, jobs: dict[str, Settings], audience: Audience
    ) -> None:
        self._request = request
        self._folder = folder
        self._jobs = jobs
        self._audience = audience
        self._launcher_name = request.preset.master.hydra.launcher._target_.rpartition(".")[2]
        self._is_local = self._launcher_name in ("BasicLauncher", "JoblibLauncher")
        self._settled = {name for name in jobs if is_finished(folder / name)}
        self._lock = threading.Lock()
        self._still_queued = False
        self._deadline = threading.Timer(_GRACE_SECONDS, interrupt_main)
        self.failures: dict[str, str] = {}

    def run(self) -> None:
        """Returns once every job has finished or failed."""
        pending = self._pending(list(self._jobs))
        if self._settled:
            self._audience.note(f"{len(self._settled)} of {len(self._jobs)} jobs have finished already.")
        if not pending:
            return
        for name in pending:
            (self._folder / name / ERROR).unlink(missing_ok=True)
        self._companions = companions_of({name: self._jobs[name] for name in pending})
        pending = list(self._companions)
        self._launch = Launch.open(self._folder)
        try:
            with on_signals(self._stop), self._display():
                size = len(pending) if self._is_local else _ARRAY_SIZE
                for start in range(0, len(pending), size):
                    self._run_apart_from_crashes(pending[start : start + size])
            if not self._launch.is_open:
                raise Stopped
        finally:
            self._deadline.cancel()
            if not self._still_queued:
                self._launch.close()

    def _stop(self) -> None:
        self._launch.close()
        if not self._is_local:  # queued jobs may not start for hours; when they do, they end at once
            raise Stopped
        self._deadline.start()

    def _run_apart_from_crashes(self, names: list[str]) -> None:
        """A worker that dies takes its pool with it, so the jobs that were running get a pool each."""
        while names and self._launch.is_open:
            try:
                self._submit(names)
                return
            except BrokenExecutor:
                names = self._pending(names)
                suspects = [name for name in names if name in self._launch.steps()] or names[:1]
            for name in suspects:
                try:
                    self._submit([name])
                except BrokenExecutor:
                    self._fail(name, _KILLED)
            names = [name for name in names if name not in suspects]

    def _submit(self, names: Sequence[str]) -> None:
        if not self._launch.is_open:
            return
        config = copy.deepcopy(self._request.preset.master)
        with read_write(config.hydra):
            config.hydra.job.config_name = "job"
            config.hydra.overrides.hydra = []
            config.hydra.sweep.dir = str(self._folder.absolute()).replace("${", r"\${")
            if self._launcher_name == "JoblibLauncher":
                config.hydra.launcher.batch_size = "1"
        parent = os.getpid() if self._is_local else None
        tensorboard = self._request.jobs[0].tensorboard
        task = SweepTask(self._folder.absolute(), self._launch, tensorboard, parent, self._companions, named_path())
        context = HydraContext(self._request.preset.loader, Callbacks())
        try:
            launcher = Plugins.instance().instantiate_launcher(context, task, config)
            with deaf_workers() if self._launcher_name == "JoblibLauncher" else nullcontext():
                returns = launcher.launch(_Queue(names, self._launch), initial_job_idx=0)
        except BrokenExecutor:
            raise
        except RuntimeError as error:  # submitit's, for a cluster that refuses or loses a job
            self._outwait(names, error)
            return
        for name, returned in zip(names, returns, strict=False):
            if returned.return_value:
                self._fail(name, returned.return_value)

    def _outwait(self, names: Sequence[str], error: Exception) -> None:
        """submitit gives up at the first job that it loses, while the others run on: wait for those that have begun."""
        if self._launch.steps().keys().isdisjoint(names):
            raise UserError(f"the launcher failed: {' '.join(str(error).split())[:300]}")
        while begun := [name for name in self._pending(list(names)) if name in self._launch.steps()]:
            for name in begun:
                with suppress(UserError), store.holding(self._folder / name, _POLL_SECONDS):
                    if not is_finished(self._folder / name):
                        self._fail(name, error_of(self._folder / name) or _KILLED)
        self._still_queued |= bool(self._pending(list(names)))

    def _pending(self, names: list[str]) -> list[str]:
        return [name for name in names if name not in self.failures and not is_finished(self._folder / name)]

    def _fail(self, name: str, why: str) -> None:
        with self._lock:
            if name in self.failures or not self._launch.is_open:
                return
            self.failures[name] = why
            self._settled.add(name)
        self._audience.warn(f"Job {name} failed: {why}")
        if error_of(self._folder / name) is None:
            with suppress(UserError):
                store.write(self._folder / name / ERROR, why)

    def _progress(self) -> tuple[int, str]:
        """The steps done and a description. Failures are announced as they are found."""
        steps = self._launch.steps()
        for name in steps.keys() - self._settled:
            if is_finished(self._folder / name):
                self._settled.add(name)
            elif why := error_of(self._folder / name):
                self._fail(name, why)
        done = sum(job.steps if name in self._settled else steps.get(name, 0) for name, job in self._jobs.items())
        failed = f", {len(self.failures)} failed" if self.failures else ""
        return done, f"{len(self._settled) - len(self.failures)}/{len(self._jobs)} jobs{failed}"

    @contextmanager
    def _display(self) -> Iterator[None]:
        ended = threading.Event()
        with self._audience.progress(sum(job.steps for job in self._jobs.values())) as advance:

            def refresh() -> None:
                if self._launch.is_open:
                    advance(*self._progress())

            def follow() -> None:
                while not ended.wait(_POLL_SECONDS):
                    refresh()

            refresh()
            thread = threading.Thread(target=follow, daemon=True)
            thread.start()
            try:
                yield
            finally:
                ended.set()
                thread.join()
                refresh()
