"""One patient's pathway as a Gymnasium environment."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rarediag.envs.encoder import Encoder
from rarediag.model import Scenario, load_scenario
from rarediag.model.sets import members


class PathwayEnv(gymnasium.Env[np.ndarray, np.int64]):
    """A patient with one hidden disease, drawn by prevalence, is sent from specialist to specialist.

    Actions
        `Discrete(n)`: whom to refer to. `action_masks()` and `info["action_mask"]` flag those not yet seen.
        A repeated visit is paid for and changes nothing, so that agents without masks can run too.

    Observations
        `MultiBinary(n + signs)`: the specialists seen so far, then the signs found. With `observe_cost=True` it is a
        `Box`, whose last entry is the cost so far as a share of the most that a pathway can cost.

    Rewards
        Minus the cost of the visit.

    Ending
        The episode terminates at the diagnosis, or once everyone has been seen; `info["diagnosed"]` says whether there
        is one. Only an agent that repeats visits can go on longer, and it is truncated after 10n steps.
    """

    def __init__(
        self, scenario: Scenario | str | Path = "doctors10", observe_cost: bool = False, render_mode: None = None
    ) -> None:
        if render_mode is not None:
            raise ValueError(f"a pathway has no render mode {render_mode!r}")
        self.scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
        self.encoder = Encoder(self.scenario, observe_cost)
        self.observation_space = self.encoder.space
        self.action_space = spaces.Discrete(self.scenario.n)
        self._history = self.scenario.blank()
        self._steps = 0

    def reset(self, *, seed: int | None = None, options: dict | None = None) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        self._patient = self.scenario.draw_patients(1, self.np_random)
        self._history, self._steps = self.scenario.start(self._patient), 0
        return self._observe(diagnosed=False)

    def step(self, action: np.int64 | int) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        scenario, referral = self.scenario, np.array([int(action)])
        if not 0 <= referral[0] < scenario.n:
            raise ValueError(f"action {referral[0]} is not one of the {scenario.n} specialists")
        if self.action_masks()[referral[0]]:
            visit = scenario.visit(self._patient, self._history, referral, self.np_random)
            self._history = visit.history
            cost, ended, diagnosed = visit.cost[0], bool(visit.ended[0]), bool(scenario.diagnoses(visit)[0])
        else:
            cost, ended, diagnosed = scenario.costs[referral[0]], False, False
        self._steps += 1
        truncated = not ended and self._steps >= 10 * scenario.n
        observation, info = self._observe(diagnosed)
        return observation, -float(cost), ended, truncated, info

    def action_masks(self) -> np.ndarray:
        return ~members(self._history.seen, self.scenario.n)[0]

    def _observe(self, diagnosed: bool) -> tuple[np.ndarray, dict[str, Any]]:
        info = {"action_mask": self.action_masks().astype(np.int8), "diagnosed": diagnosed}
        return self.encoder.features(self._history)[0], info
