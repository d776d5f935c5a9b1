"""A log's rows as numbers. Patient ids end here: they become positions, and go no further."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarediag.cohort.dates import BLANKS, DAY, read_times
from rarediag.errors import UserError, unknown
from rarediag.files.sheet import Column, Sheet
from rarediag.names import name_key

_FLAGS = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "t", "yes", "y", "x", "oui", "vrai", "ja", "wahr"], 1),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "f", "no", "n", "non", "faux", "nein", "falsch", *BLANKS], 0),
}


class Labels(NamedTuple):
    """Each row's position among `names`, or −1 where it has none."""

    codes: np.ndarray
    names: list[str]


class Diagnoses(NamedTuple):
    """Rows that date a diagnosis (NaN if they do not), name a disease, or both."""

    patient: np.ndarray
    time: np.ndarray
    disease: Labels


@dataclass(frozen=True)
class Log:
    """Rows in any order. A missing patient is −1 and a missing time NaN."""

    patient: np.ndarray
    time: np.ndarray
    specialist: Labels
    flagged: np.ndarray  # the rows at which a diagnosis was made
    diagnoses: Diagnoses
    unmatched: int = 0  # rows of a second file with no id, or whose patient has no visit


def labels(column: Column) -> Labels:
    """Spellings that differ in case or spacing are one name, shown as it is most often written."""
    spellings = [" ".join(value.split()) for value in column.values.to_pylist()]
    spellings = [text[1:] if text[:2] in ("'=", "'+", "'-", "'@") else text for text in spellings]  # see store.as_text
    uses = np.bincount(column.codes, minlength=len(spellings))
    shown = {name_key(text): text for _, text in sorted(zip(uses.tolist(), spellings, strict=True))}
    keys = sorted(shown.keys() - set(BLANKS))
    position = {key: i for i, key in enumerate(keys)}
    codes = np.array([position.get(name_key(text), -1) for text in spellings], dtype=np.int32)
    return Labels(codes[column.codes], [shown[key] for key in keys])


def flags(sheet: Sheet, column: Column, key: str) -> np.ndarray:
    values = column.mapped(lambda text: _FLAGS.get(text.casefold(), -1))
    if (values < 0).any():
        sheet.refuse(values < 0, f"{key} must name a column of 1 and 0, or yes and no, and this row holds neither")
    return values == 1


def read_long(sheet: Sheet, columns: Mapping[str, Any], dates: str | None, second: "SecondFile | None") -> Log:
    """One row for each visit. The diagnoses are flagged in it, or listed in a `second` file."""
    keys = ["patient", "date", "specialist", *([] if second else ["diagnosed"])]
    read = _read_keys(sheet, columns, "columns", keys)
    ids, patient = read["patient"].values, _patients(read["patient"])
    time, is_calendar = read_times(sheet, read["date"], dates)
    disease = labels(read["disease"]) if "disease" in read else _unnamed(len(time))
    if second:
        diagnoses, unmatched = _read_second(second, ids, is_calendar, dates)
        if not diagnoses.disease.names:  # the visits may name the diseases all the same
            codes = np.append(diagnoses.disease.codes, disease.codes)
            times = np.append(diagnoses.time, np.full(len(time), np.nan))
            diagnoses = Diagnoses(np.append(diagnoses.patient, patient), times, Labels(codes, disease.names))
        return Log(patient, time, labels(read["specialist"]), np.zeros(len(time), dtype=bool), diagnoses, unmatched)

    flagged = flags(sheet, read["diagnosed"], "columns.diagnosed")
    if (undated := flagged & np.isnan(time) & (patient >= 0)).any():
        sheet.refuse(undated, "this diagnosis has no date; give it one, or remove the patient")
    _refuse_patient_level_flags(sheet, patient, time, flagged)
    diagnoses = Diagnoses(patient, np.where(flagged, time, np.nan), disease)
    return Log(patient, time, labels(read["specialist"]), flagged, diagnoses)


class SecondFile(NamedTuple):
    path: str
    columns: Mapping[str, Any]


def column_names(columns: Mapping[str, Any]) -> list[str]:
    return [name for key, given in columns.items() for name in _listed(given or key)]


def _listed(names: str | list[str]) -> list[str]:
    return [names] if isinstance(names, str) else names


def _read_keys(sheet: Sheet, columns: Mapping[str, Any], group: str, keys: list[str]) -> dict[str, Column]:
    """The columns of `keys`, and the disease's if it was named or is there. An id may span several."""
    names = {key: _listed(columns[key]) for key in keys}
    if columns["disease"] or sheet.has("disease"):
        names["disease"] = [columns["disease"] or "disease"]
    for key, parts in names.items():
        for name in parts:
            if not sheet.has(name):
                # With no column that we know, the line taken for the header may be a patient's.
                is_header = any(map(sheet.has, column_names(columns))) or not any(
                    c.isdigit() for c in "".join(sheet.header)
                )
                problem = (
                    unknown("column", name, sheet.header) if is_header else f"found no header with a column {name!r}"
                )
                raise UserError(f"{sheet.path}: {problem} (set {group}.{key}=)")
    read = iter(sheet.read([name for parts in names.values() for name in parts]))
    return {key: _joined([next(read) for _ in parts]) for key, parts in names.items()}


def _joined(parts: list[Column]) -> Column:
    if len(parts) == 1:
        return parts[0]
    texts = [part.values.take(part.codes) for part in parts]
    encoded = pc.binary_join_element_wise(*texts, pa.scalar("\x1f", pa.large_string())).dictionary_encode()
    return Column(encoded.indices.to_numpy(), encoded.dictionary)


def _patients(ids: Column) -> np.ndarray:
    """Only an empty id is missing: NA is somebody's."""
    is_empty = pc.equal(pc.utf8_trim(ids.values, "\x1f"), "").to_numpy(zero_copy_only=False)
    return np.where(is_empty[ids.codes], -1, ids.codes)


def _unnamed(rows: int) -> Labels:
    return Labels(np.full(rows, -1, dtype=np.int32), [])


def _read_second(second: SecondFile, ids: pa.Array, is_calendar: bool, dates: str | None) -> tuple[Diagnoses, int]:
    sheet = Sheet(second.path, column_names(second.columns))
    read = _read_keys(sheet, second.columns, "diagnosis_columns", ["patient", "date"])
    time, also_calendar = read_times(sheet, read["date"], dates)
    if also_calendar != is_calendar:
        raise UserError(f"{sheet.path}: one file gives dates and the other plain numbers; write both alike")
    if is_calendar:  # a date with no time of day takes in all that day's visits
        time = np.where(time % DAY == 0, time + DAY - 1e-3, time)
    has_id = _patients(read["patient"]) >= 0
    patient = np.where(
        has_id, pc.index_in(read["patient"].values, ids).fill_null(-1).to_numpy()[read["patient"].codes], -1
    )
    if not (patient >= 0).any():
        raise UserError(f"{sheet.path}: none of its ids is in the log; they must match as text, leading zeros included")
    disease = labels(read["disease"]) if "disease" in read else _unnamed(len(time))
    return Diagnoses(patient, time, disease), int(((has_id | ~np.isnan(time)) & (patient < 0)).sum())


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
