"""Use a policy on a scenario other than its own."""

from dataclasses import replace

import numpy as np

from rarediag.model.history import NOBODY, History
from rarediag.model.policy import Derived, Policy
from rarediag.model.scenario import Scenario
from rarediag.model.sets import members
from rarediag.names import name_key


class Translated(Derived):
    """A policy for `own`, on the histories of `other`. Specialists and signs are matched by name.

    `other` may be what lies ahead of one patient. `past` is then their history in `own`, with every sign that they
    are known to have. The policy hears of a sign once it has sent them to someone who can find it.
    """

    def __init__(self, policy: Policy, own: Scenario, other: Scenario, past: History | None = None) -> None:
        super().__init__(policy)
        self._own, self._past = own, past or own.blank()
        self._specialists = np.array(own.indices(other.specialists))
        theirs = {name_key(name): i for i, name in enumerate(other.signs.names)}
        self._own_signs = [i for i, name in enumerate(own.signs.names) if name_key(name) in theirs]
        self._their_signs = [theirs[name_key(own.signs.names[i])] for i in self._own_signs]

    def referrals(self, history: History) -> np.ndarray:
        return self.policy.referrals(self.translate(history))[:, self._specialists]

    def memory(self, history: History) -> np.ndarray:
        return self.policy.memory(self.translate(history))

    def translate(self, history: History) -> History:
        whole = self._past.take(np.zeros(len(history), dtype=np.int64))
        visits = np.where(history.visits == NOBODY, NOBODY, self._specialists[history.visits])
        whole.visits[:, self._own.n - len(self._specialists) :] = visits
        seen = whole.seen | members(history.seen, len(self._specialists)) @ (1 << self._specialists)
        whole.found[:, self._own_signs] = history.found[:, self._their_signs]
        found = whole.found & self._own.signs.looked_for(seen)
        return replace(whole, seen=seen, found=found, spent=whole.spent + history.spent)
