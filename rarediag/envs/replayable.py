"""Any Gymnasium environment, made resumable without pickling: its state is a seed and the actions since."""

import warnings
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rarediag.errors import UserError, one_line

DEFAULT_TIME_LIMIT = 1000


def make_gym(env_id: str, flatten: bool = True) -> gymnasium.Env:
    """With discrete actions from 0, a time limit, and, to `flatten`, observations that are an index or a vector."""
    try:
        with warnings.catch_warnings(action="ignore"):
            env = gymnasium.make(env_id, disable_env_checker=True)
    except (gymnasium.error.Error, ImportError) as error:
        raise UserError(f"env.id: {one_line(error).partition(': ')[2]}") from None
    if not isinstance(env.action_space, spaces.Discrete) or env.action_space.start:
        raise UserError(f"{env_id} has actions {env.action_space}, and these algorithms need discrete ones from 0")
    if not (env.spec and env.spec.max_episode_steps):
        env = gymnasium.wrappers.TimeLimit(env, DEFAULT_TIME_LIMIT)
    is_index = isinstance(env.observation_space, spaces.Discrete) and not env.observation_space.start
    return gymnasium.wrappers.FlattenObservation(env) if flatten and not is_index else env


class Replayable(gymnasium.Wrapper):
    """Seeds each episode afresh, and counts the finished ones and their rewards."""

    def __init__(self, env: gymnasium.Env, seed: np.random.SeedSequence) -> None:
        super().__init__(env)
        self._rng = np.random.default_rng(seed)
        self.episodes, self.total_reward = 0, 0.0

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict[str, Any]]:
        """`seed` is ignored: SB3's seed + i would make neighbouring runs share streams."""
        return self._begin(int(self._rng.integers(2**63)))

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        _, reward, terminated, truncated, _ = result = self.env.step(int(action))
        self._actions.append(int(action))
        self._reward += float(reward)
        if terminated or truncated:
            self.episodes, self.total_reward = self.episodes + 1, self.total_reward + self._reward
        return result

    def _begin(self, seed: int) -> tuple[Any, dict[str, Any]]:
        self._seed, self._reward = seed, 0.0
        self._actions: list[int] = []
        return self.env.reset(seed=seed)

    def snapshot(self) -> dict[str, Any]:
        totals = [self.episodes, self.total_reward]
        return {"rng": self._rng.bit_generator.state, "seed": self._seed, "actions": self._actions, "totals": totals}

    def restore(self, state: dict[str, Any]) -> dict[str, Any]:
        """Returns the `info` that came with the latest observation."""
        *_, info = self._begin(state["seed"])
        for action in state["actions"]:
            *_, info = self.step(action)
        self._rng.bit_generator.state = state["rng"]
        self.episodes, self.total_reward = state["totals"]
        return info
