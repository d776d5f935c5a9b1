"""A log's rows as numbers: what every layout is read into. Patient ids have become positions, and go no further."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rarediag.cohort.cells import Labels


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
    unmatched: int = 0  # diagnoses with no id, or whose patient has no row
    undated: int = 0  # the other diagnoses with no date
    left_out: tuple[int, ...] = ()  # patients, for having one of those
    is_calendar: bool = False  # times are seconds since 1970, not plain numbers
    money: np.ndarray | None = None
    source_rows: np.ndarray | None = None  # the row of the file behind each, where they are not the same
