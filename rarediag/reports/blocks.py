"""A result is described once, as a list of these blocks. The terminal and a notebook each show that list."""

from collections.abc import Sequence
from typing import NamedTuple

from rarediag.evaluation.outline import Branch


class Table(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
    prose: Sequence[int] = ()  # the columns, after the first, that hold words and not numbers


class Text(NamedTuple):
    """A paragraph with a sentence on each line. One without lines is left out."""

    lines: Sequence[str]


class Notes(NamedTuple):
    """Remarks on the input, which the terminal sends to standard error."""

    lines: Sequence[str]


class Tree(NamedTuple):
    title: str
    root: Branch
    legend: str
    page: str  # the file that unfolds what a terminal leaves out


Block = Table | Text | Notes | Tree
