"""A log with a row for each visit. Its diagnoses are flagged in it, or listed in a second file."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rarediag.cohort.cells import Labels, amounts, flags, labels, name_in, unnamed
from rarediag.cohort.dates import Times, read_times
from rarediag.cohort.doubts import Doubts
from rarediag.cohort.ids import positions, read_ids, refuse_catch_all
from rarediag.cohort.joining import Joined, by_day, by_visit_id
from rarediag.cohort.log import Diagnoses, Log
from rarediag.errors import UserError, unknown
from rarediag.files.sheet import Column, Sheet


class SecondFile(NamedTuple):
    path: str
    columns: Mapping[str, Any]


class Reading(NamedTuple):
    """What the user has settled that the files leave open. `FitSettings` describes each."""

    dates: str | None = None
    undated: str | None = None
    accept: Collection[str] = ()


class _VisitColumns(NamedTuple):
    patients: Column
    ids: Column | None
    times: Times
    specialist: Labels
    disease: Labels


def column_names(columns: Mapping[str, Any]) -> list[str]:
    """A disease is read by its usual name. A visit's id and its cost are read only if they are asked for."""
    usual = {"disease": "disease"}
    return [name for key, given in columns.items() for name in _listed(given or usual.get(key, []))]


def read_long(sheet: Sheet, columns: Mapping[str, Any], reading: Reading, second: SecondFile | None = None) -> Log:
    if columns["visit"] and not second:
        raise UserError("columns.visit= joins a second file's diagnoses to their visits, so it needs diagnoses=")
    keys = ["patient", "date", "specialist"]
    if not second:
        keys.append("diagnosed")
    keys += [key for key in ("visit", "cost") if columns.get(key)]
    read = _read_keys(sheet, columns, "columns", keys)
    visits = _VisitColumns(
        read_ids(sheet, read["patient"]),
        read_ids(sheet, read["visit"]) if "visit" in read else None,
        read_times(sheet, read["date"][0], reading.dates),
        labels(read["specialist"][0]),
        _diseases(read),
    )
    patient, time = visits.patients.codes, visits.times.values
    if not len(patient):
        raise UserError(f"{sheet.path} has no row under its header")
    refuse_catch_all(sheet, visits.patients)
    doubts = Doubts(sheet, reading.accept)
    doubts.incomplete(patient < 0, np.isnan(time), visits.specialist.codes < 0)
    doubts.similar_ids(visits.patients)
    log = _with_second_file(visits, second, reading) if second else _with_flags(visits, sheet, read, reading)
    doubts.one_date(log)
    doubts.lopsided_losses(log)
    is_visit = (patient >= 0) & ~np.isnan(time) & (visits.specialist.codes >= 0)
    money = amounts(sheet, read["cost"][0], is_visit) if "cost" in read else None
    return replace(log, is_calendar=visits.times.is_calendar, money=money)


def _with_flags(visits: _VisitColumns, sheet: Sheet, read: Mapping[str, list[Column]], reading: Reading) -> Log:
    patient, time = visits.patients.codes, visits.times.values
    flagged = flags(sheet, read["diagnosed"][0], "columns.diagnosed")
    _refuse_patient_level_flags(sheet, patient, time, flagged)
    diagnoses = Diagnoses(patient, np.where(flagged, time, np.nan), visits.disease)
    log = Log(patient, time, visits.specialist, flagged, diagnoses, int((flagged & (patient < 0)).sum()))
    return _settle_undated(log, sheet, flagged & np.isnan(time) & (patient >= 0), read["date"][0], reading.undated)


def _with_second_file(visits: _VisitColumns, second: SecondFile, reading: Reading) -> Log:
    sheet = Sheet(second.path, column_names(second.columns))
    has_dates = visits.ids is None or sheet.has(second.columns["date"])
    keys = ["patient"]
    if has_dates:
        keys.append("date")
    if visits.ids:
        keys.append("visit")
    read = _read_keys(sheet, second.columns, "diagnosis_columns", keys)
    ids, doubts = read_ids(sheet, read["patient"]), Doubts(sheet, reading.accept)
    patient = positions(ids, visits.patients)
    doubts.unmatched(ids, visits.patients, "patient")
    when = Times(np.full(len(patient), np.nan), visits.times.is_calendar)
    if has_dates:
        when = read_times(sheet, read["date"][0], reading.dates)
    if when.is_calendar != visits.times.is_calendar and not np.isnan(when.values).all():
        raise UserError(f"{sheet.path}: one file gives dates and the other plain numbers; write both alike")

    by_id = Joined(np.full(len(patient), np.nan), np.zeros(len(visits.times.values), dtype=bool))
    if visits.ids:
        by_id = _join_by_id(visits, visits.ids, patient, read_ids(sheet, read["visit"]), doubts)
    remaining = np.where(np.isnan(by_id.time), patient, -1)
    by_date, days_to_visit = by_day(visits.patients.codes, visits.times, remaining, when)
    at_visit = np.fmax(by_id.time, by_date.time)
    time = np.where(np.isnan(at_visit), when.values, at_visit)
    doubts.off_visit(_is_first(patient, time), np.isnan(at_visit), when.days, days_to_visit)

    disease = _diseases(read)
    written = (ids.codes >= 0) | ~np.isnan(time) | (disease.codes >= 0)
    flagged = by_id.flagged | by_date.flagged
    unmatched = int((written & (patient < 0)).sum())
    diagnoses = Diagnoses(patient, time, disease)
    log = Log(visits.patients.codes, visits.times.values, visits.specialist, flagged, diagnoses, unmatched)
    undated = (patient >= 0) & np.isnan(time)
    log = _settle_undated(log, sheet, undated, read["date"][0] if has_dates else None, reading.undated)
    return log if disease.names else _named_by_visits(log, visits.disease)


def _join_by_id(visits: _VisitColumns, known: Column, patient: np.ndarray, ids: Column, doubts: Doubts) -> Joined:
    """A visit's id need only be unique for its patient."""

    def keys(patients: np.ndarray, visit: np.ndarray) -> np.ndarray:
        return np.where((patients >= 0) & (visit >= 0), patients.astype(np.int64) << 32 | visit, -1)

    ids = Column(np.where(patient >= 0, ids.codes, -1), ids.values)
    doubts.unmatched(ids, known, "visit")
    wanted = keys(patient, positions(ids, known))
    return by_visit_id(keys(visits.patients.codes, known.codes), visits.times.values, wanted)


def _is_first(patient: np.ndarray, time: np.ndarray) -> np.ndarray:
    """One row for each patient: that of their earliest diagnosis."""
    rows = np.flatnonzero((patient >= 0) & ~np.isnan(time))
    rows = rows[np.argsort(time[rows], kind="stable")]
    first = np.zeros(len(patient), dtype=bool)
    first[rows[np.unique(patient[rows], return_index=True)[1]]] = True
    return first


def _settle_undated(log: Log, sheet: Sheet, undated: np.ndarray, dates: Column | None, choice: str | None) -> Log:
    """Such a row may mean "not diagnosed" or "diagnosed, who knows when", and only the user knows which."""
    if not undated.any():
        return log
    if choice is None:
        cell = name_in(dates.text(int(undated.argmax()))) if dates else ""
        problem = f"this diagnosis has the placeholder {cell!r} for a date" if cell else "this diagnosis has no date"
        choices = "undated=ignore if such rows mean no diagnosis, or undated=drop to leave their patients out"
        sheet.refuse(undated, f"{problem} ({undated.sum():,} in all); date them, or set {choices}")
    left_out = np.unique(log.diagnoses.patient[undated]).tolist() if choice == "drop" else []
    return replace(log, undated=int(undated.sum()), left_out=tuple(left_out))


def _named_by_visits(log: Log, disease: Labels) -> Log:
    """Where the second file names no disease, the visits' rows join it as diagnoses with a name and no date."""
    patient, time, unknown_disease = log.diagnoses
    codes = np.append(unknown_disease.codes, disease.codes)
    time = np.append(time, np.full(len(log.time), np.nan))
    return replace(log, diagnoses=Diagnoses(np.append(patient, log.patient), time, Labels(codes, disease.names)))


def _diseases(read: Mapping[str, list[Column]]) -> Labels:
    return labels(read["disease"][0]) if "disease" in read else unnamed(len(read["patient"][0].codes))


def _listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def _read_keys(sheet: Sheet, columns: Mapping[str, Any], group: str, keys: list[str]) -> dict[str, list[Column]]:
    """The columns of `keys`, and the disease's if it was named or is there. An id may span several."""
    names = {key: _listed(columns[key]) for key in keys}
    if columns["disease"] or sheet.has("disease"):
        names["disease"] = [columns["disease"] or "disease"]
    for key, parts in names.items():
        for name in parts:
            if not sheet.has(name):
                other_way = ", or give a file of diagnoses with diagnoses=" if key == "diagnosed" else ""
                raise UserError(f"{sheet.path}: {_no_column(sheet, name, columns)} (set {group}.{key}={other_way})")
    read = iter(sheet.read([name for parts in names.values() for name in parts]))
    return {key: [next(read) for _ in parts] for key, parts in names.items()}


def _no_column(sheet: Sheet, name: str, columns: Mapping[str, Any]) -> str:
    """With no column that we know, the row taken for the header may be a patient's, and is not shown."""
    if any(map(sheet.has, column_names(columns))) or not any(map(str.isdigit, "".join(sheet.header))):
        return unknown("column", name, sheet.header)
    return f"found no header with a column {name!r}"


def _refuse_patient_level_flags(sheet: Sheet, patient: np.ndarray, time: np.ndarray, flagged: np.ndarray) -> None:
    """A column that says "was ever diagnosed" would put every diagnosis at the first visit."""
    of_diagnosed = np.isin(patient, patient[flagged & (patient >= 0)]) & ~np.isnan(time)
    if of_diagnosed.any() and flagged[of_diagnosed].all():
        first = np.full(patient.max() + 1, np.inf)
        np.minimum.at(first, patient[of_diagnosed], time[of_diagnosed])
        if (later := of_diagnosed & (time > first[patient])).any():
            problem = (
                "every visit of every diagnosed patient is flagged, so the log does not say when they were diagnosed"
            )
            sheet.refuse(later, f"{problem}; flag the visit of the diagnosis, or give its date with diagnoses=")
