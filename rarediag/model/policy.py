"""A policy turns a patient's history into the chance of each referral. Orders, trees, wandering and agents all do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from rarediag.model.history import History
from rarediag.model.sets import members


class Policy(ABC):
    """It declares what it reads beyond the set seen, so that evaluation can merge the histories it treats alike."""

    is_deterministic = True
    reads_signs = False
    reads_cost = False
    work = 0  # what one referral takes, in the planners' operations, if that is much

    @abstractmethod
    def referrals(self, history: History) -> np.ndarray:
        """The chance of each next specialist, and 0 for those seen: (patients, n)."""

    def relevant_signs(self, history: History) -> np.ndarray:
        """The signs that can matter to this referral or a later one: (patients, signs)."""
        return np.full(history.found.shape, self.reads_signs)

    def memory(self, history: History) -> np.ndarray:
        """A number for what it remembers of the order of the visits: (patients,)."""
        return history.seen


class Order(Policy):
    """Always the first specialist of a list who has not been seen, wherever the patient has strayed."""

    def __init__(self, specialists: Sequence[int]) -> None:
        self.specialists = list(specialists)

    def referrals(self, history: History) -> np.ndarray:
        return first_unseen(np.argsort(self.specialists), history.seen)


class Wandering(Policy):
    """Referrals drawn by `chances`, a function from sets seen (patients,) to (patients, n)."""

    is_deterministic = False

    def __init__(self, chances: Callable[[np.ndarray], np.ndarray]) -> None:
        self.chances = chances

    def referrals(self, history: History) -> np.ndarray:
        return self.chances(history.seen)


class Derived(Policy):
    """A base for policies that pass most questions on to another."""

    def __init__(self, policy: Policy) -> None:
        self.policy = policy
        self.is_deterministic, self.work = policy.is_deterministic, policy.work
        self.reads_signs, self.reads_cost = policy.reads_signs, policy.reads_cost


class Opened(Derived):
    """The first referrals follow the list `first`, and the others `policy`."""

    def __init__(self, policy: Policy, first: Sequence[int]) -> None:
        super().__init__(policy)
        self.first = list(first)

    def referrals(self, history: History) -> np.ndarray:
        chances = self.policy.referrals(history)
        opening = np.bitwise_count(history.seen) < len(self.first)
        ranks = np.full(chances.shape[1], len(self.first))
        ranks[self.first] = range(len(self.first))
        chances[opening] = first_unseen(ranks, history.seen[opening])
        return chances

    def relevant_signs(self, history: History) -> np.ndarray:
        return self.policy.relevant_signs(history)

    def memory(self, history: History) -> np.ndarray:
        return self.policy.memory(history)


def first_unseen(ranks: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Referrals to the unseen specialist of lowest rank. `ranks` is (n,) or (patients, n)."""
    n = ranks.shape[-1]
    return certain(np.where(members(seen, n), n, ranks).argmin(axis=1), n)


def certain(specialist: np.ndarray, n: int) -> np.ndarray:
    return (specialist[:, None] == np.arange(n)).astype(np.float64)
