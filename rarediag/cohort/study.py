"""From a log to a plan with its evidence, and a scenario that continues the plan."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rarediag.cohort import description
from rarediag.cohort.covariates import Baseline
from rarediag.cohort.judgement import Evidence, judge, judge_subgroups, tidy
from rarediag.cohort.log import Log
from rarediag.cohort.measures import Measure, has_days, listed_costs, measures_of
from rarediag.cohort.network import Estimator, fit_network
from rarediag.cohort.pathways import Cohort, pathways
from rarediag.cohort.results import Adjustment, Fit, Judgement, Step, Support
from rarediag.cohort.selection import Selection
from rarediag.errors import UserError
from rarediag.evaluation.log_evidence import SUPPORTED, support
from rarediag.files.sheet import Sheet
from rarediag.model.fitted import FittedScenario
from rarediag.names import name_key
from rarediag.planning.budget import Budget
from rarediag.planning.orders.planner import OrderPlanner
from rarediag.planning.plan import Plan

PLANNING_SECONDS = 2.0
ANYONE = "any specialist"


class Question(NamedTuple):
    """What the user asks of a log. `FitSettings` describes each."""

    covariates: Sequence[str] | None = None
    by: str | None = None
    randomised: bool = False
    minimise: str | None = None
    min_count: int = 5
    dates: str | None = None


class Source(NamedTuple):
    log: Log
    sheet: Sheet
    taken: Sequence[str]  # the columns that make up the pathways


def study(source: Source, selection: Selection, question: Question, estimator: Estimator) -> tuple[FittedScenario, Fit]:
    log, min_count = source.log, question.min_count
    traced = pathways(log, selection)
    cohort, flow = traced.cohort, traced.flow
    measures, timeline = measures_of(log, cohort, traced.rows, has_days(log) or question.minimise == "days")
    aim = question.minimise or ("days" if timeline and not timeline.is_regular else "visits")
    if aim not in measures:
        raise UserError("minimise=money needs columns.cost=, the column with each visit's cost")
    baseline = Baseline(source.sheet, log, cohort, traced.rows, question.dates)
    covariates = baseline.covariates(source.taken, question.covariates)
    groups = baseline.groups(question.by, source.taken) if question.by else None

    evidence = Evidence(cohort, measures, covariates.features)
    judgement = judge(evidence, aim, min_count)
    opening = judgement.plan.opening
    network = _network(cohort, measures[aim], 2 if aim == "money" else 0, estimator, min_count)
    plan = _continued(network, judgement, cohort)
    first = cohort.specialists.index(opening[0]) if opening else None
    seen_by = np.bincount(cohort.specialist)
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
        covariates=Adjustment(used=covariates.used, set_aside=covariates.set_aside),
        by=judge_subgroups(evidence, question.by, groups, aim, min_count) if question.by and groups else None,
        recorders=description.recorders(traced, selection.exclude, min_count),
        log=_support(network, plan.order, len(opening), min(len(cohort.specialists), int(cohort.length.max()) + 1)),
        flow=flow | {"rare": int(seen_by[seen_by < min_count].sum())},
        curves=description.curves(cohort, timeline, first, min_count),
        pathways=description.commonest_pathways(cohort, timeline, min_count),
    )


def _network(cohort: Cohort, measure: Measure, decimals: int, estimator: Estimator, min_count: int) -> FittedScenario:
    network = fit_network(_without_rare(cohort, min_count), estimator, min_count)
    positions = {name_key(name): i for i, name in enumerate(network.specialists)}
    specialist = np.array([positions.get(name_key(name), -1) for name in cohort.specialists])[cohort.specialist]
    return network.at_costs(listed_costs(specialist, network.n, measure, min_count, decimals))


def _without_rare(cohort: Cohort, min_count: int) -> Cohort:
    """A scenario names its specialists, so it leaves out those whom few saw, and the diagnoses that they made."""
    is_common = np.bincount(cohort.specialist) >= min_count
    if is_common.all():
        return cohort
    if not is_common.any():
        alone = np.zeros(len(cohort.length), dtype=np.int8)
        return replace(cohort, specialists=[ANYONE], specialist=alone, length=alone + np.int64(1), meanwhile=None)
    kept = is_common[cohort.specialist]
    diagnosed = cohort.diagnosed & kept[cohort.starts + cohort.credited]
    length = np.bincount(cohort.patient[kept], minlength=len(diagnosed))
    later = kept & (cohort.depth > cohort.credited[cohort.patient])
    meanwhile = np.bincount(cohort.patient[later], minlength=len(diagnosed)) * diagnosed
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
    allowed = not_worse or network.indices(list(firsts)[:1]) or taken or plan.order
    return plan if plan.order[0] in allowed else best([next(i for i in plan.order if i in allowed)])


def _support(network: FittedScenario, order: list[int], opening: int, horizon: int) -> Support:
    steps = [
        Step(specialist=name, patients=patients, supported=patients >= SUPPORTED, in_opening=k < opening)
        for k, (name, patients) in enumerate(zip(network.names(order), support(network, order), strict=True))
    ]
    return Support(horizon=horizon, steps=steps)
