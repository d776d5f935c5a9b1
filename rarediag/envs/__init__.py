"""The Gymnasium environments, registered on import. The vector ones, which need SB3, are imported by name."""

import gymnasium

from rarediag.envs.pathway import PathwayEnv
from rarediag.envs.spaces import SeenSet

__all__ = ["PathwayEnv", "SeenSet"]

gymnasium.register("rarediag/Pathway-v0", entry_point="rarediag.envs.pathway:PathwayEnv")
gymnasium.register("rarediag/Benchmark-v0", entry_point="rarediag.envs.tables:TableEnv")
