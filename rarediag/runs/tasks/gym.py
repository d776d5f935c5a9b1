"""Learning on any Gymnasium environment."""

from functools import cached_property
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rarediag.agents.learner import Learner
from rarediag.agents.tabular.numbering import Numbering
from rarediag.envs.replayable import Replayable
from rarediag.errors import UserError
from rarediag.evaluation.objective import Objective
from rarediag.runs.episodes import actor_of, random_actor, total_rewards
from rarediag.runs.folder import Settings
from rarediag.runs.tasks.task import Measurement, Task

SIDE_BY_SIDE = 64  # episodes, when many are played
RANDOM_EPISODES = 100


class GymTask(Task):
    """Nothing exact is known here."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, None)
        self.example = self._make()
        self._envs = [self.example]
        self._require_fitting_actions(self.example.action_space)
        if self.algorithm.is_tabular:
            Numbering(self.example.observation_space, self.example.action_space)  # refuses what no table holds

    def _require_fitting_actions(self, space: spaces.Space) -> None:
        has, name = f"{self.settings.env_label} has actions {space}", self.algorithm.name
        if self.algorithm.is_continuous:
            if not (isinstance(space, spaces.Box) and space.is_bounded()):
                raise UserError(f"{has}, and {name} needs continuous ones within bounds")
        elif not isinstance(space, spaces.Discrete) or space.start:
            advice = "; algo=tqc_var takes continuous ones" if isinstance(space, spaces.Box) else ""
            raise UserError(f"{has}, and {name} needs discrete ones from 0{advice}")

    def require_spaces_of(self, other: "GymTask") -> None:
        """So that an agent that learned there can act here. A box's bounds may differ, but not its shape."""
        ours, theirs = self.example.observation_space, other.example.observation_space
        sees_alike = ours.shape == theirs.shape if isinstance(ours, spaces.Box) else ours == theirs
        if not sees_alike or self.example.action_space != other.example.action_space:
            raise UserError("those env.kwargs or env.wrappers give other observations or actions than the agent knows")

    def _make(self) -> gymnasium.Env:
        return self.settings.recipe.make(flatten=not self.algorithm.is_tabular)

    def _env(self) -> Any:
        if self.algorithm.learns_frontier:
            return self._make
        if self.algorithm.is_tabular:
            return Replayable(self._make(), self._env_seeds()[0])
        return self._vector_of(self._make)

    def _test_envs(self, count: int) -> list[gymnasium.Env]:
        self._envs += [self._make() for _ in range(count - len(self._envs))]
        return self._envs[:count]

    def play(self, agent: Learner, episodes: int, rng: np.random.Generator, samples: bool) -> np.ndarray:
        """The total reward of each episode."""
        actor = actor_of(agent, self.example.action_space, rng if samples else None)
        side_by_side = min(episodes, max(SIDE_BY_SIDE, self.settings.evaluation.patients))
        return total_rewards(self._test_envs(side_by_side), actor, episodes, rng)

    def measure(self, agent: Learner, rng: np.random.Generator, hint: Any) -> tuple[Measurement, Any]:
        return Measurement(self.play(agent, self.settings.evaluation.patients, rng, self.samples(agent))), None

    def summary(self, agent: Learner, last: Measurement) -> dict[str, Any]:
        sampled = {"mean": last.rewards.mean(), "variance": last.rewards.var(ddof=1), "episodes": len(last.rewards)}
        gave_up = self.gave_up(last.rewards, self.settings.objective, agent.training_return)
        return {"reward": sampled, "regret": None, "gave_up": gave_up}

    def gave_up(self, rewards: np.ndarray, objective: Objective, training_return: float | None) -> bool:
        """Whether a policy that shuns risk has settled for a sure failure.

        Nine in ten of its episodes are then no better than the worst tenth of random play, though training saw better.
        """
        usual = np.quantile(rewards, 0.9)
        if objective.is_mean and self.settings.algo.get("risk", "mean") == "mean":
            return False
        return training_return is not None and bool(usual < training_return and usual <= self._failure)

    @cached_property
    def _failure(self) -> float:
        rng = np.random.default_rng(self.settings.seed)
        actor = random_actor(self.example.action_space, rng)
        return float(np.quantile(total_rewards(self._envs, actor, RANDOM_EPISODES, rng), 0.1))
