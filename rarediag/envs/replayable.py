"""Any Gymnasium environment, made resumable without pickling: its state is a seed and the actions since."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces


class Replayable(gymnasium.Wrapper):
    """Seeds each episode afresh, and counts the finished ones and their rewards."""

    def __init__(self, env: gymnasium.Env, seed: np.random.SeedSequence) -> None:
        super().__init__(env)
        self._rng = np.random.default_rng(seed)
        self.episodes, self.total_reward = 0, 0.0
        self._is_index, self._dtype = isinstance(env.action_space, spaces.Discrete), env.action_space.dtype

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[Any, dict[str, Any]]:
        """`seed` is ignored: SB3's seed + i would make neighbouring runs share streams."""
        return self._begin(int(self._rng.integers(2**63)))

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        if self._is_index:
            action = int(action)
            self._actions.append(action)
        else:
            action = np.asarray(action, self._dtype)
            self._actions.append(action.tolist())
        _, reward, terminated, truncated, _ = result = self.env.step(action)
        self._reward += float(reward)
        if terminated or truncated:
            self.episodes += 1
            self.total_reward += self._reward
        return result

    def _begin(self, seed: int) -> tuple[Any, dict[str, Any]]:
        self._seed, self._reward = seed, 0.0
        self._actions: list[Any] = []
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
