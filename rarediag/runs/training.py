"""One training run, from its bound folder to its summary. It can stop at any moment, and goes on from a checkpoint."""

import platform
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from rarediag.compiled import working_clock
from rarediag.errors import DamagedFile, Stopped
from rarediag.files import store
from rarediag.files.arrays import read_arrays, write_arrays
from rarediag.runs.board import Board
from rarediag.runs.curves import Curves
from rarediag.runs.folder import CHECKPOINT, CURVES, POLICY, PROGRESS, START, VERSIONS
from rarediag.runs.integrity import checksums
from rarediag.runs.tasks.task import Task

PACKAGES = ("rarediag", "torch", "stable-baselines3", "sb3-contrib", "gymnasium", "numpy", "numba", "hydra-core")
WATCH_SECONDS = 0.1
CHECKPOINT_SECONDS = 1.0
CHECKPOINT_SHARE = 0.01  # of the time, which spaces large checkpoints further apart

# Told the steps done so far; answers whether to go on.
Watcher = Callable[[int], bool]


class Training:
    """An agent and its curves. While it learns, the agent calls back to this as its `Monitor`.

    `tasks` are by their runs' folders. Any after the first are its companions: runs that differ only in an objective
    which has no part in learning. They share the agent.
    """

    def __init__(self, tasks: dict[Path, Task], watch: Watcher, tensorboard: bool = False) -> None:
        self.folder = folder = next(iter(tasks))
        self.tasks, self._watch = tasks, watch
        self.agent = self.tasks[folder].new_agent()
        self.curves = {run: Curves(task, self.agent) for run, task in self.tasks.items()}
        self.seconds = 0.0  # of learning alone
        self._earlier = self._start() if self.tasks[folder].settings.init else {}
        if (folder / CHECKPOINT).exists():
            self._restore()
        self._resumed_from_step = self.agent.num_timesteps
        self._boards = {run: Board(run, self.agent) for run in self.tasks if tensorboard}

    def learn(self) -> None:
        versions = {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
        for run in self.tasks:
            store.write_record(run / VERSIONS, versions)
        steps, curves = self.tasks[self.folder].settings.steps, self.curves[self.folder]
        self._clock_started = self._next_watch = working_clock()
        self._next_checkpoint = self._clock_started + CHECKPOINT_SECONDS
        with np.errstate(all="ignore"):  # measuring reports a divergence, once
            self.agent.learn_until(steps, self)
            with self._clock_stopped():
                while len(curves.rows) < len(curves.steps):
                    self._measure()
        for board in self._boards.values():
            board.close()
        self._watch(steps)

    def conclude(self, run: Path) -> dict[str, Any]:
        """Write the curves and the policy of one of the runs, and return its summary."""
        agent, task, curves = self.agent, self.tasks[run], self.curves[run]
        store.write_table(run / CURVES, curves.columns())
        write_arrays(run / POLICY, {"weights": agent.weights()})
        store.write_table(run / PROGRESS, curves.progress())
        summary = task.summary(task.aimed(agent), curves.latest)
        return summary | {
            "algo": task.settings.algo.name,
            "steps": agent.num_timesteps,
            **self._earlier,
            "updates": agent.updates,
            "train_seconds": self.seconds,
            "training_return": agent.training_return,
            "resumed_from_step": self._resumed_from_step,
            **({} if run == self.folder else {"trained_with": self.folder.name}),
            "reached": curves.reached(task.best_score),
            "files": checksums(run),
        }

    @property
    def due(self) -> float:
        return self.curves[self.folder].due

    def measure_before(self, step: int) -> None:
        if self.due < step:
            with self._clock_stopped():
                while self.due < step:
                    self._measure()

    def pause(self) -> None:
        if (now := working_clock()) < self._next_watch:
            return
        with self._clock_stopped():
            go_on = self._watch(self.agent.num_timesteps)
            if now >= self._next_checkpoint or not go_on:
                write_arrays(self.folder / CHECKPOINT, self._snapshot())
                self._next_checkpoint = now + max(CHECKPOINT_SECONDS, (working_clock() - now) / CHECKPOINT_SHARE)
        self._next_watch = now + WATCH_SECONDS
        if not go_on:
            raise Stopped

    @contextmanager
    def _clock_stopped(self) -> Iterator[None]:
        self.seconds += working_clock() - self._clock_started
        yield
        self._clock_started = working_clock()

    def _measure(self) -> None:
        for run, curves in self.curves.items():
            measures = curves.measure(self.seconds)
            if board := self._boards.get(run):
                regret = self.tasks[run].regret(curves.latest.score)
                board.log(curves.steps[len(curves.rows) - 1], measures | {"regret": regret})

    def _start(self) -> dict[str, int]:
        """Take the weights of the run that init= names."""
        start = read_arrays(self.folder / START)
        self.agent.load_weights(start["weights"])
        return {"earlier_steps": start["steps"]}

    def _snapshot(self) -> dict[str, Any]:
        companions = {run.name: curves.snapshot() for run, curves in self.curves.items() if run != self.folder}
        own = self.curves[self.folder].snapshot()
        return {"agent": self.agent.snapshot(), "curves": own, "companions": companions, "seconds": self.seconds}

    def _restore(self) -> None:
        try:
            state = read_arrays(self.folder / CHECKPOINT)
        except DamagedFile as error:
            raise DamagedFile(error.path, "delete it to start the run again, with the same results") from None
        stored = state.get("companions", {}) | {self.folder.name: state["curves"]}
        if any(run.name not in stored for run in self.curves):  # a new companion's curves must start at the start
            return
        self.agent.restore(state["agent"])
        for run, curves in self.curves.items():
            curves.restore(stored[run.name])
        self.seconds = state["seconds"]
