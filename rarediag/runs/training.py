"""One training run, from its bound folder to its summary. It can stop at any moment, and goes on from a checkpoint."""

import platform
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure

from rarediag import store
from rarediag.agents import make_agent
from rarediag.array_file import DamagedFile, read_arrays, write_arrays
from rarediag.envs.batched import BatchedPathways
from rarediag.errors import Stopped, UserError
from rarediag.exact.assessment import Yardstick
from rarediag.exact.objective import Objective
from rarediag.exact.outcomes import stochastic_outcomes
from rarediag.model import load_scenario
from rarediag.runs.curves import Curves
from rarediag.runs.folder import CHECKPOINT, CURVES, VERSIONS, Settings
from rarediag.runs.policy import Policy, save_policy

PACKAGES = ("rarediag", "torch", "stable-baselines3", "sb3-contrib", "gymnasium", "numpy", "numba", "hydra-core")
WATCH_SECONDS = 0.1
CHECKPOINT_SECONDS = 1.0
CHECKPOINT_SHARE = 0.03  # of the time, which spaces large checkpoints further apart

# Told the steps done so far; answers whether to go on.
Watcher = Callable[[int], bool]


class Training(BaseCallback):
    """The agent, its environment and its curves, with the hooks that SB3 calls while it learns."""

    def __init__(self, folder: Path, watch: Watcher, tensorboard: bool = False) -> None:
        super().__init__()
        torch.set_num_threads(1)  # faster for networks this small, and the same sums on any number of cores
        torch.set_flush_denormal(True)  # Adam's averages for unused weights would decay into slow subnormal numbers
        self.folder, self._watch = folder, watch
        self.settings = settings = Settings.read(folder)
        self.scenario = load_scenario(folder)
        self.env = BatchedPathways(self.scenario, settings.n_envs)
        try:
            self.agent = make_agent(
                settings.algo["name"], self.env, alpha=settings.alpha, seed=settings.seed, **settings.hyperparameters
            )
        except AssertionError as error:  # how SB3 refuses a combination of settings
            raise UserError(f"algo: {error}") from None
        self.policy = Policy(self.agent, self.scenario.specialists)
        self.curves = Curves(self.scenario, self.policy, settings)
        self.seconds = 0.0  # of learning alone
        if (folder / CHECKPOINT).exists():
            self._restore()
        self.resumed_from_step = self.agent.num_timesteps
        if tensorboard:
            self.agent.set_logger(configure(str(folder / "tensorboard"), ["tensorboard"]))

    def run(self) -> dict[str, Any]:
        """Learn, write the curves and the policy, and return the summary."""
        versions = {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
        store.write_record(self.folder / VERSIONS, versions)
        self._resumed_at = self._next_watch = time.perf_counter()
        self._next_checkpoint = self._resumed_at + CHECKPOINT_SECONDS
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # `Policy` reports a divergence
            steps_left = self.settings.steps - self.agent.num_timesteps
            self.agent.learn(steps_left, self, log_interval=None, reset_num_timesteps=False)  # type: ignore[arg-type]
            with self._clock_stopped():
                while len(self.curves.rows) < len(self.curves.steps):
                    self._measure()
        self.agent.logger.close()
        self._watch(self.settings.steps)
        store.write_table(self.folder / CURVES, self.curves.columns())
        save_policy(self.folder, self.policy)
        return self._summary()

    def _on_step(self) -> bool:
        if self.curves.due < self.num_timesteps:  # strictly, so that a point has every update due by its step
            with self._clock_stopped():
                while self.curves.due < self.num_timesteps:
                    self._measure()
        return True

    def _on_rollout_start(self) -> None:
        """Only here is every transition stored and every update made."""
        if (now := time.perf_counter()) < self._next_watch:
            return
        with self._clock_stopped():
            go_on = self._watch(self.agent.num_timesteps)
            if now >= self._next_checkpoint or not go_on:
                self._checkpoint()
                took = time.perf_counter() - now
                self._next_checkpoint = now + max(CHECKPOINT_SECONDS, took / CHECKPOINT_SHARE)
        self._next_watch = now + WATCH_SECONDS
        if not go_on:
            raise Stopped

    @contextmanager
    def _clock_stopped(self) -> Iterator[None]:
        self.seconds += time.perf_counter() - self._resumed_at
        yield
        self._resumed_at = time.perf_counter()

    def _measure(self) -> None:
        for name, value in self.curves.measure(self.seconds).items():
            self.agent.logger.record(f"eval/{name}", value)
        self.agent.logger.dump(self.curves.steps[len(self.curves.rows) - 1])

    def _parts(self) -> dict[str, Any]:
        return {"agent": self.agent, "env": self.env, "curves": self.curves}

    def _checkpoint(self) -> None:
        state = {name: part.snapshot() for name, part in self._parts().items()}
        write_arrays(self.folder / CHECKPOINT, state | {"seconds": self.seconds})

    def _restore(self) -> None:
        try:
            state = read_arrays(self.folder / CHECKPOINT)
        except DamagedFile as error:
            raise UserError(f"{error}; delete it, and the run starts again and gives the same results") from None
        for name, part in self._parts().items():
            part.restore(state[name])
        self.seconds = state["seconds"]

    def _summary(self) -> dict[str, Any]:
        yardstick, objective = Yardstick(self.scenario), Objective(self.settings.alpha)
        summary = yardstick.summary(self.curves.order, objective) | {
            "algo": self.settings.algo["name"],
            "steps": self.agent.num_timesteps,
            "updates": self.agent.updates,
            "train_seconds": self.seconds,
            "training_return": -self.env.total_cost / self.env.episodes if self.env.episodes else None,
            "resumed_from_step": self.resumed_from_step,
            "reached": self.curves.reached(objective.alpha, yardstick.optimum(objective).score),
        }
        if self.settings.evaluation["stochastic"] and self.policy.is_stochastic:
            summary["sampling"] = yardstick.baseline(
                stochastic_outcomes(self.scenario, self.policy.referrals), objective
            )
        if (learned := self.policy.learned_costs(0)) is not None:
            start = learned[self.curves.order[0]]
            summary["learned"] = {"mean": start.mean(), "variance": start.var() if len(start) > 1 else None}
        return summary
