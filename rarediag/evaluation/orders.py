"""The fast path: where all patients follow one order at fixed costs, one pass over it gives their outcomes."""

from collections.abc import Sequence

import numpy as np

from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.outcomes import Outcomes, Tally
from rarediag.model import Scenario


def order_cost(scenario: Scenario, order: Sequence[int]) -> Distribution:
    """As if no one strayed, and each visit cost its mean."""
    return Distribution.of_visits(scenario.costs[list(order)], scenario.waiting(order, scenario.prevalence))


def follow_order(scenario: Scenario, order: Sequence[int], percentiles: bool) -> Outcomes:
    undiagnosed = scenario.survival(order)
    ended = -np.diff(undiagnosed[:-1], axis=0, append=0)
    tally = Tally(scenario, percentiles)
    tally.add(np.arange(scenario.n), scenario.costs[list(order)].cumsum(), ended)
    return tally.outcomes(undiagnosed[-1])
