"""What an opening would gain: some fixed first referrals and then current practice, against current practice alone.

Only openings that patients really took are judged. The intervals hold for all of them at once, so the best may be
picked on the same patients that judge it, and no random split decides anything. docs/logs.md gives the method.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from rarediag.cohort.continuations import Continuations
from rarediag.cohort.measures import Stages
from rarediag.cohort.pathways import Cohort
from rarediag.cohort.stand_ins import StandIns, with_intercept

ENOUGH = 20  # patients who took an opening; after weighting they must still be worth half as many
ERROR = 0.05  # the chance that any interval misses
_PASSED_ON = 0.2  # of an opening's share of that chance, to those that lengthen it


class Opening(NamedTuple):
    """The arrays have an entry for each measure."""

    specialists: tuple[int, ...]
    patients: int  # who took all of it
    gain: np.ndarray
    margin: np.ndarray  # of the interval, to each side

    @property
    def low(self) -> np.ndarray:
        return self.gain - self.margin


class JudgedOpenings(NamedTuple):
    practice: np.ndarray  # each measure's mean today, had nobody dropped out
    spread: np.ndarray  # and its standard deviation among patients
    openings: list[Opening]


class _Fork(NamedTuple):
    """The patients who followed an opening, had no diagnosis, and came to one more specialist."""

    opening: tuple[int, ...]
    visits: np.ndarray  # each one's visit to that specialist
    weights: np.ndarray  # how many patients each stands for
    error: float  # to be shared among the openings that go on from here
    chance_variance: np.ndarray  # of the opening's gain, if who is seen made no difference
    arrival: "_Arrival | None" = None


class _Branch(NamedTuple):
    opening: Opening
    referred: StandIns  # among a fork's patients
    error: float  # left for longer openings
    chance_variance: np.ndarray


class _Arrival(NamedTuple):
    """How patients came from one fork to the next."""

    fork: _Fork
    referred: StandIns
    stayed: StandIns  # among those of them who had no diagnosis


def compare(
    cohort: Cohort,
    stages: Stages,
    features: np.ndarray,
    aim: str,
    fewest: int = ENOUGH,
    error: float = ERROR,
) -> JudgedOpenings:
    """Judge every first referral, then every way to lengthen the best by `aim`, and so on while `fewest` took it."""
    judge, column = _Judge(cohort, stages, features), stages.names.index(aim)
    everyone = np.ones(len(cohort.length))
    fork: _Fork | None = _Fork((), cohort.starts, everyone, error, np.zeros(len(stages.names)))
    openings: list[Opening] = []
    while fork and len(fork.opening) < len(cohort.specialists) - 1:
        best = None
        for branch in judge.branches(fork, max(fewest, ENOUGH), column):
            openings.append(branch.opening)
            if best is None or branch.opening.low[column] > best.opening.low[column]:
                best = branch
        fork = judge.next_fork(fork, best) if best else None
    return JudgedOpenings(judge.practice.mean(axis=0), judge.practice.std(axis=0), openings)


class _Judge:
    def __init__(self, cohort: Cohort, stages: Stages, features: np.ndarray) -> None:
        self._cohort, self._features = cohort, features
        self._pathways = Continuations(cohort, stages.costs, features)
        self._first_variance = stages.first_variance
        self._firsts = np.bincount(cohort.specialist[cohort.starts], minlength=len(cohort.specialists))
        self.practice = np.asfortranarray(self._pathways.practice)  # by column, as `StandIns` gives the plans' costs

    def branches(self, fork: _Fork, fewest: int, aim: int) -> Iterator[_Branch]:
        """Each way to lengthen the fork's opening by one referral."""
        taken, patients = self._cohort.specialist[fork.visits], len(self._cohort.length)
        common = np.flatnonzero(np.bincount(taken) >= fewest)
        if not len(common):
            return
        design = with_intercept(self._features[self._cohort.patient[fork.visits]])
        surprise = self._pathways.surprise[fork.visits]
        noise = (fork.weights[:, None] * (surprise - surprise.mean(axis=0)) / patients) ** 2
        shares = np.full(len(common), 1 / len(common)) if fork.opening else self._first_shares(common, aim)
        for specialist, share in zip(common.tolist(), shares, strict=True):
            referred = StandIns(design, taken == specialist)
            if referred.worth < ENOUGH / 2:
                continue
            specialists = (*fork.opening, specialist)
            error, count = share * fork.error, len(referred.rows)
            gains = self.practice - self._costs(fork, referred)
            own_variance = gains.var(axis=0) / patients
            chance_variance = fork.chance_variance + (1 / referred.chance - 1) @ noise
            # Lucky patients also vary less, so their own spread alone would overstate the evidence.
            variance = np.maximum(own_variance, (own_variance + 2 * chance_variance) / 3)
            variance += self._unlogged_variance(specialists[0])
            margin = stdtrit(referred.worth - 1, 1 - (1 - _PASSED_ON) * error / 2) * np.sqrt(variance)
            # The rule of three: what happened to none of n patients may still happen to 3 in n.
            margin = np.maximum(margin, 3 * self._pathways.typical / count)
            left = error if count == patients else _PASSED_ON * error  # nothing is risked on a step that all take
            yield _Branch(Opening(specialists, count, gains.mean(axis=0), margin), referred, left, chance_variance)

    def _first_shares(self, specialists: np.ndarray, aim: int) -> np.ndarray:
        """Two thirds of the error go to whoever does best at later visits: those of patients who began elsewhere."""
        later, n = self._cohort.depth > 0, len(self._cohort.specialists)
        seen, surprise = self._cohort.specialist[later], self._pathways.surprise[later, aim]
        excess = np.bincount(seen, surprise, n) / np.sqrt(np.bincount(seen, minlength=n) + 1)
        is_favourite = np.arange(len(specialists)) == excess[specialists].round(9).argmin()
        return (np.where(is_favourite, 2, 0) + 1 / len(specialists)) / 3

    def _costs(self, fork: _Fork, referred: StandIns) -> np.ndarray:
        """A value for each patient, (patients, measures), whose mean is the plan's cost. It works back to the start."""
        costs = referred.for_all(self._pathways.ahead_of(fork.visits[referred.rows]))
        while fork.arrival:
            fork, referred, stayed = fork.arrival
            costs = referred.for_all(self._pathways.before(fork.visits[referred.rows], stayed, costs))
        return costs

    def _unlogged_variance(self, first: int) -> np.ndarray:
        """The wait for a first visit is itself an estimate."""
        change = (np.arange(len(self._firsts)) == first) - self._firsts / self._firsts.sum()
        return change**2 @ self._first_variance

    def next_fork(self, fork: _Fork, branch: _Branch) -> _Fork | None:
        referred, visits = branch.referred, fork.visits[branch.referred.rows]
        if not (stayed := self._pathways.stayers(visits)):
            return None
        going_on = np.flatnonzero(~self._pathways.diagnosing[visits])[stayed.rows]
        weights = (fork.weights[referred.rows] * referred.weights)[going_on] * stayed.weights
        opening, _, error, chance_variance = branch
        arrival = _Arrival(fork, referred, stayed)
        return _Fork(opening.specialists, visits[going_on] + 1, weights, error, chance_variance, arrival)
