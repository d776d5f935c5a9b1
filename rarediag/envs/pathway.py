"""One patient's pathway as a Gymnasium environment."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rarediag.envs.spaces import SeenSet
from rarediag.model import Scenario, load_scenario
from rarediag.model.patients import consult, draw_diseases
from rarediag.model.sets import members


class PathwayEnv(gymnasium.Env[np.ndarray, np.int64]):
    """A patient with one hidden disease, drawn by prevalence, is sent from specialist to specialist.

    Actions
        `Discrete(n)`: whom to see next. `action_masks()` and `info["action_mask"]` flag those not yet seen.
        A repeated visit is paid for and changes nothing, so that agents without masks can run too.

    Observations
        `MultiBinary(n)`: the specialists seen so far.

    Rewards
        Minus the cost of the visit.

    Ending
        The episode terminates at the diagnosis, which is certain once everyone has been seen. Only an agent that
        repeats visits can go on longer, and it is truncated after 10n steps.
    """

    def __init__(self, scenario: Scenario | str | Path = "doctors10") -> None:
        self.scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
        self.observation_space = SeenSet.of(self.scenario)
        self.action_space = spaces.Discrete(self.scenario.n)
        self._disease = np.zeros(1, dtype=np.int64)
        self._seen = np.zeros(1, dtype=np.int64)
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._disease = draw_diseases(self.scenario, 1, self.np_random)
        self._seen[0] = self._steps = 0
        return self._observe()

    def step(self, action: np.int64 | int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        specialist = int(action)
        if not 0 <= specialist < self.scenario.n:
            raise ValueError(f"action {specialist} is not one of the {self.scenario.n} specialists")
        diagnosed = False
        if not self._seen[0] >> specialist & 1:
            diagnosed = bool(
                consult(self.scenario, self._disease, self._seen, np.array([specialist]), self.np_random)[0]
            )
            self._seen[0] |= 1 << specialist
        self._steps += 1
        truncated = not diagnosed and self._steps >= 10 * self.scenario.n
        observation, info = self._observe()
        return observation, -float(self.scenario.costs[specialist]), diagnosed, truncated, info

    def action_masks(self) -> np.ndarray:
        return ~members(self._seen, self.scenario.n)[0]

    def _observe(self) -> tuple[np.ndarray, dict[str, Any]]:
        legal = self.action_masks()
        return (~legal).astype(np.int8), {"action_mask": legal.astype(np.int8)}
