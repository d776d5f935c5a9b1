"""Find the visit at which each diagnosis of a second file was made."""

from typing import NamedTuple

import numpy as np

from rarediag.cohort.dates import DAY, Times


class Joined(NamedTuple):
    time: np.ndarray  # for each diagnosis, that of its visit, or NaN
    flagged: np.ndarray  # the visits' rows at which one was made


def by_visit_id(visits: np.ndarray, time: np.ndarray, wanted: np.ndarray) -> Joined:
    """`visits` and `wanted` hold keys, or −1. A visit of several rows ends with its last."""
    keys, key = np.unique(np.append(visits, wanted), return_inverse=True)
    of_row, of_diagnosis = key[: len(visits)], key[len(visits) :]
    end = np.full(len(keys), np.nan)
    np.fmax.at(end, of_row, time)
    end[keys < 0] = np.nan
    return Joined(end[of_diagnosis], np.isin(of_row, of_diagnosis) & (time == end[of_row]))


def by_day(patient: np.ndarray, times: Times, diagnosed: np.ndarray, when: Times) -> tuple[Joined, np.ndarray]:
    """The patient's last visit of that day up to the diagnosis, or else their first after it on that day.

    Also gives the days from each diagnosis to the patient's next visit.
    """
    until = when.values
    if when.is_calendar:  # a date with no time of day takes in all that day's visits
        until = np.where(until % DAY == 0, until + DAY - 1e-3, until)
    moment = np.unique(np.append(times.values, until), return_inverse=True)[1]
    keys = np.append(patient, diagnosed).astype(np.int64) << 32 | moment
    visits, wanted = keys[: len(patient)], keys[len(patient) :]
    order = np.argsort(visits)
    later = visits[order].searchsorted(wanted, side="right")
    before, after = order[(later - 1).clip(0)], order[later.clip(max=len(order) - 1)]

    def days_to(rows: np.ndarray) -> np.ndarray:
        return np.where((patient[rows] == diagnosed) & (diagnosed >= 0), times.days[rows] - when.days, np.nan)

    row = np.where(days_to(before) == 0, before, after)
    found = days_to(row) == 0
    joined = Joined(np.where(found, times.values[row], np.nan), np.isin(visits, visits[row[found]]))
    ahead = days_to(after)
    return joined, np.where((ahead > 0) & when.is_calendar, ahead, np.inf)
