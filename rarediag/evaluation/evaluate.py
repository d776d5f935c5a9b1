"""The one way from a policy to its outcomes: exact within a budget of work, and beyond it sampled."""

from rarediag.evaluation.histories import Enumeration, TooMuchWork
from rarediag.evaluation.orders import follow_order
from rarediag.evaluation.outcomes import Outcomes
from rarediag.evaluation.sampling import follow_common_patients, follow_sampled_patients, follow_sampled_routes
from rarediag.model import Order, Policy, Scenario
from rarediag.model.patients import simplified

WORK = 2e8  # hazards or their like: about a second. It is counted, not timed, so that results repeat.


def evaluate(scenario: Scenario, policy: Policy, work: float = WORK, percentiles: bool = False) -> Outcomes:
    """`percentiles` asks for each disease's 90th percentile too, which takes memory."""
    if not scenario.has_hazards:
        return follow_common_patients(scenario, policy)
    if outcomes := exact_outcomes(scenario, policy, work, percentiles):
        return outcomes
    merged, groups = scenario.merged
    sample = follow_sampled_patients if policy.reads_signs else follow_sampled_routes
    return sample(merged, policy, work).for_diseases(groups)


def exact_outcomes(scenario: Scenario, policy: Policy, work: float, percentiles: bool = False) -> Outcomes | None:
    """None if they would take more than `work`. An order that all follow at fixed costs is exact at any size."""
    if not scenario.has_hazards:
        return None
    merged, groups = scenario.merged
    policy = simplified(scenario, policy)
    if isinstance(policy, Order) and scenario.adherence == 1 and not scenario.visit_costs.vary:
        return follow_order(merged, policy.specialists, percentiles).for_diseases(groups)
    try:
        return Enumeration(merged, policy, work).outcomes(percentiles).for_diseases(groups)
    except TooMuchWork:
        return None
