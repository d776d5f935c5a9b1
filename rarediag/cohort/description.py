"""Today's pathways as the log shows them, with no adjustment. No figure here is of fewer than `min_count` patients."""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rarediag.cohort.measures import Timeline
from rarediag.cohort.pathways import Cohort, Traced
from rarediag.cohort.results import Beginning, Curve, Recorder
from rarediag.names import name_key

MOST_PATHWAYS, LONGEST_PATHWAY = 24, 4
_MOST_POINTS = 60
_NEARLY_ALL = 2 / 3  # of diagnoses


class KaplanMeier(NamedTuple):
    """At each of some times, the patients still at risk, and the share diagnosed with its 95% band."""

    times: np.ndarray
    at_risk: np.ndarray
    diagnosed: np.ndarray
    low: np.ndarray
    high: np.ndarray


def curves(cohort: Cohort, timeline: Timeline | None, first: int | None, min_count: int) -> list[Curve]:
    """Of all patients or, if the plan has a `first` referral, of those who began with it and of the others."""
    groups = {"all patients": np.ones(len(cohort.length), dtype=bool)}
    if first is not None:
        began = cohort.specialist[cohort.starts] == first
        groups = {f"began with {cohort.specialists[first]}": began, "began elsewhere": ~began}
    axes = {"specialists": (cohort.length, np.arange(1.0, cohort.length.max() + 1))}
    if timeline:
        axes["days"] = timeline.followed, _grid(np.quantile(timeline.followed, 0.98))
    found = []
    for measure, (times, grid) in axes.items():
        for label, patients in groups.items():
            if patients.sum() >= min_count:
                curve = kaplan_meier(times[patients], cohort.diagnosed[patients], grid)
                has_enough = curve.at_risk >= min_count
                shown = {key: values[has_enough].tolist() for key, values in curve._asdict().items()}
                found.append(Curve(measure=measure, label=label, **shown))
    return found


def _grid(end: float) -> np.ndarray:
    """Times from 0 to `end`, in the smallest round step that needs no more than `_MOST_POINTS` of them."""
    round_steps = (digit * 10.0**power for power in range(20) for digit in (1, 2, 5))
    step = next(step for step in round_steps if end <= _MOST_POINTS * step)
    return np.arange(0, end + step, step)


def kaplan_meier(times: np.ndarray, diagnosed: np.ndarray, grid: np.ndarray) -> KaplanMeier:
    """The band is Greenwood's, on the log–log scale."""
    moments, position = np.unique(times, return_inverse=True)
    at_risk = np.bincount(position)[::-1].cumsum()[::-1]
    events = np.bincount(position, diagnosed)
    passed = moments.searchsorted(grid, side="right")
    waiting = np.append(1, np.cumprod(1 - events / at_risk))[passed]
    variance = np.append(0, np.cumsum(events / at_risk / (at_risk - events).clip(1)))[passed]
    power = np.exp(1.96 * np.sqrt(variance) / np.log(waiting.clip(1e-12, 1 - 1e-12)))
    return KaplanMeier(
        times=grid,
        at_risk=np.append(at_risk, 0)[moments.searchsorted(grid)],
        diagnosed=(1 - waiting).round(4),
        low=(1 - waiting**power).round(4),
        high=(1 - waiting ** (1 / power)).round(4),
    )


def commonest_pathways(cohort: Cohort, timeline: Timeline | None, min_count: int) -> list[Beginning]:
    """The beginnings that most patients share. Each comes after the one that it lengthens."""
    diagnosing = cohort.diagnosing
    found: list[Beginning] = []

    def branches(path: tuple[int, ...], visits: np.ndarray) -> Iterator[tuple[int, tuple[int, ...], np.ndarray]]:
        taken = cohort.specialist[visits]
        for specialist in np.flatnonzero(np.bincount(taken) >= min_count).tolist():
            yield -int((taken == specialist).sum()), (*path, specialist), visits[taken == specialist]

    queue = sorted(branches((), cohort.starts))
    while queue and len(found) < MOST_PATHWAYS:
        _, path, visits = heapq.heappop(queue)
        diagnosed = int(diagnosing[visits].sum())
        found.append(
            Beginning(
                specialists=[cohort.specialists[i] for i in path],
                patients=len(visits),
                diagnosed=diagnosed if diagnosed >= min_count else None,
                wait=float(np.median(timeline.waits[visits])) if timeline and path[1:] else None,
            )
        )
        if len(path) < LONGEST_PATHWAY:
            goes_on = cohort.length[cohort.patient[visits]] > len(path)
            for branch in branches(path, visits[goes_on] + 1):
                heapq.heappush(queue, branch)
    return found


def recorders(traced: Traced, exclude: Sequence[str], min_count: int) -> list[Recorder]:
    """Who records nearly every diagnosis and, if they are excluded, who is then credited with nearly every one."""
    cohort, excluded = traced.cohort, set(map(name_key, exclude))
    credited = cohort.specialist[cohort.starts + cohort.credited][cohort.diagnosed]
    shares = [(name, count, traced.flow["diagnosed"]) for name, count in traced.recorders.items()]
    shares = [share for share in shares if name_key(share[0]) in excluded]
    shares += [(cohort.specialists[i], count, len(credited)) for i, count in enumerate(np.bincount(credited).tolist())]
    return [
        Recorder(specialist=name, share=count / total, excluded=name_key(name) in excluded)
        for name, count, total in shares
        if count >= max(min_count, _NEARLY_ALL * total)
    ]
