"""An exploration benchmark's tables as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rarediag.envs.spaces import StateIndex
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.model.mdp import TERMINAL, Mdp, draw_index, draw_outcome


class TableEnv(gymnasium.Env[Any, Any]):
    """An exploration benchmark, by name or as tables. Episodes are truncated at its horizon."""

    def __init__(self, mdp: Mdp | str = "riverswim") -> None:
        self.mdp = BENCHMARKS[mdp]() if isinstance(mdp, str) else mdp
        self.observation_space = StateIndex(
            len(self.mdp.legal), float(np.abs(self.mdp.rewards).max()), self.mdp.q_range
        )
        self.action_space = spaces.Discrete(self.mdp.legal.shape[1])

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._case, self._state = (draw_index(each, self.np_random) for each in (self.mdp.cases, self.mdp.starts))
        self._steps = 0
        return self._state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        action = int(action)
        cell = (
            self._state,
            action,
            draw_outcome(self.mdp.thresholds, self._case, self._state, action, self.np_random.random()),
        )
        ends, self._steps = bool(self.mdp.successors[cell] == TERMINAL), self._steps + 1
        self._state = self._state if ends else int(self.mdp.successors[cell])
        return self._state, float(self.mdp.rewards[cell]), ends, self._steps >= self.mdp.horizon, {}
