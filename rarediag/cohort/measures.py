"""What a pathway costs: in distinct specialists, in visits, in days and in money."""

from typing import NamedTuple

import numpy as np

from rarediag.cohort.dates import DAY
from rarediag.cohort.log import Log
from rarediag.cohort.pathways import Cohort, Rows

_VALUES = 12  # that stand for a specialist's cost in a scenario; few enough for totals to be listed exactly
_FEWEST_WAITS = 5  # for a specialist's own average


class Measure(NamedTuple):
    """Two ways to share out the same costs over a cohort's first visits to each specialist."""

    stages: np.ndarray  # that visit, and every return to anyone before the next new specialist
    meetings: np.ndarray  # that visit, and every return to that specialist; NaN where the log does not show it
    first_variance: np.ndarray  # (n,): of the estimate that stands in for what the log does not show


class Stages(NamedTuple):
    """The `stages` of all measures, side by side."""

    names: list[str]
    costs: np.ndarray  # (visits, measures)
    first_variance: np.ndarray  # (n, measures)

    @classmethod
    def of(cls, measures: dict[str, Measure]) -> "Stages":
        costs = np.column_stack([measure.stages for measure in measures.values()])
        return cls(list(measures), costs, np.column_stack([measure.first_variance for measure in measures.values()]))

    def take(self, visits: np.ndarray) -> "Stages":
        return self._replace(costs=self.costs[visits])


class Timeline(NamedTuple):
    waits: np.ndarray  # the days before each first visit to a specialist; NaN for a patient's very first
    followed: np.ndarray  # each patient's days from that one to the diagnosis, or else to their last visit
    is_regular: bool  # all gaps are equal, as in made-up dates, so days say no more than visits


def has_days(log: Log) -> bool:
    """Spreadsheets and SAS write a date as a count of days in five digits. Other numbers may only count visits."""
    return log.is_calendar or not ((log.time < 10_000) | (log.time > 80_000)).any()


def measures_of(log: Log, cohort: Cohort, rows: Rows, with_days: bool) -> tuple[dict[str, Measure], Timeline | None]:
    stage = np.cumsum(rows.is_first) - 1
    exact = np.zeros(len(cohort.specialists))

    def measure(costs: np.ndarray) -> Measure:
        return Measure(np.bincount(stage, costs), np.bincount(rows.meeting, costs), exact)

    day = _days(log, log.time[rows.kept])
    ones = np.broadcast_to(1.0, len(cohort.specialist))
    measures = {"specialists": Measure(ones, ones, exact), "visits": measure(_is_visit(rows.meeting, day))}
    timeline = None
    if with_days:
        measures["days"], timeline = _in_days(cohort, rows, stage, day, _days(log, rows.diagnosed_at))
    if log.money is not None:
        measures["money"] = measure(log.money[rows.kept])
    return measures, timeline


def _in_days(
    cohort: Cohort, rows: Rows, stage: np.ndarray, day: np.ndarray, diagnosed_on: np.ndarray
) -> tuple[Measure, Timeline]:
    """A row costs the days since the row before. `stage` and `day` have an entry for each row kept."""
    opens = np.flatnonzero(rows.is_first)[cohort.starts]
    last_day = day[np.append(opens[1:], len(day)) - 1]
    end = np.where(cohort.diagnosed, diagnosed_on, last_day)
    gaps = np.diff(day, prepend=0)
    gaps[opens] = np.nan
    shown = gaps[~np.isnan(gaps)]
    timeline = Timeline(gaps[rows.is_first], end - day[opens], is_regular=bool((shown == shown[:1]).all()))

    costs = np.nan_to_num(gaps)
    stages, meetings = np.bincount(stage, costs), np.bincount(rows.meeting, costs)
    usual, variance = _usual_waits(cohort, timeline.waits)
    stages[cohort.starts] += usual[cohort.specialist[cohort.starts]]  # the log lacks the wait for a first visit
    stages[cohort.starts + cohort.length - 1] += end - last_day  # a diagnosis may come after the last visit
    meetings[cohort.starts] = np.nan
    return Measure(stages, meetings, variance), timeline


def _days(log: Log, time: np.ndarray) -> np.ndarray:
    return np.floor(time / DAY) if log.is_calendar else time


def _is_visit(meeting: np.ndarray, day: np.ndarray) -> np.ndarray:
    """Rows of one patient, specialist and day, such as the lines of a bill, are one visit."""
    order = np.argsort(meeting, kind="stable")
    is_visit = np.ones(len(day), dtype=bool)
    is_visit[order[1:]] = (np.diff(meeting[order]) != 0) | (np.diff(day[order]) != 0)
    return is_visit


def _usual_waits(cohort: Cohort, waits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each specialist's mean wait, and the variance of that mean. One with few waits could be like any other."""
    known, n = ~np.isnan(waits), len(cohort.specialists)
    if not known.any():
        return np.zeros(n), np.zeros(n)
    specialist, waits = cohort.specialist[known], waits[known]
    count = np.bincount(specialist, minlength=n)
    mean = np.bincount(specialist, waits, n) / count.clip(1)
    variance = np.bincount(specialist, (waits - mean[specialist]) ** 2, n) / (count * (count - 1)).clip(1)
    has_own = count >= _FEWEST_WAITS
    return np.where(has_own, mean, waits.mean()), np.where(has_own, variance, waits.var())


def listed_costs(
    specialist: np.ndarray, n: int, meetings: np.ndarray, min_count: int, decimals: int
) -> list[list[float]]:
    """Equally likely costs for each of `n` specialists. Each is the mean of at least `min_count` patients'."""
    known = ~np.isnan(meetings)
    specialist, costs = specialist[known], meetings[known]

    def listed(own: np.ndarray) -> list[float]:
        if len(own) < min_count:
            return []
        own = np.sort(own)
        parts = np.array_split(own, min(_VALUES, len(own) // min_count))
        # A scenario has no free visit.
        values = [max(round(float(part.mean()), decimals), 10.0**-decimals) for part in parts]
        return values[:1] if values[0] == values[-1] else values

    anyone = listed(costs) or [1.0]
    return [listed(costs[specialist == i]) or anyone for i in range(n)]
