"""Ids of patients and visits. They are text, they are matched exactly, and no message quotes one."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarediag.cohort.cells import BLANKS
from rarediag.files.sheet import Column, Sheet

_NOBODY = pa.array([blank for blank in BLANKS if blank != "na"], pa.large_string())  # NA can be somebody's initials
_MAYBE_NOBODY = r"(?i)^(na|0+|-?9+|-1|x+|unk|unknown|missing|anonymous|test)$"
_SHORTENED = r"^\d(\.\d)?e\+0[5-9]$"  # R writes 100000 as 1e+05, and loses nothing
_JOINT = "\x1f"
_AS_TEXT = "export the ids again, as text"


def read_ids(sheet: Sheet, parts: Sequence[Column]) -> Column:
    """The ids that one or more columns make up. A row with none has the code −1."""
    ids, *others = [_cleaned(sheet, part) for part in parts]
    if others:
        texts = [part.values.take(part.codes) for part in (ids, *others)]
        ids = Column.of(pc.binary_join_element_wise(*texts, pa.scalar(_JOINT, pa.large_string())))
    # The site alone is nobody's id. A part that is nearly always empty, such as a suffix, may be left out.
    missing = np.logical_and.reduce([_is_empty(part) for part in parts])
    if others:
        missing |= _is_empty(max(parts, key=lambda part: len(part.values)))
    return Column(np.where(missing, -1, ids.codes), ids.values)


def positions(ids: Column, among: Column) -> np.ndarray:
    """Each row's code in `among`, or −1."""
    found = pc.index_in(ids.values, among.values).fill_null(-1).to_numpy()
    return np.append(found, -1)[ids.codes]


def loosely(ids: Column) -> Column:
    """Without what a spreadsheet or a typist changes: leading zeros and letter case."""
    bare = pc.utf8_lower(pc.utf8_ltrim(ids.values, "0"))
    if bare.equals(ids.values):
        return ids
    if pc.any(pc.match_substring(bare, _JOINT)).as_py():
        bare = pc.replace_substring_regex(bare, f"{_JOINT}0+", _JOINT)
    merged = Column.of(bare)
    return Column(np.append(merged.codes, -1)[ids.codes], merged.values)


def refuse_catch_all(sheet: Sheet, ids: Column) -> None:
    """An id such as 0 or NA is a patient's, unless it has far more rows than any other."""
    rows = np.bincount(ids.codes[ids.codes >= 0], minlength=2)
    runner_up, busiest = np.argpartition(rows, -2)[-2:]
    stands_out = rows[busiest] >= max(10, 2 * rows[runner_up])
    if stands_out and rows[runner_up] and pc.match_substring_regex(ids.values[busiest], _MAYBE_NOBODY).as_py():
        problem = f"this id stands on {rows[busiest]:,} rows and looks like a marker for an unknown patient"
        sheet.refuse(ids.codes == busiest, f"{problem}; empty those cells, or give that patient another id")


def _is_empty(part: Column) -> np.ndarray:
    return np.asarray(pc.is_in(pc.utf8_lower(part.values), _NOBODY))[part.codes]


def _cleaned(sheet: Sheet, part: Column) -> Column:
    def matching(pattern: str) -> np.ndarray:
        return np.asarray(pc.match_substring_regex(part.values, pattern))

    scientific = matching(r"^\d([.,]\d+[eE]\+?|[eE]\+)\d+$")
    if scientific.any() and (rounded := scientific & ~matching(_SHORTENED)).any():
        sheet.refuse(rounded[part.codes], f"this id was rounded as a number, which merges patients; {_AS_TEXT}")
    long = np.asarray(pc.binary_length(part.values)) > 15
    if long.sum() >= 5 and matching(r"^\d{15}0+$")[long].all():
        sheet.refuse(long[part.codes], f"a spreadsheet turned every digit after an id's 15th into 0; {_AS_TEXT}")
    if scientific.any():
        spelt_out = [f"{float(text):.0f}" for text in part.values.filter(scientific).to_pylist()]
        return part.respelt(pc.replace_with_mask(part.values, scientific, pa.array(spelt_out, part.values.type)))
    if pc.any(pc.ends_with(part.values, ".0")).as_py() and not matching(r"\.\d*[1-9]").any():  # pandas's floats
        return part.respelt(pc.replace_substring_regex(part.values, r"^(\d+)\.0$", r"\1"))
    return part
