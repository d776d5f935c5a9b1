"""A trained agent as the rest of the code sees it: orders, referrals and estimates."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rarediag.agents.learner import Learner
from rarediag.errors import UserError
from rarediag.model import Scenario
from rarediag.model.sets import members, order_from, sets_before


def finite_scores(scores: np.ndarray) -> np.ndarray:
    if not np.isfinite(scores.max(axis=1)).all():
        raise UserError("training diverged: the agent's values are not finite; try a lower algo.learning_rate")
    return scores


class Policy:
    """Sets of specialists are bit masks, in the order of `specialists`."""

    def __init__(self, agent: Learner, specialists: Sequence[str], positions: Sequence[int] | None = None) -> None:
        self.agent = agent
        self.specialists = tuple(specialists)
        self._network: Any = agent.policy
        self._inputs = np.array(positions or range(len(specialists)))  # which of ours each of the network's is
        self._outputs = np.argsort(self._inputs)

    def on(self, scenario: Scenario) -> "Policy":
        """The same policy for a scenario that lists the same specialists, perhaps in another order."""
        own = [self.specialists[i] for i in self._inputs]
        return Policy(self.agent, scenario.specialists, scenario.indices(own))

    @property
    def is_stochastic(self) -> bool:
        return hasattr(self._network, "probabilities")

    def scores(self, seen: np.ndarray) -> np.ndarray:
        """How good each next specialist looks to the agent, and −∞ for those seen: (sets, n)."""
        return finite_scores(self._network.scores(self._observations(seen))[:, self._outputs])

    def referrals(self, seen: np.ndarray) -> np.ndarray:
        """The chance of each next specialist as the policy samples, which for a value-based agent is greedily."""
        if self.is_stochastic:
            return self._network.probabilities(self._observations(seen))[:, self._outputs]
        return np.eye(len(self.specialists))[self.scores(seen).argmax(axis=1)]

    def learned_costs(self, seen: int) -> np.ndarray | None:
        """Equally likely costs still to come for each next specialist: (n, outcomes). None for an actor-critic."""
        if self.is_stochastic:
            return None
        return -self._network.returns(self._observations(np.array([seen])))[0, self._outputs].astype(np.float64)

    def order(self, first: Sequence[int] = ()) -> list[int]:
        """The greedy policy's visits, after `first`."""
        return order_from(self.scores, len(self.specialists), first)

    def revised(self, order: list[int]) -> list[int]:
        """`self.order()`, sooner: one pass of the network finds how much of an earlier order still stands."""
        changed = np.flatnonzero(self.scores(sets_before(order)).argmax(axis=1) != order)
        return self.order(order[: changed[0]]) if len(changed) else order

    def _observations(self, seen: np.ndarray) -> np.ndarray:
        return members(seen, len(self.specialists)).take(self._inputs, axis=1).view(np.int8)
