"""Learning on any Gymnasium environment with discrete actions."""

import math
from functools import cached_property
from typing import Any

import gymnasium
import numpy as np

from rarediag.agents.learner import Learner
from rarediag.algorithms import describe_algorithm
from rarediag.envs.replayable import Replayable, make_gym
from rarediag.errors import UserError
from rarediag.runs.folder import Settings
from rarediag.runs.policy import finite_scores
from rarediag.runs.tasks.task import Measurement, Task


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
