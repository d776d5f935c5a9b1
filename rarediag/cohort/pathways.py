"""From a log's rows to each patient's pathway: the distinct specialists seen, up to the diagnosis or the last visit."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from rarediag.cohort.cells import Labels
from rarediag.cohort.log import Diagnoses, Log
from rarediag.cohort.selection import Selection, commonest, grouped, positions_of
from rarediag.errors import UserError
from rarediag.model.sets import scramble


@dataclass(frozen=True)
class Cohort:
    """Pathways end to end in `specialist`. A patient who is not diagnosed by the end of theirs is censored."""

    specialists: Sequence[str]
    diseases: Sequence[str]
    specialist: np.ndarray  # (visits,)
    length: np.ndarray  # (patients,), at least 1
    diagnosed: np.ndarray
    disease: np.ndarray  # −1 where it is not named
    # For a diagnosis at a return visit: how many specialists were first seen between the two visits.
    meanwhile: np.ndarray | None = None

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.length) - self.length

    @cached_property
    def patient(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.length)), self.length)

    @property
    def depth(self) -> np.ndarray:
        """The visits before each one."""
        return np.arange(len(self.specialist)) - self.starts[self.patient]

    @property
    def seen(self) -> np.ndarray:
        """The set before each visit. The running sum may wrap around, and its differences are still right."""
        bits = np.int64(1) << self.specialist
        running = np.cumsum(bits) - bits
        return running - running[self.starts][self.patient]

    @property
    def diagnosing(self) -> np.ndarray:
        """Whether each visit was the last before the diagnosis."""
        flags = np.zeros(len(self.specialist), dtype=bool)
        flags[self.starts + self.length - 1] = self.diagnosed
        return flags

    @property
    def credited(self) -> np.ndarray:
        """For each patient, the depth of the referral that led to their diagnosis, or else of their last."""
        return self.length - 1 if self.meanwhile is None else self.length - 1 - self.meanwhile

    def visits_of(self, patients: np.ndarray) -> np.ndarray:
        length = self.length[patients]
        return np.repeat(self.starts[patients] - (np.cumsum(length) - length), length) + np.arange(length.sum())

    def take(self, patients: np.ndarray) -> "Cohort":
        visits, length = self.visits_of(patients), self.length[patients]
        outcomes = self.diagnosed[patients], self.disease[patients]
        meanwhile = None if self.meanwhile is None else self.meanwhile[patients]
        return Cohort(self.specialists, self.diseases, self.specialist[visits], length, *outcomes, meanwhile)


class Rows(NamedTuple):
    """The log's rows behind a cohort, return visits included."""

    kept: np.ndarray  # by patient and time
    is_first: np.ndarray  # flags those that are the cohort's visits
    meeting: np.ndarray  # for each, the position in the cohort of that patient's first visit to that specialist
    diagnosed_at: np.ndarray  # (patients,)


class Traced(NamedTuple):
    cohort: Cohort
    flow: dict[str, int]  # how many rows, patients and diagnoses went where
    rows: Rows
    recorders: dict[str, int]  # the first diagnoses that each specialist recorded, excluded ones too


def pathways(log: Log, selection: Selection) -> Traced:
    diagnosed_at, disease = _outcomes(log.diagnoses, int(log.patient.max(initial=0)) + 1)
    specialist = grouped(log.specialist, selection.groups)
    kept, flow = _usable_rows(log, specialist, diagnosed_at, selection.exclude)

    # `every` lists the rows of all visits, and `firsts` those of each patient's first to each specialist.
    every = _in_order(log, specialist, kept)
    is_first, meeting = _meetings(log.patient[every].astype(np.int64) << 32 | specialist.codes[every])
    firsts = every[is_first]

    # Only the commonest specialists stay.
    roster = commonest(np.bincount(specialist.codes[firsts], minlength=1), selection.top)
    is_common = np.isin(specialist.codes, roster)
    flow |= {"repeats": len(every) - len(firsts), "uncommon": int((~is_common[firsts]).sum())}
    counted = is_common[every]
    meeting = (np.cumsum(is_common[firsts]) - 1)[meeting[counted]]
    every, is_first = every[counted], is_first[counted]
    firsts = firsts[is_common[firsts]]

    patient, time = log.patient[firsts], log.time[firsts]
    used, length = np.unique(patient, return_counts=True)
    diagnosed = np.isfinite(diagnosed_at[used])
    if not diagnosed.any():
        raise UserError("no patient has both a visit and a diagnosis, so there is nothing to learn from")
    # A diagnosis counts for the specialist of the last visit up to it, which may be a return visit.
    last = every[np.append(np.diff(log.patient[every]) != 0, True)]
    referral = np.flatnonzero(specialist.codes[firsts] == np.repeat(specialist.codes[last], length))
    meanwhile = np.where(diagnosed, np.cumsum(length) - 1 - referral, 0)

    is_tie = (np.diff(patient) == 0) & (np.diff(time) == 0)
    flow |= {"visits": len(firsts), "ties": int(is_tie.sum())}
    flow |= _patients_flow(log, diagnosed_at, len(used))
    flow |= _diagnoses_flow(log, diagnosed_at, firsts[referral][diagnosed], last[diagnosed])
    names = [specialist.names[i] for i in roster]
    visits = roster.searchsorted(specialist.codes[firsts]).astype(np.int8)
    cohort = Cohort(names, log.diagnoses.disease.names, visits, length, diagnosed, disease[used], meanwhile)
    rows = Rows(every, is_first, meeting, diagnosed_at[used])
    return Traced(cohort, flow, rows, _recorders(log, specialist, diagnosed_at))


def _recorders(log: Log, specialist: Labels, diagnosed_at: np.ndarray) -> dict[str, int]:
    """How many patients' first diagnoses each specialist recorded."""
    recording = np.flatnonzero(log.flagged & (log.patient >= 0) & (log.time == diagnosed_at[log.patient]))
    recorded = pd.DataFrame({"patient": log.patient[recording], "by": specialist.codes[recording]}).drop_duplicates()
    counts = recorded["by"][recorded["by"] >= 0].value_counts().sort_index()
    return {specialist.names[i]: count for i, count in zip(counts.index, counts.tolist(), strict=True)}


def _usable_rows(
    log: Log, specialist: Labels, diagnosed_at: np.ndarray, exclude: Sequence[str]
) -> tuple[np.ndarray, dict[str, int]]:
    """A row that is dropped counts under the first reason that fits it."""
    reasons = {
        "no_patient": log.patient < 0,
        "undated_patient": np.isin(log.patient, log.left_out),
        "no_date": np.isnan(log.time),
        "no_specialist": specialist.codes < 0,
        "after_diagnosis": log.time > diagnosed_at[log.patient],
        "excluded": np.isin(specialist.codes, positions_of(exclude, specialist.names, "exclude")),
    }
    kept = ~(reasons["no_patient"] & reasons["no_date"] & reasons["no_specialist"])  # blank rows are no rows
    flow = {"rows": int(kept.sum())}
    for reason, rows in reasons.items():
        flow[reason] = int((kept & rows).sum())
        kept &= ~rows
    return np.flatnonzero(kept), flow


def _patients_flow(log: Log, diagnosed_at: np.ndarray, used: int) -> dict[str, int]:
    followed = np.bincount(log.patient[log.patient >= 0], minlength=len(diagnosed_at)) > 0
    followed[list(log.left_out)] = False
    return {
        "patients": int(followed.sum()) + len(log.left_out),
        "diagnosed": int((followed & np.isfinite(diagnosed_at)).sum()),
        "censored": int((followed & np.isinf(diagnosed_at)).sum()),
        "without_visits": int(followed.sum()) - used,
        "undated_patients": len(log.left_out),
    }


def _diagnoses_flow(log: Log, diagnosed_at: np.ndarray, referral: np.ndarray, last: np.ndarray) -> dict[str, int]:
    """`referral` and `last` are the rows of the first and the last visit to each specialist who is credited."""
    dated = int(((log.diagnoses.patient >= 0) & ~np.isnan(log.diagnoses.time)).sum())
    firsts = int(np.isfinite(diagnosed_at).sum())
    recorded, returned = log.flagged[last], log.time[last] > log.time[referral]
    return {
        "diagnoses": dated + log.undated + log.unmatched,
        "unmatched_diagnoses": log.unmatched,
        "undated_diagnoses": log.undated,
        "later_diagnoses": dated - firsts,
        "unused_diagnoses": firsts - len(last),
        "at_first_visit": int((recorded & ~returned).sum()),
        "at_return_visit": int((recorded & returned).sum()),
        "off_visit": int((~recorded).sum()),
    }


def _outcomes(diagnoses: Diagnoses, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each patient's first diagnosis (infinite if none), and the disease named there, or else on any other row."""
    patient, codes = diagnoses.patient, diagnoses.disease.codes
    first = np.full(count, np.inf)
    dated = (patient >= 0) & ~np.isnan(diagnoses.time)
    np.minimum.at(first, patient[dated], diagnoses.time[dated])
    disease = np.full(count, -1)
    named = (patient >= 0) & (codes >= 0)
    named_at_first = named & (diagnoses.time == first[patient])
    for rows in named, named_at_first:  # the second pass overrules the first
        disease[patient[rows]] = -1
        np.maximum.at(disease, patient[rows], codes[rows].astype(np.int64))
    return first, disease


def _in_order(log: Log, specialist: Labels, rows: np.ndarray) -> np.ndarray:
    """By patient and time. Among ties the diagnosing visit comes last, and a hash orders the rest.

    The file's own order would make results depend on how it was sorted, and the alphabet would favour some names.
    """
    moment = pd.factorize(log.time[rows], sort=True)[0]
    keys = log.patient[rows].astype(np.int64) << 32 | moment
    order = np.argsort(keys, kind="stable")
    is_repeat = np.diff(keys[order]) == 0
    places = np.flatnonzero(np.append(is_repeat, False) | np.append(False, is_repeat))
    tied = order[places]
    lot = scramble(moment[tied] << 32 | specialist.codes[rows[tied]]) >> np.uint64(1)
    lot |= log.flagged[rows[tied]].astype(np.uint64) << np.uint64(63)
    order[places] = tied[np.lexsort((lot, keys[tied]))]
    return rows[order]


def _meetings(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whether each row is the first of its patient and specialist, and the position of that first among all firsts."""
    _, firsts, pair = np.unique(pairs, return_index=True, return_inverse=True)
    is_first = np.zeros(len(pairs), dtype=bool)
    is_first[firsts] = True
    return is_first, (np.cumsum(is_first) - 1)[firsts][pair]
