"""An agent as a policy: histories in, referrals out."""

from typing import Any

import numpy as np

from rarediag.agents.limits import finite_scores
from rarediag.envs.encoder import Encoder
from rarediag.model import History, Policy, Scenario
from rarediag.model.policy import certain

_BLOCK = 256


class AgentPolicy(Policy):
    """`network` is an agent's `policy`. Unless it `samples`, it takes the referral that it ranks first."""

    work = 500

    def __init__(self, network: Any, encoder: Encoder, samples: bool = False) -> None:
        self._network, self._encoder = network, encoder
        self.is_deterministic = not (samples and self.is_actor)
        self._is_told_cost = getattr(network, "reads_cost", False)  # beside the observations
        self.reads_signs, self.reads_cost = bool(encoder.signs), encoder.observe_cost or self._is_told_cost

    def on(self, scenario: Scenario) -> "AgentPolicy":
        """The same agent, for another scenario that gives the same features."""
        encoder = Encoder(scenario, self._encoder.observe_cost)
        return AgentPolicy(self._network, encoder, samples=not self.is_deterministic)

    @property
    def is_actor(self) -> bool:
        """Whether it has learned chances of referrals, and not their costs."""
        return hasattr(self._network, "probabilities")

    def referrals(self, history: History) -> np.ndarray:
        if self.is_deterministic:
            return certain(self.scores(history).argmax(axis=1), self._encoder.n)
        return self.probabilities(history)

    def scores(self, history: History) -> np.ndarray:
        """How good each next specialist looks to the agent, and −∞ for those seen: (patients, n)."""
        return finite_scores(self._in_blocks(self._network.scores, history))

    def probabilities(self, history: History) -> np.ndarray:
        return self._in_blocks(self._network.probabilities, history)

    def learned_costs(self, history: History) -> np.ndarray:
        """Equally likely costs still to come for each next specialist: (patients, n, outcomes). Not for an actor."""
        return -self._in_blocks(self._network.returns, history).astype(np.float64)

    def _in_blocks(self, ask: Any, history: History) -> np.ndarray:
        """A network's outputs, with a hundred quantiles for each action, would not fit the cache all at once."""
        features = self._encoder.features(history)
        if self._is_told_cost:
            return ask(features, spent=history.spent)
        if len(features) <= _BLOCK:
            return ask(features)
        return np.concatenate([ask(features[start : start + _BLOCK]) for start in range(0, len(features), _BLOCK)])
