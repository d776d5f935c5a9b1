"""The processes that run `tune`'s trials. Each imports torch once, and none outlives the command."""

import os
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from joblib.externals.loky import ProcessPoolExecutor

from rarediag import plugins
from rarediag.api.jobs.signals import deaf_workers, tie_to
from rarediag.files import store
from rarediag.model import Scenario
from rarediag.runs.folder import Settings
from rarediag.tuning.trials import Attempt, Trial, run_trial

_KILLED = "its process was killed twice, perhaps for lack of memory"


class InProcess:
    """One worker, which is this process."""

    count = 1

    def __init__(self, base: Settings, scenario: Scenario | None) -> None:
        self._run = partial(run_trial, base, scenario)
        self._waiting: list[tuple[Any, Attempt]] = []

    @property
    def busy(self) -> int:
        return len(self._waiting)

    def start(self, key: Any, attempt: Attempt) -> None:
        self._waiting.append((key, attempt))

    def next_ended(self) -> tuple[Any, Trial]:
        key, attempt = self._waiting.pop()
        return key, self._run(attempt)

    def close(self) -> None:
        pass


class _Job(NamedTuple):
    key: Any
    attempt: Attempt
    pool: ProcessPoolExecutor
    is_retry: bool


class Processes:
    """Each worker is a pool of its own, so that one that dies takes no other trial with it."""

    def __init__(self, base: Settings, scenario: Scenario | None, count: int) -> None:
        self.count = count
        self._subject = base.record(), scenario, plugins.named_path()
        self._pools: list[ProcessPoolExecutor] = []
        self._jobs: dict[Future[Trial], _Job] = {}

    @property
    def busy(self) -> int:
        return len(self._jobs)

    def start(self, key: Any, attempt: Attempt, is_retry: bool = False) -> None:
        taken = [job.pool for job in self._jobs.values()]
        pool = next((pool for pool in self._pools if pool not in taken), None) or self._new_pool()
        try:
            self._jobs[pool.submit(_run, attempt)] = _Job(key, attempt, pool, is_retry)
        except BrokenExecutor:  # it died while it was idle
            self._discard(pool)
            self.start(key, attempt, is_retry)

    def next_ended(self) -> tuple[Any, Trial]:
        while True:
            future = wait(self._jobs, return_when=FIRST_COMPLETED).done.pop()
            job = self._jobs.pop(future)
            try:
                return job.key, future.result()
            except BrokenExecutor:
                self._discard(job.pool)
            if job.is_retry:
                return job.key, job.attempt.failed(_KILLED)
            self.start(job.key, job.attempt, is_retry=True)

    def close(self) -> None:
        """At once: a worker holds nothing that is worth waiting for."""
        for pool in list(self._pools):
            self._discard(pool)

    def _new_pool(self) -> ProcessPoolExecutor:
        pool = ProcessPoolExecutor(1, initializer=_set_up, initargs=(os.getpid(), *self._subject), env=_ONE_THREAD)
        self._pools.append(pool)
        with deaf_workers():
            pool.submit(int)  # starts the process
        return pool

    def _discard(self, pool: ProcessPoolExecutor) -> None:
        self._pools.remove(pool)
        pool.shutdown(kill_workers=True)


_ONE_THREAD = {"OMP_NUM_THREADS": "1"}
_worker: dict[str, Any] = {}  # in a worker, what all its trials share


def _set_up(parent: int, record: dict[str, Any], scenario: Scenario | None, config_dir: Path | None) -> None:
    """The settings come as their record, since the class of an algorithm's hyperparameters cannot be pickled."""
    tie_to(parent)
    _worker.update(base=Settings.stored(record, Path(store.CONFIG)), scenario=scenario, config_dir=config_dir)


def _run(attempt: Attempt) -> Trial:
    with plugins.using(_worker["config_dir"]):
        return run_trial(_worker["base"], _worker["scenario"], attempt)
