"""DQN: Mnih et al., "Playing Atari with Deep Reinforcement Learning"."""

from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3 import DQN
from stable_baselines3.dqn.policies import DQNPolicy

from rarediag.agents.passes import Pass
from rarediag.agents.steps import Linear, View
from rarediag.agents.value.agent import ValueAgent
from rarediag.agents.value.losses import mean_gradient, mean_loss
from rarediag.agents.value.network import ValueNetwork
from rarediag.agents.value.policy import ValuePolicy


class MeanNetwork(ValueNetwork):
    """With one output for each action, the whole head costs less than finding the chosen parts of it."""

    skips_illegal = False

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._whole = self.trunk_and(Linear(View(self.weight, (self.n_actions, -1)), View(self.bias, (-1,))))

    def outputs(self, observations: np.ndarray) -> np.ndarray:
        return self._whole.arrays(observations).T[..., None]

    def chosen(self, observations: np.ndarray, actions: np.ndarray) -> tuple[Pass, np.ndarray]:
        observations, rows = self.distinct_rows(observations)
        return self._whole.forward(observations), rows * self.n_actions + actions

    def rank(self, outputs: np.ndarray) -> np.ndarray:
        return outputs[..., 0]

    def as_target(self, outputs: np.ndarray) -> np.ndarray:
        return outputs


class MeanPolicy(ValuePolicy, DQNPolicy):
    network_class: ClassVar[type[ValueNetwork]] = MeanNetwork

    def make_q_net(self) -> Any:
        return self.new_network(self.network_class)

    @property
    def networks(self) -> tuple[Any, Any]:
        return self.q_net, self.q_net_target


class MaskedDQN(ValueAgent, DQN):  # type: ignore[misc]
    """Squared error by default, so that it estimates means; `huber=True` gives SB3's loss."""

    policy_aliases: ClassVar = {"MlpPolicy": MeanPolicy}

    def __init__(self, policy: Any, env: Any, huber: bool = False, **kwargs: Any) -> None:
        self.huber = huber
        super().__init__(policy, env, **kwargs)

    def loss(self, predicted: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        return mean_loss(predicted, targets, self.huber)

    def loss_gradient(self, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
        return mean_gradient(predicted, targets, self.huber)
