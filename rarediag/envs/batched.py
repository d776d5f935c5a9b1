"""Many pathways at once, behind SB3's vector interface."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from rarediag.envs.encoder import Encoder
from rarediag.model import History, Scenario, load_scenario
from rarediag.model.sets import members


class BatchedPathways(VecEnv):
    """`PathwayEnv` for `n_envs` patients in one set of arrays. A patient whose pathway ends makes way for a new one.

    It is for agents that mask their actions, and raises on a repeated visit.
    """

    render_mode = None
    _history: History

    def __init__(
        self, scenario: Scenario | str | Path = "doctors10", n_envs: int = 64, observe_cost: bool = False
    ) -> None:
        self.scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
        self.encoder = Encoder(self.scenario, observe_cost)
        super().__init__(n_envs, self.encoder.space, spaces.Discrete(self.scenario.n))
        self._rng = np.random.default_rng()
        self._admit_all()
        self._actions = np.zeros(n_envs, dtype=np.int64)
        self.episodes = 0
        self.total_reward = 0.0  # of the finished episodes

    def reset(self) -> np.ndarray:
        if self._seeds[0] is not None:
            # SB3 offers seed + i to environment i, which would make neighbouring seeds share streams.
            self._rng = np.random.default_rng(self._seeds[0])
            self._reset_seeds()
        self._admit_all()
        return self.encoder.features(self._history)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = np.ascontiguousarray(actions, dtype=np.int64).reshape(self.num_envs)

    def step_wait(self) -> VecEnvStepReturn:
        if np.count_nonzero(1 << self._actions & ~self._history.seen & self.scenario.everyone) < self.num_envs:
            raise ValueError("each action must be a specialist whom the patient has not seen; mask the others")
        visit = self.scenario.visit(self._patients, self._history, self._actions, self._rng)
        self._history = visit.history
        observations = self.encoder.features(self._history)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(ended := visit.ended.nonzero()[0]):
            costs, sets = self._history.spent[ended].tolist(), self._history.seen[ended].tolist()
            for i, final, cost, seen in zip(ended.tolist(), observations[ended], costs, sets, strict=True):
                infos[i] = {"terminal_observation": final, "episode": {"r": -cost, "l": seen.bit_count()}}
            self.episodes += len(ended)
            self.total_reward -= sum(costs)
            observations[ended] = self._admit(ended)
        return observations, np.negative(visit.cost, dtype=np.float32), visit.ended, infos

    def action_masks(self) -> np.ndarray:
        return members(~self._history.seen, self.scenario.n)

    def snapshot(self) -> dict[str, Any]:
        totals = {"episodes": self.episodes, "total_reward": self.total_reward}
        return {"rng": self._rng.bit_generator.state, **self._arrays(), **totals}

    def restore(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
        self.episodes, self.total_reward = state["episodes"], state["total_reward"]
        if "spent" not in state:  # format 1, where the set seen was the whole history
            state = self._arrays() | state | {"spent": members(state["seen"], self.scenario.n) @ self.scenario.costs}
        for name, array in self._arrays().items():
            array[:] = state[name]

    def _arrays(self) -> dict[str, np.ndarray]:
        return self._patients._asdict() | {field.name: getattr(self._history, field.name) for field in fields(History)}

    def _admit_all(self) -> None:
        self._patients = self.scenario.draw_patients(self.num_envs, self._rng)
        self._history = self.scenario.start(self._patients)

    def _admit(self, places: np.ndarray) -> np.ndarray:
        """Put new patients in `places`, and return their observations."""
        patients = self.scenario.draw_patients(len(places), self._rng)
        history = self.scenario.start(patients)
        self._patients.disease[places], self._patients.signs[places] = patients
        self._history.put(places, history)
        return self.encoder.features(history)

    # The rest of SB3's interface. There are no inner environments, so this one answers for each.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        rows = getattr(self, method_name)(*args, **kwargs)
        return [rows[i] for i in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass
