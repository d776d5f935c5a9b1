"""From the openings that a log can judge to a plan: the one with the surest gain, or else none."""

import math
from typing import Any, NamedTuple

import numpy as np

from rarediag.cohort.cells import Labels
from rarediag.cohort.measures import Stages
from rarediag.cohort.openings import ERROR, Opening, compare
from rarediag.cohort.pathways import Cohort
from rarediag.cohort.results import (
    EValue,
    Finding,
    Interval,
    Judged,
    Judgement,
    Mean,
    Means,
    OpeningPlan,
    Subgroup,
    Subgroups,
)

_PROMISING = 2 / 3  # of its margin: a smaller gain is so often luck that the plan is to change nothing


class Evidence(NamedTuple):
    cohort: Cohort
    stages: Stages
    features: np.ndarray

    def take(self, patients: np.ndarray) -> "Evidence":
        visits = self.cohort.visits_of(patients)
        return Evidence(self.cohort.take(patients), self.stages.take(visits), self.features[patients])


def judge(evidence: Evidence, aim: str, min_count: int, error: float = ERROR) -> Judgement:
    cohort, measures = evidence.cohort, evidence.stages.names
    practice, spread, openings = compare(cohort, evidence.stages, evidence.features, aim, min_count, error)
    column = measures.index(aim)
    openings.sort(key=lambda opening: -tidy(opening.low[column]))
    plan = Opening((), len(cohort.length), np.zeros(len(measures)), np.zeros(len(measures)))
    if openings and openings[0].gain[column] > _PROMISING * openings[0].margin[column]:
        plan = openings[0]
    e_value = None
    if tidy(plan.low[column]) > 0:
        estimate, low = (_e_value(gain[column] / spread[column]) for gain in (plan.gain, plan.low))
        e_value = EValue(estimate=estimate, low=low)

    def names(opening: Opening) -> list[str]:
        return [cohort.specialists[i] for i in opening.specialists]

    def interval(opening: Opening, i: int) -> Interval:
        gain, high = opening.gain[i], opening.gain[i] + opening.margin[i]
        high = min(high, max(practice[i], gain))  # no plan saves more than everything
        return Interval(estimate=tidy(gain), low=tidy(opening.low[i]), high=tidy(high))

    def means(i: int) -> Means:
        today, planned = Mean(mean=tidy(practice[i])), Mean(mean=tidy(practice[i] - plan.gain[i]))
        return Means(current_practice=today, plan=planned, gain=interval(plan, i))

    specialists = means(0)
    others: dict[str, Any] = {name: means(i) for i, name in enumerate(measures) if i}
    judged = [Judged(opening=names(each), patients=each.patients, gain=interval(each, column)) for each in openings]
    return Judgement(
        patients=len(cohort.length),
        finding=_finding(judged),
        current_practice=specialists.current_practice,
        plan=OpeningPlan(mean=specialists.plan.mean, opening=names(plan)),
        gain=specialists.gain,
        e_value=e_value,
        openings=judged,
        **others,
    )


def judge_subgroups(evidence: Evidence, column: str, groups: Labels, aim: str, min_count: int) -> Subgroups:
    """The groups share one chance of error, since one of many would otherwise seem to gain by luck."""
    members = {name: np.flatnonzero(groups.codes == i) for i, name in enumerate(groups.names)}
    members[f"no {column}"] = np.flatnonzero(groups.codes < 0)
    shown = {name: patients for name, patients in members.items() if len(patients) >= min_count}
    judged = [
        Subgroup(name=name, **dict(judge(evidence.take(patients), aim, min_count, ERROR / len(shown))))
        for name, patients in shown.items()
    ]
    return Subgroups(column=column, groups=judged, others=len(groups.codes) - sum(map(len, shown.values())))


def tidy(value: float) -> float:
    """Without the last digits, which depend on the order of the log's rows."""
    return round(float(value), 8) + 0  # adding 0 turns -0.0 into 0.0


def _finding(judged: list[Judged]) -> Finding:
    if not judged:
        return "too_few"
    if judged[0].gain.low > 0:
        return "gain"
    return "no_gain" if all(each.gain.high < 0 for each in judged) else "cannot_tell"


def _e_value(effect: float) -> float:
    """VanderWeele and Ding's, for a difference of `effect` standard deviations."""
    ratio = math.exp(0.91 * effect)
    return tidy(ratio + math.sqrt(ratio * (ratio - 1)))
