"""The table of the thesis's Figure 2: a row for each patient, with the set seen and the outcome after each visit."""

from itertools import count, takewhile

import numpy as np

from rarediag.cohort.cells import Labels, flags, labels, name_in, unnamed
from rarediag.cohort.log import Diagnoses, Log
from rarediag.errors import UserError
from rarediag.files.sheet import Column, Sheet
from rarediag.model.sets import MAX_SPECIALISTS, set_of
from rarediag.names import name_key

FIRST_COLUMNS = ("Doctor1", "Diagnosed1")
_EVERYONE = ("0", "0.0", "0,0")  # how the thesis writes the last set, which has only one value


def is_wide(sheet: Sheet) -> bool:
    return all(map(sheet.has, FIRST_COLUMNS))


def read_wide(sheet: Sheet, disease_column: str | None) -> Log:
    depths = list(takewhile(lambda k: sheet.has(f"Doctor{k}") and sheet.has(f"Diagnosed{k}"), count(1)))
    if disease_column and not sheet.has(disease_column):
        raise UserError(f"{sheet.path} has no column {disease_column!r} (set columns.disease=)")
    named = [name for name in [disease_column or "disease"] if sheet.has(name)]
    read = sheet.read([*(f"{kind}{k}" for kind in ("Doctor", "Diagnosed") for k in depths), *named])
    sets, outcomes = read[: len(depths)], read[len(depths) : 2 * len(depths)]
    roster = _roster(sheet, sets)
    position = {key: i for i, key in enumerate(roster)}

    def set_in(text: str) -> int:
        if text in _EVERYONE:
            return (1 << len(roster)) - 1
        return set_of(position[name_key(name)] for name in _names(text))

    before, rows = np.zeros(len(sets[0].codes), dtype=np.int64), []
    for k, column, outcome in zip(depths, sets, outcomes, strict=True):
        after = column.mapped(set_in).astype(np.int64)
        keeps_the_earlier = (before & ~after) == 0
        adds_one = (np.bitwise_count(before) == k - 1) & (np.bitwise_count(after) == k)
        wrong = (after != 0) & ~(keeps_the_earlier & adds_one)
        if wrong.any():
            sheet.refuse(wrong, f"Doctor{k} must list {k} specialists: those of the column before, and one more")
        patient = np.flatnonzero(after)
        added = (after ^ before)[patient]
        specialist = np.bitwise_count(added - 1).astype(np.int32)  # the position of its one bit
        flagged = flags(sheet, outcome, f"Diagnosed{k}")[patient]
        rows.append((patient, np.full(len(patient), float(k)), specialist, flagged))
        before = after
    patient, time, specialist, flagged = map(np.concatenate, zip(*rows, strict=True))
    disease = labels(read[-1]) if named else unnamed(len(before))
    diagnoses = Diagnoses(patient, np.where(flagged, time, np.nan), Labels(disease.codes[patient], disease.names))
    return Log(patient, time, Labels(specialist, list(roster.values())), flagged, diagnoses, source_rows=patient)


def _names(cell: str) -> list[str]:
    if cell in _EVERYONE:
        return []
    return [" ".join(name.split()) for name in name_in(cell).split(",") if name.strip()]


def _roster(sheet: Sheet, sets: list[Column]) -> dict[str, str]:
    spellings = {name for column in sets for cell in column.values.to_pylist() for name in _names(cell)}
    roster = dict(sorted((name_key(name), name) for name in spellings))
    if len(roster) > MAX_SPECIALISTS:
        raise UserError(f"{sheet.path} names {len(roster)} specialists, and the limit is {MAX_SPECIALISTS}")
    return roster
