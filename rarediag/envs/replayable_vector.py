"""Several `Replayable` environments behind SB3's vector interface."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import DummyVecEnv

from rarediag.envs.replayable import Replayable


class ReplayableVector(DummyVecEnv):
    def __init__(self, make: Callable[[], gymnasium.Env], seeds: list[np.random.SeedSequence]) -> None:
        super().__init__([partial(Replayable, make(), seed) for seed in seeds])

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
