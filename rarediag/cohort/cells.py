"""What a log's cells mean: nothing, a name, an amount, or yes and no."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarediag.files import store
from rarediag.files.sheet import Column, Sheet
from rarediag.names import name_key

# How databases, spreadsheets and statistics packages write an empty cell.
_EMPTY = (
    *("", ".", "-", "--", "na", "n/a", "<na>", "nan", "nat", "none"),
    *("null", "(null)", "<null>", "[null]", "\\n", "#n/a"),
)
BLANKS = (*_EMPTY, "?", "#null!", "#value!", "#ref!")  # these say that something is lost, which is not a "no"
_FLAGS = {
    **dict.fromkeys(["1", "true", "t", "yes", "y", "x", "oui", "vrai", "ja", "wahr"], 1),
    **dict.fromkeys(["0", "false", "f", "no", "n", "non", "faux", "nein", "falsch", *_EMPTY], 0),
}


class Labels(NamedTuple):
    """Each row's position among `names`, or −1 where it has none."""

    codes: np.ndarray
    names: list[str]


def unnamed(rows: int) -> Labels:
    return Labels(np.full(rows, -1, dtype=np.int32), [])


def cell_of(name: str) -> str:
    """As in a spreadsheet, an apostrophe marks as text a name that would be taken for nothing or for a formula."""
    return f"'{name}" if _needs_mark(name) else name


def name_in(cell: str) -> str:
    """The inverse of `cell_of`. It is empty if the cell holds no name."""
    cell = " ".join(cell.split())
    if name_key(cell) in BLANKS:
        return ""
    return cell.removeprefix("'") if _needs_mark(cell) else cell


def _needs_mark(name: str) -> bool:
    bare = name.lstrip("'")
    return name_key(bare) in (*BLANKS, "0") or store.as_text(bare) != bare  # the thesis's table gives 0 a meaning


def labels(column: Column) -> Labels:
    """Spellings that differ in case or spacing are one name, shown as it is most often written."""
    spellings = [name_in(value) for value in column.values.to_pylist()]
    uses = np.bincount(column.codes, minlength=len(spellings))
    shown = {name_key(text): text for _, text in sorted(zip(uses.tolist(), spellings, strict=True)) if text}
    keys = sorted(shown)
    position = {key: i for i, key in enumerate(keys)}
    codes = np.array([position[name_key(text)] if text else -1 for text in spellings], dtype=np.int32)
    return Labels(codes[column.codes], [shown[key] for key in keys])


def is_blank(values: pa.Array) -> pa.Array:
    return pc.is_in(pc.utf8_lower(values), pa.array(BLANKS, values.type))


def blanked(column: Column) -> Column:
    """With the code 0 for every way to write nothing."""
    values = pc.if_else(is_blank(column.values), "", column.values)
    merged = Column.of(pa.concat_arrays([pa.array([""], values.type), values]))
    return Column(merged.codes[1:][column.codes], merged.values)


def amounts(sheet: Sheet, column: Column, needed: np.ndarray) -> np.ndarray:
    """Sums of money, such as 1,200.50 or 1.200,50 €. Only the rows that are `needed` must hold one."""
    text = pd.Series(column.values, dtype="str").str.replace(r"[\s'$€£¥]|^[A-Z]{3}|[A-Z]{3}$", "", regex=True)
    readings = []
    for point, group in ".,", ",.":
        fits = text.str.fullmatch(rf"(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{point}]\d+)?([eE][-+]?\d\d?)?")
        plain = text.where(fits).str.replace(group, "").str.replace(point, ".")
        readings.append(plain.astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)[column.codes])
    best, other = sorted(readings, key=lambda reading: np.isnan(reading[needed]).sum())
    unread = needed & np.isnan(best)
    if unread.any():
        sheet.refuse(unread, "columns.cost must name a column of amounts, 0 or more, and this row holds none")
    differs = needed & (best != other)
    if differs.any() and not np.isnan(other[needed]).any():
        sheet.refuse(differs, "this cost could be thousands or decimals; write it with no mark, or with two decimals")
    return best


def flags(sheet: Sheet, column: Column, key: str) -> np.ndarray:
    values = column.mapped(_flag)
    if (values < 0).any():
        sheet.refuse(values < 0, f"{key} must name a column of 1 and 0, or yes and no, and this row holds neither")
    return values == 1


def _flag(text: str) -> int:
    """1 for yes, 0 for no and −1 for neither. A number may have been saved as 1.0 or 1e+00."""
    bare = re.sub(r"(?<=\d)([.,]0+)?(e\+?0+)?$", "", text.casefold())
    return _FLAGS.get(bare, -1)
