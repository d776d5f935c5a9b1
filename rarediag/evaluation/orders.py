"""The fast path: where all patients follow one order at fixed costs, one pass over it gives their outcomes."""

from collections.abc import Sequence

import numpy as np

from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.outcomes import Outcomes, Tally
from rarediag.model import Scenario
from rarediag.model.sets import sets_before


def survival(scenario: Scenario, order: Sequence[int] | np.ndarray) -> np.ndarray:
    """The share of each disease that no rule has diagnosed after 0, 1, … visits: (len(order) + 1, diseases)."""
    visits = np.array(order, dtype=np.int64)
    undiagnosed = np.ones((len(visits) + 1, len(scenario.diseases)))
    np.cumprod(1 - scenario.hazards(sets_before(visits), visits, last_rule=False), axis=0, out=undiagnosed[1:])
    return undiagnosed


def order_cost(scenario: Scenario, order: Sequence[int]) -> Distribution:
    """As if no one strayed, and each visit cost its mean."""
    return Distribution.of_visits(scenario.costs[list(order)], survival(scenario, order)[:-1] @ scenario.prevalence)


def follow_order(scenario: Scenario, order: Sequence[int], percentiles: bool) -> Outcomes:
    undiagnosed = survival(scenario, order)
    ended = -np.diff(undiagnosed[:-1], axis=0, append=0)
    tally = Tally(scenario, percentiles)
    tally.add(np.arange(scenario.n), scenario.costs[list(order)].cumsum(), ended)
    return tally.outcomes(undiagnosed[-1])
