"""One training run, from its bound folder to its summary. It can stop at any moment, and goes on from a checkpoint."""

import platform
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from rarediag.errors import DamagedFile, Stopped
from rarediag.files import store
from rarediag.files.arrays import read_arrays, write_arrays
from rarediag.runs.curves import Curves
from rarediag.runs.folder import CHECKPOINT, CURVES, POLICY, VERSIONS
from rarediag.runs.integrity import checksums
from rarediag.runs.tasks import stored_task

PACKAGES = ("rarediag", "torch", "stable-baselines3", "sb3-contrib", "gymnasium", "numpy", "numba", "hydra-core")
WATCH_SECONDS = 0.1
CHECKPOINT_SECONDS = 1.0
CHECKPOINT_SHARE = 0.03  # of the time, which spaces large checkpoints further apart

# Told the steps done so far; answers whether to go on.
Watcher = Callable[[int], bool]


class Training:
    """An agent and its curves. While it learns, the agent calls back to this as its `Monitor`."""

    def __init__(self, folder: Path, watch: Watcher, tensorboard: bool = False) -> None:
        self.folder, self._watch = folder, watch
        self.task = stored_task(folder)
        self.agent = self.task.new_agent()
        self.curves = Curves(self.task, self.agent)
        self.seconds = 0.0  # of learning alone
        if (folder / CHECKPOINT).exists():
            self._restore()
        self._board = _tensorboard(folder, self.agent) if tensorboard else None

    def run(self) -> dict[str, Any]:
        """Learn, write the curves and the policy, and return the summary."""
        versions = {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
        store.write_record(self.folder / VERSIONS, versions)
        agent, settings, resumed_from_step = self.agent, self.task.settings, self.agent.num_timesteps
        self._clock_started = self._next_watch = time.perf_counter()
        self._next_checkpoint = self._clock_started + CHECKPOINT_SECONDS
        with np.errstate(all="ignore"):  # measuring reports a divergence, once
            agent.learn_until(settings.steps, self)
            with self._clock_stopped():
                while len(self.curves.rows) < len(self.curves.steps):
                    self._measure()
        if self._board:
            self._board.close()
        self._watch(settings.steps)
        store.write_table(self.folder / CURVES, self.curves.columns())
        write_arrays(self.folder / POLICY, {"weights": agent.weights()})
        summary, best_score = self.task.summary(agent, self.curves.latest)
        return summary | {
            "algo": settings.algo.name,
            "steps": agent.num_timesteps,
            "updates": agent.updates,
            "train_seconds": self.seconds,
            "training_return": agent.training_return,
            "resumed_from_step": resumed_from_step,
            "reached": self.curves.reached(best_score),
            "files": checksums(self.folder),
        }

    @property
    def due(self) -> float:
        return self.curves.due

    def measure_before(self, step: int) -> None:
        if self.due < step:
            with self._clock_stopped():
                while self.due < step:
                    self._measure()

    def pause(self) -> None:
        if (now := time.perf_counter()) < self._next_watch:
            return
        with self._clock_stopped():
            go_on = self._watch(self.agent.num_timesteps)
            if now >= self._next_checkpoint or not go_on:
                state = {"agent": self.agent.snapshot(), "curves": self.curves.snapshot(), "seconds": self.seconds}
                write_arrays(self.folder / CHECKPOINT, state)
                self._next_checkpoint = now + max(CHECKPOINT_SECONDS, (time.perf_counter() - now) / CHECKPOINT_SHARE)
        self._next_watch = now + WATCH_SECONDS
        if not go_on:
            raise Stopped

    @contextmanager
    def _clock_stopped(self) -> Iterator[None]:
        self.seconds += time.perf_counter() - self._clock_started
        yield
        self._clock_started = time.perf_counter()

    def _measure(self) -> None:
        measures = self.curves.measure(self.seconds)
        if self._board:
            for name, value in measures.items():
                self._board.record(f"eval/{name}", value)
            self._board.dump(self.curves.steps[len(self.curves.rows) - 1])

    def _restore(self) -> None:
        try:
            state = read_arrays(self.folder / CHECKPOINT)
        except DamagedFile as error:
            raise DamagedFile(error.path, "delete it to start the run again, with the same results") from None
        self.agent.restore(state["agent"])
        self.curves.restore(state["curves"])
        self.seconds = state["seconds"]


def _tensorboard(folder: Path, agent: Any) -> Any:
    """An SB3 logger, to which an SB3 agent adds its own figures."""
    from stable_baselines3.common.logger import configure

    logger = configure(str(folder / "tensorboard"), ["tensorboard"])
    if hasattr(agent, "set_logger"):
        agent.set_logger(logger)
    return logger
