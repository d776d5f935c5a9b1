"""A column of dates, all in one format, or of plain numbers such as those of visits.

A day is the local one, as written: a time zone is passed over.
"""

import re
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rarediag.cohort.cells import is_blank
from rarediag.errors import UserError
from rarediag.files.sheet import Column, Sheet

DAY = 86_400.0
_YEAR = 365.25 * DAY
_EARLIEST, _LATEST = (1902 - 1970) * _YEAR, (2250 - 1970) * _YEAR  # some anonymised logs are shifted beyond 2200

# A dash stands for any punctuation. Each format comes with the word of dates= that it needs if another fits too.
_ISO = "%Y-%m-%d"
_FORMATS = {
    **dict.fromkeys([_ISO, "%Y%m%d", "%Y-%b-%d", "%Y-%m", "%Y%m", "%m-%Y", "%b-%Y", "%B-%Y"]),
    **dict.fromkeys(["%d-%b-%Y", "%d-%B-%Y", "%d-%b-%y", "%d-%B-%y", "%d%b%Y", "%d%b%y"]),
    **dict.fromkeys(["%b-%d-%Y", "%B-%d-%Y", "%b-%d-%y"]),
    **dict.fromkeys(["%d-%m-%Y", "%d-%m-%y", "%d%m%Y", "%d%m%y"], "dayfirst"),
    **dict.fromkeys(["%m-%d-%Y", "%m-%d-%y", "%m%d%Y", "%m%d%y"], "monthfirst"),
    **dict.fromkeys(["%y-%m-%d", "%y%m%d"], "yearfirst"),
}
_WORDS = {"dayfirst": "day first", "monthfirst": "month first", "yearfirst": "year first"}
_ZONE = r" ?(?:Z|[A-Z]{3,4})? ?(?:[+-]\d\d?(?::?\d\d)?)?(?:\[.*\])?"
_CLOCK = r"(?P<hour>[01]?\d|2[0-3])[:.h](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-6]\d(?:[.,]\d+)?))? ?(?P<half>[AP]M)?"
_DAY_AND_CLOCK = rf"(?is)^(?P<day>.*?)(?:[T ,:_]+{_CLOCK}{_ZONE})?$"
_COMPACT = r"^(\d{8})T?(\d\d)(\d\d)(?:\d\d(?:\.\d+)?)?(?:Z|[+-]\d{4})?$"  # as in HL7 messages
_NUMBER = r"-?\d+([.,]\d+)?"
_MARKER = r"-?9{2,}|-1|0|2958465"  # numbers that may be placeholders; the last is Excel's 9999-12-31


class Times(NamedTuple):
    """Each row's time. It is NaN where the cell is empty or holds a placeholder."""

    values: np.ndarray
    is_calendar: bool  # seconds since 1970 on the local clock, rather than plain numbers

    @property
    def days(self) -> np.ndarray:
        return np.floor(self.values / DAY) if self.is_calendar else self.values


def read_times(sheet: Sheet, column: Column, dates: str | None) -> Times:
    """`dates` is a word that settles the order of day, month and year, or a pattern, or "number"."""
    whole = pc.replace_substring_regex(column.values, r"^(\d{5,})[.,]0+$", r"\1")  # digits that were kept as floats
    column = column.respelt(pc.if_else(is_blank(whole), "", whole))
    if dates == "number" or (not _is_pattern(dates) and _holds_numbers(column)):
        return Times(_numbers(sheet, column, doubt=dates is None), False)
    if dates and re.search("%[HI]", dates) and not _is_iso(column, dates):
        without_zone = pc.replace_substring_regex(column.values, r"(:\d\d(?:\.\d+)?) ?(?:Z|UTC|[+-]\d\d:?\d\d)$", r"\1")
        days, clock = column.respelt(without_zone), np.zeros(len(column.codes))
    else:
        days, clock = _split(column)
    seconds = _days(sheet, days, dates)
    seconds[_placeholders(seconds)] = np.nan
    return Times(seconds[days.codes] + clock, True)


def _is_pattern(dates: str | None) -> bool:
    return "%" in (dates or "")


def _is_iso(column: Column, pattern: str) -> bool:
    """Whether the column is in the standard form, so that the user's `pattern` must be meant for the other file."""
    standard = pc.all(pc.match_substring_regex(column.values, r"^(\d{4}-\d\d-\d\d|$)")).as_py()
    return standard and not pattern.startswith("%Y-%d")


def _series(column: Column) -> pd.Series:
    return pd.Series(column.values, dtype="str")


def _holds_numbers(column: Column) -> bool:
    """Digits are dates if most of them can be, since 21022022 does not sort as a number."""
    text = _series(column)
    text = text[text != ""]
    if 2 * text.str.fullmatch(_NUMBER).sum() <= len(text):
        return False
    if 2 * text.str.fullmatch(r"[01]?\d\.(19|20)\d\d").sum() > len(text):  # month and year
        return False
    text = text[~text.str.fullmatch(_MARKER)]
    sample = text.iloc[:: 1 + len(text) // 1000]
    if not (sample.str.len() >= 6).any():  # spreadsheets and SAS count days in five digits
        return True
    sample = _plain(sample.str.replace(_COMPACT, r"\1", regex=True))
    return all(2 * _is_credible(_parse(sample, form)).sum() <= len(sample) for form in _FORMATS if "-" not in form)


def _numbers(sheet: Sheet, column: Column, doubt: bool) -> np.ndarray:
    text = _series(column)
    if (unread := ~text.str.fullmatch(f"({_NUMBER})?").to_numpy()).any():
        row = int(unread[column.codes].argmax())
        sheet.refuse_row(row, f"cannot read {column.text(row)!r} as a number, which the other rows hold for a date")
    grouped, whole = text.str.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}"), text.str.fullmatch(r"-?\d+")
    if doubt and grouped.any() and whole.any() and (grouped | whole | (text == "")).all():
        row = int(grouped.to_numpy()[column.codes].argmax())
        sheet.refuse_row(row, f"{column.text(row)} may be thousands; remove the mark, or set dates=number for decimals")
    numbers = np.array(pd.to_numeric(text.mask(text == "").str.replace(",", ".")), dtype=float)
    marker = text.str.fullmatch(_MARKER).to_numpy()
    others = numbers[~marker & ~np.isnan(numbers)]
    if len(others) >= 3:
        numbers[marker & _far_from(others, numbers, 5 * np.ptp(others))] = np.nan
    return numbers[column.codes]


def _split(column: Column) -> tuple[Column, np.ndarray]:
    """The text of each row's day, and the seconds since its midnight."""
    with suppress(pa.ArrowInvalid):  # Arrow reads the standard form ten times as fast as a regular expression does
        moments = pc.if_else(pc.equal(column.values, ""), "1970-01-01", column.values).cast(pa.timestamp("us"))
        clock = np.asarray(moments.cast(pa.int64())) % int(DAY * 1e6) / 1e6
        return column.respelt(pc.utf8_slice_codeunits(column.values, 0, 10)), clock[column.codes]
    parts = pc.extract_regex(pc.replace_substring_regex(column.values, _COMPACT, r"\1 \2:\3"), _DAY_AND_CLOCK)

    def number(name: str) -> np.ndarray:
        text = pc.replace_substring(parts.field(name), ",", ".")
        return np.asarray(pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64()))

    half = pc.utf8_upper(parts.field("half"))
    written_hour = number("hour")
    hour_by_half = written_hour % 12 + np.where(pc.equal(half, "PM"), 12, 0)
    hour = np.where(pc.equal(half, ""), written_hour, hour_by_half)
    clock = 3600 * hour + 60 * number("minute") + number("second")
    return column.respelt(parts.field("day")), clock[column.codes]


def _days(sheet: Sheet, days: Column, dates: str | None) -> np.ndarray:
    """Each distinct text in the one format that fits most of them. If two fit and differ, only the user knows."""
    text = _series(days)
    if dates and _is_pattern(dates) and not _is_iso(days, dates):
        forms = [re.sub(" ?%[zZ]|Z$", "", dates)]
    else:
        text = _plain(text)
        forms = [form for form, word in _FORMATS.items() if word is None or dates in (None, word)]
    readings = _best_readings(text, forms)
    (form, seconds), *rivals = readings.items()
    empty = text.str.fullmatch(r"[0\W]*|[9\W]*").to_numpy()  # MySQL's 0000-00-00, for one
    if (unread := np.isnan(seconds) & ~empty).any():
        row = int(unread[days.codes].argmax())
        problem = f"cannot read {days.text(row)!r} as a date"
        if dates:
            problem += f" with dates={dates}"
        if np.isnan(seconds).all():
            sheet.refuse_row(row, f"{problem}; write it as 2024-01-31, or give a pattern such as dates=%d.%m.%Y")
        example = days.values[int(np.isnan(seconds).argmin())].as_py()
        sheet.refuse_row(row, f"{problem}; the column has one format, that of {example!r}")
    for rival, other in rivals:
        if (differs := (seconds != other) & ~np.isnan(seconds)).any():
            row = int(differs[days.codes].argmax())
            orders = [_WORDS.get(_FORMATS[each] or "", each) for each in (form, rival)]
            keys = [f"dates={_FORMATS[each] or each}" for each in readings]
            sheet.refuse_row(row, f"{days.text(row)!r} could be {' or '.join(orders)}; set {' or '.join(keys)}")
    return seconds


def _best_readings(text: pd.Series, forms: list[str]) -> dict[str, np.ndarray]:
    """A sample rules out most formats, so that a wrong column of a million values is refused quickly."""
    sample = text.iloc[:: 1 + len(text) // 200]
    try:
        likely = [form for form in forms if _is_credible(_parse(sample, form)).any()] or forms[:1]
    except (ValueError, re.error) as error:
        raise UserError(f"dates={forms[0]} is no pattern of Python's strptime: {error}") from None
    readings = {form: _parse(text, form) for form in likely}
    fits = {form: _is_credible(seconds).sum() for form, seconds in readings.items()}
    return {form: seconds for form, seconds in readings.items() if fits[form] == max(fits.values())}


def _plain(text: pd.Series) -> pd.Series:
    """Without weekdays and the th of 4th, and with a dash for any punctuation."""
    text = text.str.replace(r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+", "", regex=True)
    text = text.str.replace(r"(?i)(\d)(st|nd|rd|th)\b", r"\1", regex=True)
    text = text.str.replace(r"(?i)\bsept\b", "sep", regex=True)
    return text.str.replace(r"[-/.,_ ]+", "-", regex=True).str.removesuffix("-")


def _parse(text: pd.Series, form: str) -> np.ndarray:
    if re.fullmatch("(%[Yymd])+", form):  # a spreadsheet drops the first zero, and strptime would take any width
        width = len(form) + 2 * form.count("Y")
        text = text.where(text.str.len().between(width - 1, width)).str.zfill(width)
    text = text.mask(text.isin(["now", "today"]))  # which pandas reads whatever the format
    times = pd.to_datetime(text, format=form, errors="coerce").to_numpy("datetime64[s]")
    return np.where(np.isnat(times), np.nan, times.astype(np.int64))


def _is_credible(seconds: np.ndarray) -> np.ndarray:
    return (seconds >= _EARLIEST) & (seconds <= _LATEST)


def _placeholders(seconds: np.ndarray) -> np.ndarray:
    """Dates such as 9999-12-31 and 1900-01-01, and any turn of a year, such as 1970-01-01, far from all other dates."""
    credible = _is_credible(seconds)
    day = np.where(credible, seconds, 0).astype("datetime64[s]").astype("datetime64[D]")
    at_turn = (day - 1).astype("datetime64[Y]") != (day + 1).astype("datetime64[Y]")
    others = seconds[credible & ~at_turn]
    if not len(others):
        return ~credible
    return ~credible | (at_turn & _far_from(others, seconds, 10 * _YEAR))


def _far_from(others: np.ndarray, values: np.ndarray, gap: float) -> np.ndarray:
    return (values < others.min() - gap) | (values > others.max() + gap)
