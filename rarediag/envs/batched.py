"""Many pathways at once, behind SB3's vector interface."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from rarediag.envs.spaces import SeenSet
from rarediag.model import Scenario, load_scenario
from rarediag.model.patients import consult, draw_diseases
from rarediag.model.sets import members


class BatchedPathways(VecEnv):
    """`PathwayEnv` for `n_envs` patients in one set of arrays. A diagnosed patient makes way for a new one.

    It is for agents that mask their actions, and raises on a repeated visit.
    """

    render_mode = None

    def __init__(self, scenario: Scenario | str | Path = "doctors10", n_envs: int = 64) -> None:
        self.scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
        super().__init__(n_envs, SeenSet.of(self.scenario), spaces.Discrete(self.scenario.n))
        self._rng = np.random.default_rng()
        self._disease = np.zeros(n_envs, dtype=np.int64)
        self._seen = np.zeros(n_envs, dtype=np.int64)
        self._actions = np.zeros(n_envs, dtype=np.int64)
        self._rewards = -self.scenario.costs.astype(np.float32)
        self.episodes = 0
        self.total_reward = 0.0  # of the finished episodes

    def reset(self) -> np.ndarray:
        if self._seeds[0] is not None:
            # SB3 offers seed + i to environment i, which would make neighbouring seeds share streams.
            self._rng = np.random.default_rng(self._seeds[0])
            self._reset_seeds()
        self._disease = draw_diseases(self.scenario, self.num_envs, self._rng)
        self._seen[:] = 0
        return self._observe()

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = np.ascontiguousarray(actions, dtype=np.int64).reshape(self.num_envs)

    def step_wait(self) -> VecEnvStepReturn:
        visited = 1 << self._actions
        if np.count_nonzero(visited & ~self._seen & self.scenario.everyone) < self.num_envs:
            raise ValueError("each action must be a specialist whom the patient has not seen; mask the others")
        diagnosed = consult(self.scenario, self._disease, self._seen, self._actions, self._rng)
        self._seen |= visited
        observations = self._observe()
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(ended := diagnosed.nonzero()[0]):
            final = observations[ended]
            costs = (final @ self.scenario.costs).tolist()
            for i, seen, cost in zip(ended.tolist(), final, costs, strict=True):
                episode = {"r": -cost, "l": int(self._seen[i]).bit_count()}
                infos[i] = {"terminal_observation": seen, "episode": episode}
            self.episodes += len(ended)
            self.total_reward -= sum(costs)
            self._disease[ended] = draw_diseases(self.scenario, len(ended), self._rng)
            self._seen[ended] = observations[ended] = 0
        return observations, self._rewards[self._actions], diagnosed, infos

    def action_masks(self) -> np.ndarray:
        return ~members(self._seen, self.scenario.n)

    def snapshot(self) -> dict[str, Any]:
        return {
            "rng": self._rng.bit_generator.state,
            "disease": self._disease,
            "seen": self._seen,
            "episodes": self.episodes,
            "total_reward": self.total_reward,
        }

    def restore(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._disease[:], self._seen[:] = state["disease"], state["seen"]
        self.episodes, self.total_reward = state["episodes"], state["total_reward"]

    def _observe(self) -> np.ndarray:
        return members(self._seen, self.scenario.n).view(np.int8)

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
