"""What was known of each patient at their first visit: the log's other columns, as features for a regression."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from rarediag.cohort.cells import Labels, blanked, labels
from rarediag.cohort.dates import DAY, read_times
from rarediag.cohort.log import Log
from rarediag.cohort.pathways import Cohort, Rows
from rarediag.errors import UserError, unknown
from rarediag.files.sheet import LONG_TEXT, Column, Sheet
from rarediag.names import name_key

MAX_FEATURES = 48
MAX_GROUPS = 20  # of by=
_MAX_LEVELS = 24  # the rarer values of a column share one
_FEWEST_PER_LEVEL = 5
_FEW_NUMBERS = 12  # so many distinct numbers may be codes, and each is a level
_DATE = r"^\d{1,4}[-/. ]\w{1,9}[-/. ]\d{2,4}|^\d{4}[-/.]\d\d?[-/.]\d"

# Why a column is set aside.
_TEXT = "an id, a date or free text"
_CONSTANT = "the same for nearly everyone"
_OF_THE_VISIT = "describes the visit, not the patient"
_AFTERWARDS = "gives away the outcome, so it was probably written afterwards"
_TOO_MANY = "too many columns, and this one says least about the first referral"


class Covariates(NamedTuple):
    features: np.ndarray  # (patients, features), each spanning about 0 to 1
    used: list[str]
    set_aside: dict[str, str]  # with the reason


class _Variable(NamedTuple):
    """A column's value for each patient, at the first visit and at the last."""

    levels: np.ndarray  # (2, patients): 0 if empty, and 1 for all rare values; numbers go by their tenth
    numbers: np.ndarray | None  # (2, patients), if the column is a quantity
    is_text: bool


class PatientTraits:
    """Reads other columns of a log, at the few rows that matter."""

    def __init__(self, sheet: Sheet, log: Log, cohort: Cohort, rows: Rows, dates: str | None) -> None:
        self._sheet, self._cohort, self._dates = sheet, cohort, dates
        opens = np.flatnonzero(rows.is_first)[cohort.starts]
        first, last = rows.kept[opens], rows.kept[np.append(opens[1:], len(rows.kept)) - 1]
        self._duration = log.time[last] - log.time[first]
        self._visits = np.diff(opens, append=len(rows.kept))
        self._first_time = log.time[first] if log.is_calendar else np.nan
        self._last_specialist = log.specialist.codes[last]
        early, self._owner = _rows_up_to(log, first)
        if log.source_rows is not None:
            early, last = log.source_rows[early], log.source_rows[last]
        is_read = np.zeros(max(early.max(), last.max()) + 1, dtype=bool)
        is_read[early] = is_read[last] = True
        self._rows, places = np.flatnonzero(is_read), np.cumsum(is_read) - 1
        self._early, self._last = places[early], places[last]

    def covariates(self, taken: Sequence[str], named: Sequence[str] | None) -> Covariates:
        """The `named` columns, or else all that are not `taken` and that look like a patient's traits."""
        header, taken = self._sheet.header, list(map(name_key, taken))
        if named is None:
            positions = [i for i, name in enumerate(header) if name.strip() and name_key(name) not in taken]
        else:
            positions = [self._position(name, taken, "covariates") for name in dict.fromkeys(named)]
        first = self._cohort.specialist[self._cohort.starts]
        set_aside, blocks, steering = {}, {}, {}
        for position, column in zip(positions, self._sheet.read_some(positions, self._rows), strict=True):
            name, ends = header[position].strip(), self._ends(column)
            if header.index(header[position]) < position:
                name += f" (column {position + 1})"
            variable = self._age(ends) if _holds_dates(ends) else _variable(ends, trusted=named is not None)
            if variable.is_text and named is not None:
                raise UserError(f"covariates: {name!r} holds ids, dates or free text, and few patients share a value")
            reason = _useless(variable)
            if not reason and named is None:
                reason = self._too_late(variable)
            if reason:
                set_aside[name] = reason
                continue
            blocks[name] = _features(variable)
            steering[name] = _explained(variable.levels[0], first)
            while sum(block.shape[1] for block in blocks.values()) > MAX_FEATURES:
                if named is not None:
                    raise UserError(f"covariates: these make over {MAX_FEATURES} features; name fewer, or merge values")
                weakest = min(blocks, key=steering.__getitem__)
                set_aside[weakest] = _TOO_MANY
                del blocks[weakest]
        return Covariates(_joined(list(blocks.values()), len(first)), list(blocks), set_aside)

    def groups(self, name: str, taken: Sequence[str]) -> Labels:
        (column,) = self._sheet.read_some([self._position(name, list(map(name_key, taken)), "by")], self._rows)
        ends = self._ends(column, fold_case=False)
        present, codes = np.unique(ends.codes[0], return_inverse=True)
        if len(present) <= 3 * MAX_GROUPS:  # spellings may yet merge
            groups = labels(Column(codes, ends.values.take(present)))
            if len(groups.names) <= MAX_GROUPS:
                return groups
        raise UserError(f"by: {name!r} has over {MAX_GROUPS} values at first visits; give a column of a few groups")

    def _position(self, name: str, taken: Sequence[str], key: str) -> int:
        if not self._sheet.has(name):
            raise UserError(f"{key}: {unknown('column', name, self._sheet.header)}")
        if name_key(name) in taken:
            raise UserError(f"{key}: {name!r} is one of the columns that make up the pathways; name a patient's trait")
        return self._sheet.position(name)

    def _ends(self, column: Column, fold_case: bool = True) -> Column:
        """With codes (2, patients). Code 0 is the empty cell."""
        if fold_case:
            column = column.respelt(pc.utf8_lower(column.values))
        codes, values = blanked(column)
        first = np.zeros(len(self._last), dtype=codes.dtype)
        written = codes[self._early] > 0
        first[self._owner[written]] = codes[self._early[written]]
        return Column(np.stack([first, codes[self._last]]), values)

    def _age(self, ends: Column) -> _Variable:
        """A date before the first visit, such as that of birth or of the first symptom, counts as the time since."""
        written = ends.codes[0] > 0
        with suppress(UserError):  # dates that cannot be read are as good as text
            times = read_times(self._sheet, Column(ends.codes.ravel(), pc.utf8_upper(ends.values)), self._dates)
            ages = self._first_time - times.values.reshape(2, -1)
            if (ages[0] >= DAY).sum() > 0.9 * written.sum():
                return _quantity(ages)
        return _Variable(np.zeros_like(ends.codes), None, is_text=True)

    def _too_late(self, variable: _Variable) -> str:
        """Why a column seems to have been written after the first referral, or "" if it does not.

        To adjust for what followed the referral would hide a real gain, or invent one.
        """
        cohort, (first, last) = self._cohort, variable.levels
        if _explained(first, cohort.diagnosed) > 0.85:
            return _AFTERWARDS
        if variable.numbers is not None:
            lengths = cohort.length, self._visits, self._duration
            if any(_correlation(variable.numbers[0], length) > 0.95 for length in lengths):
                return _AFTERWARDS
        again = (self._duration > 0) & (last > 0)
        if again.sum() < 2 * _FEWEST_PER_LEVEL or np.mean(first[again] == last[again]) > 0.8:
            return ""
        if variable.numbers is not None and _correlation(*variable.numbers[:, again]) > 0.8:  # as age is
            return ""
        if _explained(first, cohort.diagnosing[cohort.starts]) > 0.5:
            return _AFTERWARDS
        specialist, last = self._last_specialist[again], last[again]
        tie_to_specialist = max(_explained(last, specialist), _explained(specialist, last))
        return _OF_THE_VISIT if tie_to_specialist > 0.25 else ""


def _rows_up_to(log: Log, first: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows up to each patient's `first` visit, by time, and the position in `first` of each row's patient.

    A trait may stand on any of them: another row of that moment, or an excluded visit before it.
    """
    position = np.full(log.patient.max() + 2, -1)  # the last entry answers for rows with no patient
    position[log.patient[first]] = np.arange(len(first))
    owner = position[log.patient]
    early = np.flatnonzero((owner >= 0) & (log.time <= log.time[first][owner]))
    early = early[np.lexsort((log.specialist.codes[early], log.time[early]))]
    return early, owner[early]


def _holds_dates(ends: Column) -> bool:
    is_date = np.asarray(pc.match_substring_regex(ends.values, _DATE))[ends.codes]
    return bool(2 * is_date.sum() > np.count_nonzero(ends.codes))


def _variable(ends: Column, trusted: bool) -> _Variable:
    """A quantity if it holds many numbers, and else a category. A `trusted` column of numbers is never an id."""
    uses = np.bincount(ends.codes[0], minlength=len(ends.values))
    written, distinct = uses[1:].sum(), np.count_nonzero(uses[1:])
    text = pd.Series(pc.replace_substring(ends.values, ",", "."), dtype="str").str.lstrip("<>=≤≥ ").str.rstrip("+% ")
    is_number = text.str.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d{1,2})?").to_numpy()
    values = text.where(is_number).astype("float64[pyarrow]").to_numpy(float, na_value=np.nan)
    numbers = values[ends.codes] if uses[is_number].sum() > 0.9 * written else None
    if numbers is not None and distinct > _FEW_NUMBERS:
        is_id = distinct == written and not np.nansum(values % 1) and not trusted
        return _quantity(numbers)._replace(is_text=is_id)
    uses[0] = 0
    uses[np.asarray(pc.equal(ends.values, LONG_TEXT))] = 0
    common = np.flatnonzero(uses >= _FEWEST_PER_LEVEL)
    common = common[np.lexsort((text.iloc[common].to_numpy(str), -uses[common]))][:_MAX_LEVELS]
    level = np.append(0, np.ones(len(uses) - 1, dtype=int))
    level[common] = 2 + np.arange(len(common))
    shared = uses[uses >= _FEWEST_PER_LEVEL].sum()
    is_text = bool(2 * shared < written and written >= 2 * _FEWEST_PER_LEVEL)
    return _Variable(level[ends.codes], numbers, is_text)


def _quantity(numbers: np.ndarray) -> _Variable:
    tenths = np.nanquantile(numbers[0], np.arange(1, 10) / 10)
    return _Variable(np.where(np.isnan(numbers), 0, 2 + tenths.searchsorted(numbers)), numbers, is_text=False)


def _useless(variable: _Variable) -> str:
    if variable.is_text:
        return _TEXT
    others = variable.levels.shape[1] - np.bincount(variable.levels[0]).max()
    return _CONSTANT if others < _FEWEST_PER_LEVEL else ""


def _features(variable: _Variable) -> np.ndarray:
    """A flag for each level but the commonest. A quantity becomes a broken line, with more bends in a larger log."""
    levels = variable.levels[0]
    uses = np.bincount(levels)
    if variable.numbers is None or len(np.unique(variable.numbers[0])) <= _FEW_NUMBERS + 1:
        flagged = np.setdiff1d(np.flatnonzero(uses >= _FEWEST_PER_LEVEL), uses.argmax())
        return (levels[:, None] == flagged).astype(np.float32)
    numbers, missing = variable.numbers[0], levels == 0
    pieces = int(np.clip(len(levels) ** 0.2, 2, 8))
    knots = np.unique(np.nanquantile(numbers, np.linspace(0.005, 0.995, pieces + 1)))
    ramps = np.nan_to_num((numbers[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)
    if missing.any():
        ramps = np.column_stack([ramps, missing])
    return ramps.astype(np.float32)


def _joined(blocks: list[np.ndarray], patients: int) -> np.ndarray:
    """With the products of each two columns' features, if there are a hundred patients for every feature."""
    pairs = list(combinations(blocks, 2))
    count = sum(block.shape[1] for block in blocks) + sum(a.shape[1] * b.shape[1] for a, b in pairs)
    if count <= min(patients / 100, MAX_FEATURES / 2):
        blocks = blocks + [(a[:, :, None] * b[:, None]).reshape(patients, -1) for a, b in pairs]
    return np.hstack([np.zeros((patients, 0), dtype=np.float32), *blocks])


def _explained(given: np.ndarray, target: np.ndarray) -> float:
    """The share of one category's variation that another explains, beyond chance: Goodman and Kruskal's τ."""
    given, target = pd.factorize(given)[0], pd.factorize(target)[0]
    width = target.max() + 1
    table = np.bincount(given * width + target, minlength=(given.max() + 1) * width).reshape(-1, width)
    total = len(target) - (table.sum(axis=0) ** 2).sum() / len(target)
    if total < _FEWEST_PER_LEVEL or len(table) >= len(target):
        return 0.0
    within = len(target) - ((table**2).sum(axis=1) / table.sum(axis=1)).sum()
    return float(1 - within / total * (len(target) - 1) / (len(target) - len(table)))


def _correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Of the ranks, and without its sign."""
    ranks = pd.DataFrame({"a": a, "b": b}).dropna().rank()
    return float(np.nan_to_num(abs(ranks.corr().to_numpy()[0, 1])))
