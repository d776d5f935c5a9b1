"""DQN: Mnih et al., "Playing Atari with Deep Reinforcement Learning"."""

from typing import Any, ClassVar

import numpy as np
from stable_baselines3 import DQN
from stable_baselines3.dqn.policies import DQNPolicy

from rarediag.agents.losses import huber_gradient, squared_error_gradient
from rarediag.agents.value_agent import ValueAgent, ValuePolicy


class MeanPolicy(ValuePolicy, DQNPolicy):
    def make_q_net(self) -> Any:
        return self.new_network()

    @property
    def networks(self) -> tuple[Any, Any]:
        return self.q_net, self.q_net_target


class MaskedDQN(ValueAgent, DQN):  # type: ignore[misc]
    """Squared error by default, so that it estimates means; `huber=True` gives SB3's loss."""

    policy_aliases: ClassVar = {"MlpPolicy": MeanPolicy}

    def __init__(self, policy: Any, env: Any, huber: bool = False, **kwargs: Any) -> None:
        self.huber = huber
        super().__init__(policy, env, **kwargs)

    def loss_gradient(self, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return (huber_gradient if self.huber else squared_error_gradient)(predicted, targets)
