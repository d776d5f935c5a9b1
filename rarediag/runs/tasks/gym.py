"""Learning on any Gymnasium environment with discrete actions."""

import math
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from rarediag.agents.learner import Learner
from rarediag.agents.limits import finite_scores
from rarediag.agents.tabular.numbering import Numbering
from rarediag.envs.masks import stacked, told_mask
from rarediag.envs.replayable import Replayable, make_gym
from rarediag.runs.folder import Settings
from rarediag.runs.tasks.task import Measurement, Task


class GymTask(Task):
    """Nothing exact is known here."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, None)
        env: Any = self._make()
        self._n_actions = int(env.action_space.n)
        if self.algorithm.is_tabular:
            Numbering(env.observation_space, env.action_space)  # refuses what no table holds

    def _make(self) -> gymnasium.Env:
        return make_gym(self.settings.env_label, flatten=not self.algorithm.is_tabular)

    def _env(self) -> Any:
        return (
            Replayable(self._make(), self._env_seeds()[0]) if self.algorithm.is_tabular else self._vector_of(self._make)
        )

    @cached_property
    def _test_envs(self) -> list[gymnasium.Env]:
        return [self._make() for _ in range(self.settings.evaluation.patients)]

    def measure(self, agent: Learner, rng: np.random.Generator, hint: Any) -> tuple[Measurement, Any]:
        envs = self._test_envs
        running = {i: env.reset(seed=int(rng.integers(2**63))) for i, env in enumerate(envs)}
        rewards = np.zeros(len(running))
        while running:
            observations = np.array([observation for observation, _ in running.values()])
            masks = stacked([told_mask(envs[i], info) for i, (_, info) in running.items()], self._n_actions)
            scores = finite_scores(agent.policy.scores(observations, masks))
            actions = (scores + rng.gumbel(size=scores.shape) if self.samples(agent) else scores).argmax(axis=1)
            for i, action in zip(list(running), actions.tolist(), strict=True):
                observation, reward, terminated, truncated, info = envs[i].step(action)
                running[i] = observation, info
                rewards[i] += float(reward)
                if terminated or truncated:
                    del running[i]
        return Measurement(rewards), None

    def summary(self, agent: Learner, last: Measurement) -> tuple[dict[str, Any], float]:
        sampled = {"mean": last.rewards.mean(), "variance": last.rewards.var(ddof=1), "episodes": len(last.rewards)}
        return {"reward": sampled, "regret": None}, math.nan
