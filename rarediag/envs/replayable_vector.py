"""Several `Replayable` environments behind SB3's vector interface."""

from collections.abc import Callable
from copy import deepcopy
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn

from rarediag.envs.replayable import Replayable


class ReplayableVector(DummyVecEnv):
    """For observations that are an index or a vector."""

    def __init__(self, make: Callable[[], gymnasium.Env], seeds: list[np.random.SeedSequence]) -> None:
        super().__init__([partial(Replayable, make(), seed) for seed in seeds])
        self._shape = self.num_envs, *(self.observation_space.shape or ())

    def step_wait(self) -> VecEnvStepReturn:
        """As the parent's, whose deep copies take half as long as the steps of a simple environment."""
        observations = np.empty(self._shape, self.observation_space.dtype)
        rewards, dones, infos = [], [], []
        for i, env in enumerate(self.envs):
            observations[i], reward, terminated, truncated, info = env.step(self.actions[i])
            info = info | {"TimeLimit.truncated": truncated and not terminated}
            if terminated or truncated:
                info["terminal_observation"] = observations[i].copy()
                info = deepcopy(info)  # a reset may change what it holds
                observations[i], self.reset_infos[i] = env.reset()
            rewards.append(float(reward))
            dones.append(bool(terminated or truncated))
            infos.append(info)
        return observations, np.array(rewards, dtype=np.float32), np.array(dones), infos

    @property
    def episodes(self) -> int:
        return sum(self.get_attr("episodes"))

    @property
    def total_reward(self) -> float:
        return sum(self.get_attr("total_reward"))

    def snapshot(self) -> dict[str, Any]:
        return {str(i): state for i, state in enumerate(self.env_method("snapshot"))}

    def restore(self, state: dict[str, Any]) -> None:
        for i in range(self.num_envs):
            # As after a reset, that is where the mask of the present observation is looked for.
            [self.reset_infos[i]] = self.env_method("restore", state[str(i)], indices=i)
