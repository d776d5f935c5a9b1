"""The network of every value-based agent: an MLP trunk, and a head of one or more outputs per action."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from torch import nn

from rarediag.agents.layers import Layers, View
from rarediag.agents.limits import require_small_network
from rarediag.agents.repeats import distinct, group_by_action
from rarediag.agents.traits import States, Traits, masked
from rarediag.agents.value.action_rules import ActionRule


class ValueNetwork(BasePolicy):
    """SB3's Q-network with its last layer stored action by action, so that training touches only the chosen heads.

    Its outputs are equally likely returns. A subclass for which they mean something else overrides the last four
    methods.
    """

    action_space: spaces.Discrete
    features_extractor: BaseFeaturesExtractor

    def __init__(
        self,
        traits: Traits,
        features_dim: int,
        net_arch: list[int],
        activation_fn: type[nn.Module],
        n_quantiles: int = 1,
        alpha: float = 0.0,
        risk: str = "mean",
        eta: float | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.n_actions, self.width, self.rule = int(self.action_space.n), n_quantiles, ActionRule(alpha, risk, eta)
        self.traits = traits
        require_small_network([features_dim, *net_arch, self.n_actions * self.width])
        self.trunk = nn.Sequential(*create_mlp(features_dim, 0, net_arch, activation_fn))
        hidden = net_arch[-1] if net_arch else features_dim
        bound = hidden**-0.5  # as nn.Linear starts
        self.weight = nn.Parameter(torch.empty(self.n_actions, hidden, self.width).uniform_(-bound, bound))
        self.bias = nn.Parameter(torch.empty(self.n_actions, 1, self.width).uniform_(-bound, bound))
        self.levels = even_levels(self.width)  # of the quantiles that `chosen` gives
        self.layers, self._bias = Layers(self, self.features_extractor, self.trunk), View(self.bias)

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        """In SB3's layout: (batch, outputs, actions), or (batch, actions) for one output."""
        hidden = self.trunk(self.extract_features(obs, self.features_extractor))
        return (hidden @ self.head(for_training=False) + self.bias).permute(1, 2, 0).squeeze(1)

    def outputs(self, observations: np.ndarray) -> np.ndarray:
        """Every action's outputs, with no gradient: (actions, batch, width)."""
        outputs = self.layers.arrays(observations) @ self.head(for_training=False).detach().numpy()
        outputs += self._bias()
        return outputs

    def chosen(self, observations: np.ndarray, actions: np.ndarray) -> tuple[torch.Tensor, np.ndarray]:
        """The chosen actions' outputs, with a gradient: a table (actions, columns, width), and each sample's cell."""
        if self.layers.may_have_modes:  # they must see the batch as it is, with no state merged and no padding
            samples, cells = group_by_action(np.arange(len(actions)), actions, self.n_actions)
            hidden = self.layers.tensors(observations)[samples.ravel()]
        else:
            samples, cells = group_by_action(self.traits.keys(observations), actions, self.n_actions)
            hidden = self.layers.tensors(observations.take(samples.ravel(), axis=0))
        return torch.baddbmm(self.bias, hidden.view(*samples.shape, -1), self.head(for_training=True)), cells

    def score(self, outputs: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The action rule's score of `outputs`, and −∞ for illegal actions: (batch, actions)."""
        return masked(self.rank(outputs).T, masks)

    def scores(self, states: States) -> np.ndarray:
        return self.score(self.outputs(states.observations), states.masks)

    def greedy(self, states: States) -> np.ndarray:
        if len(states) <= 8:  # too few repeats to pay for finding them
            return self.scores(states).argmax(axis=1)
        samples, places = distinct(states.keys)
        return self.scores(states[samples]).argmax(axis=1)[places]

    def _predict(self, observation: Any, deterministic: bool = True) -> torch.Tensor:
        return torch.from_numpy(self.greedy(self.traits.asked(observation.numpy())))

    def head(self, for_training: bool) -> torch.Tensor:
        """The last layer's weights: (actions, hidden, width)."""
        return self.weight

    def rank(self, outputs: np.ndarray) -> np.ndarray:
        return self.rule.of_quantiles(outputs)

    def as_target(self, outputs: np.ndarray) -> np.ndarray:
        """The form in which the loss wants the next state's outputs."""
        return np.sort(outputs)

    def as_returns(self, outputs: np.ndarray) -> np.ndarray:
        """Equally likely returns."""
        return outputs


def even_levels(count: int) -> np.ndarray:
    return (np.arange(count, dtype=np.float32) + 0.5) / count
