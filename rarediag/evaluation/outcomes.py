"""What happens to patients under a policy: exactly for an order, and for a stochastic policy where it can be."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from rarediag.evaluation.distribution import Distribution
from rarediag.model import Scenario
from rarediag.model.patients import Referrals, draw_rows
from rarediag.model.sets import members, sets_before

MAX_EXACT_SPECIALISTS = 16
MAX_EXACT_HAZARDS = 2**27  # about a second
SAMPLED_HAZARDS = 2**26
FEWEST_ORDERS, MOST_ORDERS = 100, 10_000


@dataclass(frozen=True)
class Outcomes:
    cost: Distribution
    by_consultation: np.ndarray  # (n,): the share diagnosed at the first consultation, the second, …
    by_disease: np.ndarray  # (diseases,): the mean cost
    exact: bool = True


def survival(scenario: Scenario, order: Sequence[int] | np.ndarray) -> np.ndarray:
    """The share of each disease still undiagnosed after 0, 1, … visits of `order`: (len(order) + 1, diseases)."""
    visits = np.array(order, dtype=np.int64)
    undiagnosed = np.ones((len(visits) + 1, len(scenario.diseases)))
    np.cumprod(1 - scenario.hazards(sets_before(visits), visits), axis=0, out=undiagnosed[1:])
    return undiagnosed


def order_outcomes(scenario: Scenario, order: Sequence[int]) -> Outcomes:
    waiting, costs = survival(scenario, order)[:-1], scenario.costs[list(order)]
    cost = Distribution.of_visits(costs, waiting @ scenario.prevalence)
    return Outcomes(cost, cost.shares, costs @ waiting)


def last_rule_shares(scenario: Scenario, order: Sequence[int]) -> np.ndarray:
    """The share of each disease that is diagnosed only because the last specialist diagnoses everyone."""
    hazards = scenario.hazards(sets_before(order)[-1:], np.array(order[-1:]), last_rule=False)[0]
    return survival(scenario, order[:-1])[-1] * (1 - hazards)


def fits_exactly(scenario: Scenario) -> bool:
    """Whether a stochastic policy can be followed through every set of specialists."""
    hazards = 2 ** (scenario.n - 1) * scenario.n * len(scenario.merged[0].diseases)
    return scenario.n <= MAX_EXACT_SPECIALISTS and hazards <= MAX_EXACT_HAZARDS


def stochastic_outcomes(scenario: Scenario, referrals: Referrals) -> Outcomes:
    """The outcomes of a policy that draws its referrals: exact if the scenario is small enough, else sampled."""
    merged, groups = scenario.merged
    outcomes = (_follow_every_set if fits_exactly(scenario) else _follow_sampled_orders)(merged, referrals)
    return replace(outcomes, by_disease=outcomes.by_disease[groups])


def _follow_every_set(scenario: Scenario, referrals: Referrals) -> Outcomes:
    """Push the undiagnosed share of each disease from the sets of one size to those of the next."""
    all_sets = np.arange(scenario.everyone + 1)
    sizes = np.bitwise_count(all_sets)
    diagnosed, by_disease = np.zeros(len(all_sets)), np.zeros(len(scenario.diseases))
    sets, waiting = all_sets[:1], np.ones((1, len(scenario.diseases)))
    for size in range(1, scenario.n + 1):
        larger = all_sets[sizes == size]
        still_waiting = np.zeros((len(larger), len(scenario.diseases)))
        chances = referrals(sets)
        by_disease += chances @ scenario.costs @ waiting
        for specialist in range(scenario.n):
            rows = np.flatnonzero(sets >> specialist & 1 == 0)
            sent = waiting[rows] * chances[rows, specialist, None]
            found = sent * scenario.hazards(sets[rows], np.full(len(rows), specialist))
            reached = sets[rows] | 1 << specialist
            diagnosed[reached] += found @ scenario.prevalence
            still_waiting[larger.searchsorted(reached)] += sent - found
        sets, waiting = larger, still_waiting
    cost = Distribution.of(members(all_sets[1:], scenario.n) @ scenario.costs, diagnosed[1:])
    return Outcomes(cost, np.bincount(sizes, diagnosed)[1:], by_disease)


def _follow_sampled_orders(scenario: Scenario, referrals: Referrals) -> Outcomes:
    """No referral depends on the disease, so draw whole orders and average their exact outcomes."""
    count = int(np.clip(SAMPLED_HAZARDS // (scenario.n * len(scenario.diseases)), FEWEST_ORDERS, MOST_ORDERS))
    rng = np.random.default_rng(0)
    seen, waiting = np.zeros(count, dtype=np.int64), np.ones((count, len(scenario.diseases)))
    costs, diagnosed = np.zeros((2, scenario.n, count))
    by_disease = np.zeros(len(scenario.diseases))
    for visit in range(scenario.n):
        specialist = draw_rows(referrals(seen), rng)
        costs[visit] = scenario.costs[specialist]
        by_disease += costs[visit] @ waiting / count
        found = waiting * scenario.hazards(seen, specialist)
        diagnosed[visit] = found @ scenario.prevalence
        waiting -= found
        seen |= 1 << specialist
    cost = Distribution.of(costs.cumsum(axis=0).ravel(), diagnosed.ravel())
    return Outcomes(cost, diagnosed.mean(axis=1), by_disease, exact=False)
