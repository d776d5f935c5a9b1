"""From a log to a plan with its evidence, and a scenario that continues the plan."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from rarediag.cohort import description
from rarediag.cohort.judgement import judge, judge_subgroups, tidy
from rarediag.cohort.measures import listed_costs
from rarediag.cohort.network import Estimator, fit_network
from rarediag.cohort.observation import Observed, Question
from rarediag.cohort.pathways import Cohort
from rarediag.cohort.results import Fit, Judgement, OrderStep, Support
from rarediag.evaluation.log_evidence import SUPPORTED, support
from rarediag.model.fitted import FittedScenario
from rarediag.names import name_key
from rarediag.planning.budget import Budget
from rarediag.planning.orders.planner import OrderPlanner
from rarediag.planning.plan import Plan

PLANNING_SECONDS = 2.0
ANYONE = "any specialist"


def study(observed: Observed, question: Question, estimator: Estimator) -> tuple[FittedScenario, Fit]:
    evidence, aim, timeline, flow = observed.evidence, observed.aim, observed.timeline, observed.flow
    cohort, min_count = evidence.cohort, question.min_count
    judgement = judge(evidence, aim, min_count)
    opening = judgement.plan.opening
    decimals = 2 if aim == "money" else 0
    network = _network(cohort, observed.meetings, decimals, estimator, min_count)
    plan = _continued(network, judgement, cohort)
    first = cohort.specialists.index(opening[0]) if opening else None
    subgroups = None
    if question.by and observed.groups:
        subgroups = judge_subgroups(evidence, question.by, observed.groups, aim, min_count)
    seen_by = np.bincount(cohort.specialist)
    horizon = min(len(cohort.specialists), int(cohort.length.max()) + 1)
    found: dict[str, Any] = dict(judgement) | {key: flow[key] for key in ("patients", "diagnosed", "censored")}
    found["plan"] = judgement.plan.but(network_mean=tidy(plan.cost.mean), proven=plan.proven)
    return network, Fit(
        **found,
        specialists=network.n,
        diseases=len(network.diseases),
        order=network.names(plan.order),
        minimise=aim,
        randomised=question.randomised,
        min_count=min_count,
        covariates=observed.adjustment,
        by=subgroups,
        recorders=observed.recorders,
        log=_support(network, plan.order, len(opening), horizon),
        flow=flow | {"rare": int(seen_by[seen_by < min_count].sum())},
        curves=description.curves(cohort, timeline, first, min_count),
        pathways=description.commonest_pathways(cohort, timeline, min_count),
    )


def _network(
    cohort: Cohort, meetings: np.ndarray, decimals: int, estimator: Estimator, min_count: int
) -> FittedScenario:
    network = fit_network(_without_rare(cohort, min_count), estimator, min_count)
    positions = {name_key(name): i for i, name in enumerate(network.specialists)}
    specialist = np.array([positions.get(name_key(name), -1) for name in cohort.specialists])[cohort.specialist]
    return network.at_costs(listed_costs(specialist, network.n, meetings, min_count, decimals))


def _without_rare(cohort: Cohort, min_count: int) -> Cohort:
    """A scenario names its specialists, so it leaves out those whom few saw, and the diagnoses that they made."""
    is_common = np.bincount(cohort.specialist) >= min_count
    if is_common.all():
        return cohort
    if not is_common.any():
        alone = np.zeros(len(cohort.length), dtype=np.int8)
        return replace(
            cohort, specialists=[ANYONE], specialist=alone, length=np.ones_like(cohort.length), meanwhile=None
        )
    kept = is_common[cohort.specialist]
    diagnosed = cohort.diagnosed & kept[cohort.starts + cohort.credited]
    length = np.bincount(cohort.patient[kept], minlength=len(diagnosed))
    later = kept & (cohort.depth > cohort.credited[cohort.patient])
    meanwhile = np.where(diagnosed, np.bincount(cohort.patient[later], minlength=len(diagnosed)), 0)
    names = [name for name, common in zip(cohort.specialists, is_common, strict=True) if common]
    specialist = (np.cumsum(is_common) - 1).astype(np.int8)[cohort.specialist[kept]]
    patients = (column[length > 0] for column in (length, diagnosed, cohort.disease, meanwhile))
    return Cohort(names, cohort.diseases, specialist, *patients)


def _continued(network: FittedScenario, judgement: Judgement, cohort: Cohort) -> Plan:
    """The network's best order after the opening. With none, it starts where the log has most to say for it."""
    planner = OrderPlanner(network)

    def best(first: Sequence[int]) -> Plan:
        return planner.solve(first=first, budget=Budget(PLANNING_SECONDS, clock=False))

    if judgement.plan.opening:
        return best(network.indices(judgement.plan.opening))
    plan = best([])
    firsts = {each.opening[0]: each.gain for each in judgement.openings if len(each.opening) == 1}
    not_worse = network.indices(name for name, gain in firsts.items() if gain.high >= 0)
    began = {name_key(cohort.specialists[i]) for i in np.unique(cohort.specialist[cohort.starts])}
    taken = [i for i, name in enumerate(network.specialists) if name_key(name) in began]
    surest = network.indices(list(firsts)[:1])
    allowed = not_worse or surest or taken or plan.order  # from the most evidence to the least
    start = next(i for i in plan.order if i in allowed)
    return plan if start == plan.order[0] else best([start])


def _support(network: FittedScenario, order: list[int], opening: int, horizon: int) -> Support:
    steps = [
        OrderStep(specialist=name, patients=patients, supported=patients >= SUPPORTED, in_opening=k < opening)
        for k, (name, patients) in enumerate(zip(network.names(order), support(network, order), strict=True))
    ]
    return Support(horizon=horizon, steps=steps)
