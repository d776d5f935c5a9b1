"""What a run learns on: a scenario, an exploration benchmark or a Gymnasium environment, and how each is measured."""

import math
from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from rarediag.agents import make_agent
from rarediag.agents.learner import Learner
from rarediag.agents.priors import value_range
from rarediag.algorithms import describe_algorithm
from rarediag.envs.replayable import Replayable, make_gym
from rarediag.envs.spaces import SeenSet
from rarediag.envs.tables import TableEnv, require_exportable
from rarediag.errors import UserError
from rarediag.exact.assessment import Yardstick
from rarediag.exact.distribution import DEFAULT_TAIL, Distribution
from rarediag.exact.dynamic_programming import policy_iteration, score_moments
from rarediag.exact.outcomes import fits_exactly, order_outcomes, stochastic_outcomes
from rarediag.model import Scenario, load_scenario
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.model.mdp import sample_scores
from rarediag.model.patients import sample_order, sample_pathways
from rarediag.runs.folder import Settings
from rarediag.runs.policy import Policy, finite_scores


class Measurement(NamedTuple):
    rewards: np.ndarray  # of some sampled episodes
    exact_mean: float = math.nan
    exact_variance: float = math.nan
    score: float = math.nan  # by the run's own objective; lower is better


class Task(ABC):
    """Building one refuses an algorithm that does not fit the environment."""

    def __init__(self, settings: Settings, q_range: tuple[float, float] | None) -> None:
        self.settings, self.algorithm = settings, describe_algorithm(settings.algo["name"])
        algo = settings.algo
        if self.algorithm.pathways_only and settings.kind != "pathways":
            raise UserError(
                f"{self.algorithm.name} needs a scenario of specialists, whose variance it can check exactly"
            )
        if "q_min" in algo or algo.get("optimistic"):
            value_range(q_range, algo.get("q_min", -math.inf), algo["q_max"])

    def new_agent(self) -> Learner:
        settings = self.settings
        known = self.algorithm.settings  # a stored run may hold nothing else
        hyperparameters = {key: value for key, value in settings.algo.items() if key in known}
        return make_agent(self.algorithm.name, self._env(), alpha=settings.alpha, seed=settings.seed, **hyperparameters)

    def samples(self, agent: Learner) -> bool:
        """Whether the policy is to be measured as it samples, not by its likeliest actions."""
        return self.settings.evaluation["stochastic"] and hasattr(agent.policy, "probabilities")

    def _vector_of(self, make: Any) -> Any:
        from rarediag.envs.replayable_vector import ReplayableVector

        return ReplayableVector(make, self._env_seeds())

    def _env_seeds(self) -> list[np.random.SeedSequence]:
        return np.random.SeedSequence(self.settings.seed, spawn_key=(0,)).spawn(self.settings.n_envs)

    @abstractmethod
    def _env(self) -> Any: ...

    @abstractmethod
    def measure(self, agent: Learner, rng: np.random.Generator, hint: Any) -> tuple[Measurement, Any]:
        """A point of the curves, and plain data that, as the next call's `hint`, spares it work."""

    @abstractmethod
    def summary(self, agent: Learner, last: Measurement) -> tuple[dict[str, Any], float]:
        """The keys of summary.json that depend on the task, and the best possible `Measurement.score`."""


class PathwayTask(Task):
    def __init__(self, settings: Settings, scenario: Scenario) -> None:
        super().__init__(settings, SeenSet.of(scenario).q_range)
        self.scenario, self._objective = scenario, settings.objective
        self._known: tuple[list[int], Distribution] | None = None
        if self.algorithm.is_tabular:
            require_exportable(scenario)

    def _env(self) -> Any:
        if self.algorithm.is_tabular:
            return self.scenario
        from rarediag.envs.batched import BatchedPathways

        return BatchedPathways(self.scenario, self.settings.n_envs)

    def measure(self, agent: Learner, rng: np.random.Generator, hint: Any) -> tuple[Measurement, Any]:
        scenario, policy = self.scenario.merged[0], Policy(agent, self.scenario.specialists)
        order = policy.revised(hint) if hint else policy.order()
        if self._known is None or self._known[0] != order:
            self._known = order, order_outcomes(scenario, order).cost
        cost, patients = self._known[1], self.settings.evaluation["patients"]
        score = self._objective.score(cost) if self._objective.allows(cost) else math.inf
        if not self.samples(agent):
            return Measurement(-sample_order(scenario, order, patients, rng), -cost.mean, cost.variance, score), order
        rewards = -sample_pathways(scenario, policy.referrals, patients, rng).cost
        if not fits_exactly(scenario):
            return Measurement(rewards, score=score), order
        cost = stochastic_outcomes(scenario, policy.referrals).cost
        return Measurement(rewards, -cost.mean, cost.variance, score), order

    def summary(self, agent: Learner, last: Measurement) -> tuple[dict[str, Any], float]:
        yardstick, policy = Yardstick(self.scenario), Policy(agent, self.scenario.specialists)
        summary = yardstick.summary(order := policy.order(), self._objective, DEFAULT_TAIL)
        if self.samples(agent):
            outcomes = stochastic_outcomes(self.scenario, policy.referrals)
            summary["sampling"] = yardstick.baseline(outcomes, self._objective, DEFAULT_TAIL)
        if (learned := policy.learned_costs(0)) is not None:
            start = learned[order[0]]
            summary["learned"] = {"mean": start.mean(), "variance": start.var() if len(start) > 1 else None}
        return summary, summary["optimum"]["score"]


class BenchmarkTask(Task):
    """An episode's score is the undiscounted sum of its rewards. The optimum is the policy that is best at γ = 0.99."""

    def __init__(self, settings: Settings) -> None:
        self.mdp = BENCHMARKS[settings.env["name"]]()
        super().__init__(settings, self.mdp.q_range)
        self._moments: dict[bytes, tuple[float, float]] = {}

    def _env(self) -> Any:
        return self.mdp if self.algorithm.is_tabular else self._vector_of(lambda: TableEnv(self.mdp))

    def measure(self, agent: Learner, rng: np.random.Generator, hint: Any) -> tuple[Measurement, Any]:
        states = np.arange(len(self.mdp.legal))
        chances = self._certain(finite_scores(agent.policy.scores(states)).argmax(axis=1))
        score = -self._exact(chances)[0]
        if self.samples(agent):
            chances = agent.policy.probabilities(states)
        rewards = sample_scores(self.mdp, chances.cumsum(axis=1), self.settings.evaluation["patients"], rng)
        return Measurement(rewards, *self._exact(chances), score), None

    def summary(self, agent: Learner, last: Measurement) -> tuple[dict[str, Any], float]:
        actions = agent.policy.scores(np.arange(len(self.mdp.legal))).argmax(axis=1)
        policies = {
            "reward": self._certain(actions),
            "optimal_reward": self._certain(policy_iteration(self.mdp)[0]),
            "random_reward": self.mdp.legal / self.mdp.legal.shape[1],
        }
        summary: dict[str, Any] = {
            name: dict(zip(("mean", "variance"), self._exact(policy), strict=True)) for name, policy in policies.items()
        }
        best = summary["optimal_reward"]["mean"]
        return summary | {"actions": actions.tolist(), "regret": round(1 - summary["reward"]["mean"] / best, 12)}, -best

    def _certain(self, actions: np.ndarray) -> np.ndarray:
        return np.eye(self.mdp.legal.shape[1])[actions]

    def _exact(self, chances: np.ndarray) -> tuple[float, float]:
        if (key := chances.tobytes()) not in self._moments:
            self._moments[key] = score_moments(self.mdp, chances)
        return self._moments[key]


class GymTask(Task):
    """Nothing exact is known here."""

    def __init__(self, settings: Settings) -> None:
        space = make_gym(settings.env["id"]).observation_space
        if describe_algorithm(settings.algo["name"]).is_tabular and not isinstance(space, gymnasium.spaces.Discrete):
            raise UserError(
                f"{settings.algo['name']} keeps a table, and the states of {settings.env['id']} are not countable"
            )
        super().__init__(settings, None)

    def _make(self) -> gymnasium.Env:
        return make_gym(self.settings.env["id"])

    def _env(self) -> Any:
        return (
            Replayable(self._make(), self._env_seeds()[0]) if self.algorithm.is_tabular else self._vector_of(self._make)
        )

    @cached_property
    def _test_envs(self) -> list[gymnasium.Env]:
        return [self._make() for _ in range(self.settings.evaluation["patients"])]

    def measure(self, agent: Learner, rng: np.random.Generator, hint: Any) -> tuple[Measurement, Any]:
        running = {i: env.reset(seed=int(rng.integers(2**63)))[0] for i, env in enumerate(self._test_envs)}
        rewards = np.zeros(len(running))
        while running:
            scores = finite_scores(agent.policy.scores(np.array(list(running.values()))))
            actions = (scores + rng.gumbel(size=scores.shape) if self.samples(agent) else scores).argmax(axis=1)
            for i, action in zip(list(running), actions.tolist(), strict=True):
                running[i], reward, terminated, truncated, _ = self._test_envs[i].step(action)
                rewards[i] += float(reward)
                if terminated or truncated:
                    del running[i]
        return Measurement(rewards), None

    def summary(self, agent: Learner, last: Measurement) -> tuple[dict[str, Any], float]:
        sampled = {"mean": last.rewards.mean(), "variance": last.rewards.var(ddof=1), "episodes": len(last.rewards)}
        return {"reward": sampled, "regret": None}, math.nan


def make_task(settings: Settings, scenario: Scenario | None) -> Task:
    if scenario:
        return PathwayTask(settings, scenario)
    return GymTask(settings) if settings.kind == "gym" else BenchmarkTask(settings)


def stored_task(folder: Path) -> Task:
    settings = Settings.read(folder)
    return make_task(settings, load_scenario(folder) if settings.kind == "pathways" else None)
