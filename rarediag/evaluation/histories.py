"""Exact outcomes of any policy: follow the undiagnosed share of each disease through every history, visit by visit."""

from typing import NamedTuple

import numpy as np

from rarediag.compiled import kernel
from rarediag.evaluation.outcomes import Outcomes, Tally
from rarediag.model import History, Policy, Scenario
from rarediag.model.findings import every_result
from rarediag.model.sets import MAX_SPECIALISTS, pack
from rarediag.rows import distinct_rows, significant

BRANCH_WORK = 64  # what copying and sorting one branch takes, in hazards
MAX_SHARES = 2**24  # histories × diseases at one visit: 270 MB
_BLOCK = 2**18  # hazards at a time


class TooMuchWork(Exception):
    """There are too many histories to follow, so the outcomes must be sampled."""


class Branches(NamedTuple):
    """What the next visit can bring, a row for each possibility."""

    origin: np.ndarray  # the row of the history that it continues
    specialist: np.ndarray
    chance: np.ndarray  # of that specialist and that cost
    cost: np.ndarray
    asked: np.ndarray  # the signs that are looked for
    present: np.ndarray  # and those of them that are found

    def take(self, rows: np.ndarray | slice) -> "Branches":
        return Branches(*(column[rows] for column in self))


class Enumeration:
    """One evaluation. It raises `TooMuchWork` before it would pass `work`, or take much memory."""

    def __init__(self, scenario: Scenario, policy: Policy, work: float) -> None:
        self._scenario, self._policy, self._work = scenario, policy, work
        self._branch_work = len(scenario.diseases) + BRANCH_WORK
        if policy.reads_signs:
            self._branch_work += len(scenario.signs)
        self._reads_cost = policy.reads_cost and scenario.visit_costs.vary

    def outcomes(self, percentiles: bool) -> Outcomes:
        scenario = self._scenario
        if scenario.adherence < 1 or not self._policy.is_deterministic:  # every set is reached: no need to try
            self._require(scenario.n * 2.0 ** (scenario.n - 1) * self._branch_work)
        tally, unexplained = Tally(scenario, percentiles), np.zeros(len(scenario.diseases))
        history, waiting = scenario.blank(), np.ones((1, len(scenario.diseases)))
        for visit in range(scenario.n):
            history, waiting, ended = self._advance(history, waiting)
            if visit == scenario.n - 1:
                unexplained, ended = waiting.sum(axis=0), ended + waiting
            tally.add(visit, *self._with_totals(history, ended))
            goes_on = np.flatnonzero(waiting.any(axis=1))
            if not len(goes_on):
                break
            history, waiting = history.take(goes_on), waiting[goes_on]
        return tally.outcomes(unexplained)

    def _advance(self, history: History, waiting: np.ndarray) -> tuple[History, np.ndarray, np.ndarray]:
        """The histories after one more visit, and the shares of each disease that go on and that are diagnosed."""
        scenario, branches = self._scenario, self._branches(history)
        before = history.take(branches.origin)
        after = before.after(branches.specialist, branches.cost, before.found | branches.present)
        firsts, places = self._merged(after)
        if len(firsts) * len(scenario.diseases) > MAX_SHARES:
            raise TooMuchWork
        still_waiting, ended = np.zeros((2, len(firsts), len(scenario.diseases)))
        step = max(_BLOCK // len(scenario.diseases), 1)
        for start in range(0, len(places), step):
            rows = slice(start, start + step)
            block = branches.take(rows)
            sent = waiting[block.origin] * block.chance[:, None]
            if self._policy.reads_signs:
                sent *= np.exp(scenario.signs.log_likelihood(block.asked, block.present))
            hazards = scenario.hazards(before.seen[rows], block.specialist, last_rule=False)
            _split(sent, hazards, places[rows], still_waiting, ended)
        return after.take(firsts), still_waiting, ended

    def _branches(self, history: History) -> Branches:
        """Only what the policy reads makes a branch."""
        scenario, policy = self._scenario, self._policy
        left = scenario.n - int(history.seen[0]).bit_count()
        if left == 1:  # the widest layer, and there is nothing to ask
            chances = scenario.unguided(history.seen)
        else:
            self._spend(len(history) * policy.work)
            chances = scenario.destinations(policy.referrals(history), history.seen)
        origin, specialist = chances.nonzero()
        self._require(len(origin) * self._branch_work)
        asked = scenario.signs.newly_looked_for(history.seen[origin], specialist)
        if left > 2:
            asked &= policy.relevant_signs(history)[origin]
        else:  # this visit leaves no choice of specialist, so no sign can matter
            asked[:] = False
        values = scenario.visit_costs.counts[specialist] if self._reads_cost else 1
        self._spend((values * 2.0 ** asked.sum(axis=1)).sum() * self._branch_work)

        chance, cost = chances[origin, specialist], scenario.costs[specialist]
        branches = Branches(origin, specialist, chance, cost, asked, np.zeros_like(asked))
        if self._reads_cost:
            rows, cost, of_cost = scenario.visit_costs.every_value(specialist)
            branches = branches.take(rows)._replace(cost=cost, chance=chance[rows] * of_cost)
        if policy.reads_signs:
            rows, present = every_result(branches.asked)
            branches = branches.take(rows)._replace(present=present)
        return branches

    def _merged(self, history: History) -> tuple[np.ndarray, np.ndarray]:
        """Histories that the policy will treat alike from here on count as one."""
        keys = [history.seen, self._policy.memory(history)]
        if self._policy.reads_signs:
            found = history.found & self._policy.relevant_signs(history)
            keys += [pack(found[:, i : i + MAX_SPECIALISTS]) for i in range(0, found.shape[1], MAX_SPECIALISTS)]
        if self._reads_cost:
            keys.append(significant(history.spent))
        return distinct_rows(*keys)

    def _with_totals(self, history: History, ended: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What the pathways that end here cost. Where the policy reads no cost, the set seen decides the odds."""
        costs = self._scenario.visit_costs
        if self._reads_cost or not costs.vary:
            return history.spent, ended
        sets, starts = np.unique(history.seen, return_index=True)  # `_merged` sorts by set
        totals, shares, room = [], [], MAX_SHARES // len(self._scenario.diseases)
        for seen, of_set in zip(sets.tolist(), np.add.reduceat(ended, starts), strict=True):
            if (spread := costs.totals(seen)) is None or len(spread.values) > room:
                raise TooMuchWork
            room -= len(spread.values)
            self._spend((len(spread.values) + BRANCH_WORK) * self._branch_work)
            totals.append(spread.values)
            shares.append(np.outer(spread.chances, of_set))
        return np.concatenate(totals), np.concatenate(shares)

    def _require(self, work: float) -> None:
        if work > self._work:
            raise TooMuchWork

    def _spend(self, work: float) -> None:
        self._require(work)
        self._work -= work


@kernel
def _split(sent: np.ndarray, hazards: np.ndarray, places: np.ndarray, waiting: np.ndarray, ended: np.ndarray) -> None:
    for row, place in enumerate(places):
        for disease in range(sent.shape[1]):
            ended[place, disease] += sent[row, disease] * hazards[row, disease]
            waiting[place, disease] += sent[row, disease] * (1 - hazards[row, disease])
