"""Between tables and environments, both ways."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rarediag.envs.spaces import SeenSet, StateIndex
from rarediag.errors import UserError
from rarediag.model import RuleScenario, Scenario
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.model.mdp import TERMINAL, Mdp, draw_index, draw_outcome
from rarediag.model.sets import members
from rarediag.planning.orders.set_tables import waiting_by_set

MAX_SPECIALISTS = 16
MAX_HAZARDS = 2**26  # 540 MB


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


def require_exportable(scenario: Scenario) -> None:
    if scenario.n > MAX_SPECIALISTS:
        raise UserError(
            f"tabular learners take at most {MAX_SPECIALISTS} specialists, and this scenario has {scenario.n}"
        )
    if not _is_markov(scenario) and scenario.n * 2**scenario.n * len(scenario.merged[0].diseases) > MAX_HAZARDS:
        raise UserError("this scenario has too many diseases and specialists for a tabular learner; use ppo or qrdqn")


def exported(scenario: Scenario) -> Mdp:
    """A scenario's dynamics as tables. The state is the set seen, and the hidden case is the disease."""
    require_exportable(scenario)
    scenario, sets = scenario.merged[0], np.arange(scenario.everyone + 1)
    reached = sets[:, None] | 1 << np.arange(scenario.n)
    if isinstance(scenario, RuleScenario) and _is_markov(scenario):  # then the mix of diseases at a set is fixed
        waiting = waiting_by_set(scenario)
        missed = np.divide(waiting[reached], waiting[:, None], out=np.zeros(reached.shape), where=waiting[:, None] > 0)
        hazards, cases = 1 - missed[None], np.ones(1)
    else:
        hazards, cases = np.empty((len(scenario.diseases), *reached.shape)), scenario.cumulative_prevalence
        for i in range(scenario.n):
            hazards[:, :, i] = scenario.hazards(sets & ~(1 << i), np.full(len(sets), i)).T
    return Mdp(
        successors=np.stack([np.full_like(reached, TERMINAL), reached], axis=-1).astype(np.int32),
        rewards=np.tile(-scenario.costs[:, None], (len(sets), 1, 2)),
        thresholds=hazards[..., None],
        legal=~members(sets, scenario.n),
        starts=np.ones(len(sets)),
        cases=cases,
        horizon=scenario.n,
        q_range=SeenSet.of(scenario).q_range,
    )


def _is_markov(scenario: Scenario) -> bool:
    return isinstance(scenario, RuleScenario) and scenario.draw == "once"
