"""SB3 and sb3-contrib subclasses that never repeat a specialist."""

from rarediag.agents.catalog import make_agent
from rarediag.agents.dqn import MaskedDQN
from rarediag.agents.on_policy import MaskedA2C, MaskedPPO
from rarediag.agents.qrdqn import MaskedQRDQN, VarianceQRDQN

__all__ = ["MaskedA2C", "MaskedDQN", "MaskedPPO", "MaskedQRDQN", "VarianceQRDQN", "make_agent"]
