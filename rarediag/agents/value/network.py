"""The network of every value-based agent: an MLP trunk, and a head of one or more outputs per action."""

from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor, create_mlp
from torch import nn

from rarediag.agents.choices import best_legal, best_of_each, masked
from rarediag.agents.layers import Layers
from rarediag.agents.limits import require_small_network
from rarediag.agents.passes import Graph, Pass
from rarediag.agents.repeats import distinct, group_by_action
from rarediag.agents.steps import FEW_ROWS, Step, View, steps_of
from rarediag.agents.traits import States, Traits
from rarediag.agents.value.action_rules import ActionRule
from rarediag.agents.value.heads import OwnHeads, through_heads, through_some_heads

_FEW_SAMPLES = 64  # too few repeats to pay for finding them


class ValueNetwork(BasePolicy):
    """SB3's Q-network with its last layer stored action by action, so that training touches only the chosen heads.

    Its outputs are equally likely returns. A subclass for which they mean something else overrides the last three
    methods. One with another head overrides `every_head`, `outputs` and `chosen`.
    """

    # Whether to pick out the legal actions' heads. That pays for wide ones, and needs `weight` to be the whole head.
    skips_illegal: ClassVar[bool] = True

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
        self._weight, self._bias = View(self.weight), View(self.bias)
        self.layers = self.trunk_and()
        self._with_own_heads = self.trunk_and(OwnHeads(self._weight, self._bias))

    def trunk_and(self, *head: Step) -> Layers:
        return Layers(self, self.features_extractor, [*steps_of(list(self.trunk)), *head])

    def forward(self, obs: torch.Tensor) -> torch.Tensor:
        """In SB3's layout: (batch, outputs, actions), or (batch, actions) for one output."""
        hidden = self.trunk(self.extract_features(obs, self.features_extractor))
        return self.every_head(hidden).permute(1, 2, 0).squeeze(1)

    def every_head(self, hidden: torch.Tensor) -> torch.Tensor:
        """From the trunk's outputs to every action's: (actions, batch, width)."""
        return hidden @ self.weight + self.bias

    def outputs(self, observations: np.ndarray) -> np.ndarray:
        """Every action's outputs, with no gradient: (actions, batch, width)."""
        return through_heads(self.layers.arrays(observations)[None], self._weight(), self._bias())

    def chosen(self, observations: np.ndarray, actions: np.ndarray) -> tuple[Pass, np.ndarray]:
        """A pass whose outputs are cells of `width` numbers, and the cell of each sample's action."""
        if self.layers.may_have_modes:
            hidden, cells = self.hidden_by_action(observations, actions)
            return Graph(self.every_head(hidden)), cells
        samples, cells = group_by_action(self.traits.keys(observations), actions, self.n_actions)
        return self._with_own_heads.forward(observations.take(samples.ravel(), 0)), cells

    def hidden_by_action(self, observations: np.ndarray, actions: np.ndarray) -> tuple[torch.Tensor, np.ndarray]:
        """The trunk's outputs as a table (actions, columns, hidden), and each sample's cell."""
        if self.layers.may_have_modes:  # they must see the batch as it is, with no state merged and no padding
            samples, cells = group_by_action(np.arange(len(actions)), actions, self.n_actions)
            return self.layers.tensors(observations)[samples], cells
        samples, cells = group_by_action(self.traits.keys(observations), actions, self.n_actions)
        hidden = self.layers.tensors(observations.take(samples.ravel(), 0))
        return hidden.view(*samples.shape, -1), cells

    def distinct_rows(self, observations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The observations that the trunk must see, and each sample's row among them."""
        if len(observations) <= _FEW_SAMPLES or self.layers.may_have_modes:
            return observations, np.arange(len(observations))
        samples, rows = distinct(self.traits.keys(observations))
        return observations.take(samples, 0), rows

    def scores(self, states: States) -> np.ndarray:
        """By the action rule, and −∞ for illegal actions: (batch, actions)."""
        return masked(self.rank(self.outputs(states.observations)).T, states.masks)

    def greedy(self, states: States) -> np.ndarray:
        if len(states) <= FEW_ROWS:  # too few repeats to pay for finding them
            return best_legal(self.rank(self.outputs(states.observations)), states.masks)
        samples, places = distinct(states.keys)
        actions, _ = self.best(states[samples])
        return actions[places]

    def best(self, states: States) -> tuple[np.ndarray, np.ndarray]:
        """The legal action that the rule picks for each state, and its outputs (batch, width)."""
        if not self._pays_to_skip(states.masks):
            outputs = self.outputs(states.observations)
            actions = best_legal(self.rank(outputs), states.masks)
            return actions, outputs[actions, np.arange(len(states))]
        hidden = self.layers.arrays(states.observations)
        actions, rows = self._candidates(hidden, states.masks).T.nonzero()
        outputs = through_some_heads(hidden.take(rows, 0), actions, self._weight(), self._bias())
        picked = best_of_each(self.rank(outputs), rows, len(states))
        return actions[picked], outputs.take(picked, 0)

    def _pays_to_skip(self, masks: np.ndarray) -> bool:
        return self.skips_illegal and len(masks) > FEW_ROWS and 0 < int(np.count_nonzero(masks)) < masks.size

    def _candidates(self, hidden: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """The actions that may be best. By the mean that is just one, which the heads' mean weights find."""
        if self.rule != ActionRule() or type(self).rank is not ValueNetwork.rank:
            return masks
        means = self.rank(self._weight()) @ hidden.T + self.rank(self._bias())
        return best_legal(means, masks)[:, None] == np.arange(self.n_actions)

    def _predict(self, observation: Any, deterministic: bool = True) -> torch.Tensor:
        return torch.from_numpy(self.greedy(self.traits.asked(observation.numpy())))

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
