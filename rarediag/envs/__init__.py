"""The Gymnasium environment, registered on import. Its batched twin, which needs SB3, is in `batched`."""

import gymnasium

from rarediag.envs.pathway import PathwayEnv, SeenSet

__all__ = ["PathwayEnv", "SeenSet"]

gymnasium.register("rarediag/Pathway-v0", entry_point="rarediag.envs.pathway:PathwayEnv")
