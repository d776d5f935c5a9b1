"""Dates as people write them. Only their order matters, so visit numbers serve too."""

import numpy as np
import pandas as pd

from rarediag.files.sheet import Column, Sheet

BLANKS = ("", "na", "n/a", "nan", "nat", "null", "none", "-")
DAY = 86_400.0

_NUMBERS_THEN_YEAR = r"^(\d{1,2})[/.\- ](\d{1,2})[/.\- ](\d{4}|\d{2})\b"


def read_times(sheet: Sheet, column: Column, dates: str | None) -> tuple[np.ndarray, bool]:
    """Each row's time, or NaN, and whether these are seconds of the calendar rather than plain numbers."""
    text = pd.Series(column.values, dtype="str")
    blank = text.str.lower().isin(BLANKS)
    if (blank | text.str.fullmatch(r"-?\d+([.,]\d+)?")).all() and not (
        blank | text.str.fullmatch(r"(19|20)\d{6}")
    ).all():
        return pd.to_numeric(text.mask(blank).str.replace(",", ".")).to_numpy(dtype=float)[column.codes], False

    either_way = text.str.contains(_NUMBERS_THEN_YEAR.replace("(", "(?:"))
    times = _parse(text.mask(blank | either_way))
    if either_way.any():
        readings = {
            name: np.where(either_way, _parse(_year_first(text.where(either_way), name)), times) for name in _ORDERS
        }
        times = readings[dates] if dates else _only_reading(sheet, column, readings, either_way.to_numpy())
    if (unread := np.isnan(times) & ~blank.to_numpy()).any():
        rows = unread[column.codes]
        how = f" with dates={dates}" if dates else ""
        sheet.refuse(rows, f"cannot read {text[column.codes[rows.argmax()]]!r} as a date{how}; write it as 2024-01-31")
    return times[column.codes], True


_ORDERS = {"dayfirst": r"\3-\2-\1", "monthfirst": r"\3-\1-\2"}


def _year_first(text: pd.Series, order: str) -> pd.Series:
    text = text.str.replace(_NUMBERS_THEN_YEAR, _ORDERS[order], regex=True)
    return text.str.replace(r"^([0-6]\d)-", r"20\1-", regex=True).str.replace(r"^(\d\d)-", r"19\1-", regex=True)


def _parse(text: pd.Series) -> np.ndarray:
    times = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True)
    # The general parser is slow, would swap a month of 13 with its day, and would make a date of "May" alone.
    spelt = times.isna() & text.str.contains(r"\d\W*[^\W\d]{2}|[^\W\d]{3}\W*\d", na=False)
    spelt &= ~text.str.contains(r"^\d{4}-(?:1[3-9]|[23]\d)", na=False)
    seconds = _seconds(times)
    seconds[spelt] = _seconds(pd.to_datetime(text[spelt], format="mixed", errors="coerce", utc=True))
    return seconds


def _seconds(times: pd.Series) -> np.ndarray:
    return np.array((times - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds())


def _only_reading(sheet: Sheet, column: Column, readings: dict[str, np.ndarray], doubtful: np.ndarray) -> np.ndarray:
    """The reading under which more dates exist. If both are as good and they differ, only the user knows."""
    day_first, month_first = readings.values()
    day_misses, month_misses = np.isnan(day_first[doubtful]).sum(), np.isnan(month_first[doubtful]).sum()
    if day_misses == month_misses == 0 and not np.array_equal(day_first, month_first, equal_nan=True):
        rows = (doubtful & (day_first != month_first))[column.codes]
        example = column.values[column.codes[rows.argmax()]].as_py()
        sheet.refuse(rows, f"{example!r} could be day first or month first; set dates=dayfirst or dates=monthfirst")
    return day_first if day_misses <= month_misses else month_first
