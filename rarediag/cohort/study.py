"""From a cohort to a network, a plan and a verdict."""

from typing import Any, NamedTuple

import numpy as np

from rarediag.cohort.network import Estimator, fit_network, in_terms_of
from rarediag.cohort.pathways import Cohort
from rarediag.cohort.validation import held_out_count, validate
from rarediag.evaluation.log_evidence import evidence
from rarediag.model.fitted import FittedScenario
from rarediag.planning.budget import Budget
from rarediag.planning.orders.planner import OrderPlanner

PLANNING_SECONDS = 2.0


class Study(NamedTuple):
    network: FittedScenario
    summary: dict[str, Any]


def study(cohort: Cohort, estimator: Estimator, seed: int = 0) -> Study:
    """The network and its plan never see the held-out patients' outcomes, so those can judge any order made from it."""
    rng = np.random.default_rng(seed)
    cohort = (in_terms_of(cohort, estimator.prior) if estimator.prior else cohort).shuffled(rng)
    count = held_out_count(cohort)
    network = fit_network(cohort, estimator, used=np.arange(len(cohort.length)) >= count)
    plan = OrderPlanner(network).solve(budget=Budget(PLANNING_SECONDS, clock=False))
    network.held_out, gain = validate(cohort, count, plan.order, rng)
    found = evidence(network, plan.order)
    summary = {
        "specialists": network.n,
        "diseases": len(network.diseases),
        "order": network.names(plan.order),
        "current_practice": found["current_practice"],
        "plan": found["cost"] | {"network_mean": plan.cost.mean, "proven": plan.proven},
        "gain": gain._asdict(),
        "log": found["log"],
    }
    return Study(network, summary)
