"""Counts that show a log to be misread. Each stops `fit` and names the likely cause, unless `accept=` lists it."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from rarediag.cohort.ids import loosely, positions
from rarediag.cohort.log import Log
from rarediag.files.sheet import Column, Sheet

_SOON = 3  # days


@dataclass(frozen=True)
class Doubts:
    sheet: Sheet
    accepted: Collection[str]

    def incomplete(self, no_patient: np.ndarray, no_date: np.ndarray, no_specialist: np.ndarray) -> None:
        """Each lost visit shortens a pathway."""
        written = ~(no_patient & no_date & no_specialist)
        lacking = {
            "patient id (empty, or a marker such as NULL); check columns.patient=": no_patient & written,
            "date (empty, or a placeholder such as 1900-01-01); check columns.date=": no_date & written,
            "specialist (empty, or a marker such as NA: write 'NA if that is a name); check columns.specialist=": (
                no_specialist & written
            ),
        }
        if _many(np.logical_or.reduce(list(lacking.values())), written, 0.05):
            cause, rows = max(lacking.items(), key=lambda item: item[1].sum())
            self._stop("incomplete", rows, f"{_count(rows, written)} rows have no {cause}", "drop them")

    def lopsided_losses(self, log: Log) -> None:
        """A few lost rows can still turn a verdict, if they are one specialist's or hold the diagnoses."""
        lost = (log.patient < 0) | np.isnan(log.time)
        if not lost.any():
            return
        codes = log.specialist.codes
        suspects = np.flatnonzero(np.bincount(codes[lost & (codes >= 0)]) >= 10)
        kinds = {f"visits to {log.specialist.names[i]!r}": codes == i for i in suspects[:100]}
        for kind, rows in {"diagnoses": log.flagged, **kinds}.items():
            if (lost & rows).sum() > max(9, 0.05 * rows.sum()):
                problem = f"{_count(lost & rows, rows)} {kind} have no patient id or no date, which would skew the plan"
                self._stop("incomplete", lost & rows, problem, "drop them")

    def one_date(self, log: Log) -> None:
        """With one date for each patient, the order of visits is unknown, unless one visit was all that each needed."""
        rows = (log.patient >= 0) & ~np.isnan(log.time)
        some_time = np.zeros(log.patient.max() + 1)
        some_time[log.patient[rows]] = log.time[rows]
        if rows.sum() < 50 or len(log.specialist.names) < 2 or log.flagged[rows].all():
            return
        if (log.time[rows] == some_time[log.patient[rows]]).all():
            problem = "no patient has visits on two dates; check that columns.patient= is not the visit's id"
            self._stop("one_date", rows, f"{problem}, and that columns.date= is the visit's date", "go on")

    def similar_ids(self, ids: Column) -> None:
        loose = loosely(ids)
        if len(loose.values) == len(ids.values):
            return
        known = ids.codes >= 0
        family = np.full(len(ids.values), -1)
        family[ids.codes[known]] = loose.codes[known]
        has_twin = (family >= 0) & (np.bincount(family + 1)[family + 1] > 1)
        if _many(has_twin, family >= 0, 0.01):
            problem = f"{has_twin.sum():,} ids differ from another only in leading zeros or letter case"
            rows = has_twin[ids.codes] & known
            self._stop("similar_ids", rows, f"{problem}; write each patient's alike", "keep them apart")

    def unmatched(self, ids: Column, among: Column, kind: str) -> None:
        """The ids of diagnoses that the log lacks. `kind` is patient or visit."""
        known = ids.codes >= 0
        strangers = known & (positions(ids, among) < 0)
        if not strangers.any():
            return
        near = strangers & (positions(loosely(ids), loosely(among)) >= 0)
        if near.any():
            problem = (
                f"{_count(near, known)} {kind} ids match the log's only if leading zeros or letter case are ignored"
            )
            self._stop("similar_ids", near, f"{problem}; export both files' ids as text", "keep them apart")
        if 2 * (strangers & ~near).sum() > known.sum():
            problem = f"{_count(strangers, known)} {kind} ids are not in the log; check diagnosis_columns.{kind}="
            self._stop("unmatched", strangers, problem, "go on without them")

    def off_visit(self, first: np.ndarray, off: np.ndarray, day: np.ndarray, days_to_visit: np.ndarray) -> None:
        """Of the patients' `first` diagnoses, those that fall on no visit have no specialist to count for."""
        off = off & first
        if not off.any():
            return
        values, uses = np.unique(day[off], return_counts=True)
        early = off & (days_to_visit <= _SOON)
        piled = off & (day == values[uses.argmax()])
        join = "join them to their visits with columns.visit="
        if _many(early, first, 0.1):
            rows = early
            cause = f"are dated just before a visit, as by another time zone; correct that, or {join}"
        elif piled.sum() >= 10 and 2 * piled.sum() > off.sum():
            rows = piled
            cause = "share one date, with no visit on it, which looks like a placeholder; empty those cells"
        elif 2 * off.sum() > first.sum():
            rows = off
            cause = f"fall on no visit, so nothing says who made them; check diagnosis_columns.date=, or {join}"
        else:
            return
        self._stop("off_visit", rows, f"{_count(rows, first)} diagnoses {cause}", "credit the last visit before each")

    def _stop(self, doubt: str, rows: np.ndarray, problem: str, otherwise: str) -> None:
        if doubt not in self.accepted:
            self.sheet.refuse(rows, f"{problem} (or {otherwise} with 'accept=[{doubt}]')")


def _many(rows: np.ndarray, among: np.ndarray, share: float) -> bool:
    """A few odd rows are in every log, and the flow shows them."""
    count, total = rows.sum(), among.sum()
    is_majority = total > 3 and 2 * count > total
    return bool(count > max(9, share * total) or is_majority)


def _count(rows: np.ndarray, among: np.ndarray) -> str:
    return f"{rows.sum():,} of {among.sum():,}"
