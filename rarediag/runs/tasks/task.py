"""What a run needs of the thing that it learns on: an agent for it, and a way to measure that agent."""

import math
from abc import ABC, abstractmethod
from contextlib import AbstractContextManager, nullcontext
from typing import Any, NamedTuple

import numpy as np

from rarediag.agents import make_agent
from rarediag.agents.learner import Learner
from rarediag.agents.limits import require_small_network
from rarediag.agents.priors import value_range
from rarediag.agents.tabular.wasserstein import require_pac_settings
from rarediag.errors import UserError
from rarediag.evaluation.objective import Objective
from rarediag.runs.folder import Settings


class Measurement(NamedTuple):
    rewards: np.ndarray  # of some sampled episodes
    exact_mean: float = math.nan
    exact_variance: float = math.nan
    score: float = math.nan  # by the run's own objective; lower is better


class Task(ABC):
    """Building one refuses an algorithm that does not fit the environment."""

    def __init__(self, settings: Settings, q_range: tuple[float, float] | None) -> None:
        self.settings, self.algorithm = settings, settings.algorithm
        algo = settings.algo
        if self.algorithm.pathways_only and settings.kind != "pathways":
            raise UserError(
                f"{self.algorithm.name} needs a scenario of specialists, whose variance it can check exactly"
            )
        if self.algorithm.is_continuous and settings.kind != "gym":
            raise UserError(f"{self.algorithm.name} needs continuous actions, as in env=gym env.id=Pendulum-v1")
        if self.algorithm.learns_frontier and settings.kind == "benchmark":
            raise UserError(
                f"{self.algorithm.name} needs episodes that end, and {settings.env_label} only has a time limit"
            )
        if hasattr(algo, "q_min") or algo.get("optimistic"):
            value_range(q_range, algo.get("q_min", -math.inf), algo.q_max)
        if algo.get("pac_steps"):
            require_pac_settings(algo.for_agent())
        require_small_network(algo.get("net_arch", []))

    def new_agent(self) -> Learner:
        settings = self.settings
        hyperparameters = settings.algo.for_agent()
        aim: dict[str, Any] = {"alpha": settings.alpha, "cvar": settings.cvar}
        return make_agent(self.algorithm, self._env(), seed=settings.seed, **aim, **hyperparameters)

    def apart(self) -> AbstractContextManager[None]:
        """Make and train agents inside this, to leave a calling program its random generators and torch's threads."""
        if self.algorithm.is_tabular:  # which has a generator of its own, and needs no torch
            return nullcontext()
        from rarediag.agents.global_state import undisturbed

        return undisturbed()

    def aimed(self, agent: Learner, objective: Objective | None = None) -> Learner:
        """`agent`, which if it holds a whole frontier now acts for `objective`, by default the run's own."""
        if self.algorithm.learns_frontier:
            agent.policy.objective = objective or self.settings.objective
        return agent

    def samples(self, agent: Learner) -> bool:
        """Whether the policy is to be measured as it samples, not by its likeliest actions."""
        return self.settings.evaluation.stochastic and hasattr(agent.policy, "probabilities")

    def _vector_of(self, make: Any) -> Any:
        from rarediag.envs.replayable_vector import ReplayableVector

        return ReplayableVector(make, self._env_seeds())

    def _env_seeds(self) -> list[np.random.SeedSequence]:
        return np.random.SeedSequence(self.settings.seed, spawn_key=(0,)).spawn(self.settings.n_envs)

    def play(self, agent: Learner, episodes: int, rng: np.random.Generator, samples: bool) -> np.ndarray:
        """The total reward of each of some episodes. Scenarios have a better way to their outcomes."""
        raise NotImplementedError

    @abstractmethod
    def _env(self) -> Any: ...

    @abstractmethod
    def measure(self, agent: Learner, rng: np.random.Generator, hint: Any) -> tuple[Measurement, Any]:
        """A point of the curves, and plain data that, as the next call's `hint`, spares it work."""

    @abstractmethod
    def summary(self, agent: Learner, last: Measurement) -> dict[str, Any]:
        """The keys of summary.json that depend on the task."""

    @property
    def best_score(self) -> float:
        """The best possible `Measurement.score`, where that is known. It is for judging, and no agent sees it."""
        return math.nan

    def regret(self, score: float) -> float:
        return math.nan
