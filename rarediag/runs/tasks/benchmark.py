"""Learning on an exploration benchmark."""

from functools import cached_property
from typing import Any

import numpy as np

from rarediag.agents.learner import Learner
from rarediag.agents.limits import finite_scores
from rarediag.envs.tables import TableEnv
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.model.mdp import sample_scores
from rarediag.planning.dynamic_programming import policy_iteration, score_moments
from rarediag.runs.folder import Settings
from rarediag.runs.tasks.task import Measurement, Task


class BenchmarkTask(Task):
    """An episode's score is the undiscounted sum of its rewards. The optimum is the policy that is best at γ = 0.99."""

    def __init__(self, settings: Settings) -> None:
        self.mdp = BENCHMARKS[settings.env.name]()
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
        rewards = sample_scores(self.mdp, chances.cumsum(axis=1), self.settings.evaluation.patients, rng)
        return Measurement(rewards, *self._exact(chances), score), None

    def play(self, agent: Learner, episodes: int, rng: np.random.Generator, samples: bool) -> np.ndarray:
        states = np.arange(len(self.mdp.legal))
        best = agent.policy.scores(states).argmax(axis=1)
        chances = agent.policy.probabilities(states) if samples else self._certain(best)
        return sample_scores(self.mdp, chances.cumsum(axis=1), episodes, rng)

    def summary(self, agent: Learner, last: Measurement) -> dict[str, Any]:
        actions = agent.policy.scores(np.arange(len(self.mdp.legal))).argmax(axis=1)
        policies = {
            "reward": self._certain(actions),
            "optimal_reward": self._best_policy,
            "random_reward": self.mdp.legal / self.mdp.legal.shape[1],
        }
        summary: dict[str, Any] = {
            name: dict(zip(("mean", "variance"), self._exact(policy), strict=True)) for name, policy in policies.items()
        }
        return summary | {"actions": actions.tolist(), "regret": self.regret(-summary["reward"]["mean"])}

    @property
    def best_score(self) -> float:
        return -self._exact(self._best_policy)[0]

    def regret(self, score: float) -> float:
        return round(1 - score / self.best_score, 12)

    @cached_property
    def _best_policy(self) -> np.ndarray:
        return self._certain(policy_iteration(self.mdp)[0])

    def _certain(self, actions: np.ndarray) -> np.ndarray:
        return np.eye(self.mdp.legal.shape[1])[actions]

    def _exact(self, chances: np.ndarray) -> tuple[float, float]:
        if (key := chances.tobytes()) not in self._moments:
            self._moments[key] = score_moments(self.mdp, chances)
        return self._moments[key]
