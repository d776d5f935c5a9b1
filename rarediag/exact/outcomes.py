"""What happens to patients under a policy: exactly for an order, and for a stochastic policy where it can be."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rarediag.exact.distribution import Distribution
from rarediag.model import Scenario
from rarediag.model.patients import Referrals, sample_pathways
from rarediag.model.sets import members, sets_before

MAX_EXACT_SPECIALISTS = 16
MAX_EXACT_HAZARDS = 2**27  # about a second
SAMPLED_PATIENTS = 50_000


@dataclass(frozen=True)
class Outcomes:
    cost: Distribution
    by_consultation: np.ndarray  # (n,): the share diagnosed at the first consultation, the second, …
    exact: bool = True


def survival(scenario: Scenario, order: Sequence[int] | np.ndarray) -> np.ndarray:
    """The share of each disease still undiagnosed after 0, 1, … visits of `order`: (len(order) + 1, diseases)."""
    visits = np.array(order, dtype=np.int64)
    undiagnosed = np.ones((len(visits) + 1, len(scenario.diseases)))
    np.cumprod(1 - scenario.hazards(sets_before(visits), visits), axis=0, out=undiagnosed[1:])
    return undiagnosed


def order_outcomes(scenario: Scenario, order: Sequence[int], after: int = 0) -> Outcomes:
    """The outcomes of a full order; with `after`, what remains for a patient undiagnosed by its first visits."""
    undiagnosed = survival(scenario, order)[after:] @ scenario.prevalence
    shares = np.maximum(-np.diff(undiagnosed), 0) / undiagnosed[0]
    return Outcomes(Distribution(np.cumsum(scenario.costs[list(order[after:])]), shares), shares)


def fits_exactly(scenario: Scenario) -> bool:
    """Whether a stochastic policy can be followed through every set of specialists."""
    hazards = 2 ** (scenario.n - 1) * scenario.n * len(scenario.diseases)
    return scenario.n <= MAX_EXACT_SPECIALISTS and hazards <= MAX_EXACT_HAZARDS


def stochastic_outcomes(scenario: Scenario, referrals: Referrals) -> Outcomes:
    """The outcomes of a policy that draws its referrals: exact if the scenario is small enough, else sampled."""
    if fits_exactly(scenario):
        return _follow_every_set(scenario, referrals)
    pathways = sample_pathways(scenario, referrals, SAMPLED_PATIENTS, np.random.default_rng(0))
    by_consultation = np.bincount(pathways.length - 1, minlength=scenario.n) / SAMPLED_PATIENTS
    return Outcomes(Distribution.of(pathways.cost), by_consultation, exact=False)


def _follow_every_set(scenario: Scenario, referrals: Referrals) -> Outcomes:
    """Push the undiagnosed patients of each disease from the sets of one size to those of the next."""
    all_sets = np.arange(scenario.everyone + 1)
    sizes = np.bitwise_count(all_sets)
    diagnosed = np.zeros(len(all_sets))
    sets, waiting = all_sets[:1], scenario.prevalence[None]
    for size in range(1, scenario.n + 1):
        larger = all_sets[sizes == size]
        still_waiting = np.zeros((len(larger), len(scenario.diseases)))
        chances = referrals(sets)
        for specialist in range(scenario.n):
            rows = np.flatnonzero(sets >> specialist & 1 == 0)
            sent = waiting[rows] * chances[rows, specialist, None]
            found = sent * scenario.hazards(sets[rows], np.full(len(rows), specialist))
            reached = sets[rows] | 1 << specialist
            diagnosed[reached] += found.sum(axis=1)
            still_waiting[larger.searchsorted(reached)] += sent - found
        sets, waiting = larger, still_waiting
    cost = Distribution.of(members(all_sets[1:], scenario.n) @ scenario.costs, diagnosed[1:])
    return Outcomes(cost, np.bincount(sizes, diagnosed)[1:])
