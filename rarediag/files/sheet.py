"""Named columns of text from a table in any format, each as codes into its distinct values."""

import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rarediag.errors import UserError, one_line
from rarediag.files.delimited import Delimited
from rarediag.files.source import MAX_BYTES, TableSource, too_large
from rarediag.files.typed_tables import Parquet, Workbook
from rarediag.names import name_key

LONG_TEXT, _LONG = "(long text)", 100  # bytes
_CELLS_AT_ONCE = 15_000_000  # a very wide table is read in several passes

_TO_EXPORT = {
    ".xes": "an XES event log",
    ".sas7bdat": "a SAS data set",
    ".sav": "an SPSS file",
    ".dta": "a Stata file",
    ".rds": "an R object",
    ".json": "JSON",
    ".zip": "an archive",
}


class Column(NamedTuple):
    codes: np.ndarray
    values: pa.Array

    @classmethod
    def of(cls, cells: pa.Array | pa.ChunkedArray) -> "Column":
        encoded = cells.dictionary_encode()
        if isinstance(encoded, pa.ChunkedArray):
            encoded = encoded.combine_chunks()
        return cls(encoded.indices.to_numpy(), encoded.dictionary)

    def mapped(self, convert: Callable[[str], object]) -> np.ndarray:
        """`convert` of each row's text, worked out once for each distinct value."""
        return np.array([convert(value) for value in self.values.to_pylist()])[self.codes]

    def respelt(self, values: pa.Array) -> "Column":
        """With these in place of the distinct values. Those that become equal merge."""
        if values.equals(self.values):
            return self
        merged = Column.of(values)
        return Column(merged.codes[self.codes], merged.values)

    def text(self, row: int) -> str:
        return self.values[self.codes[row]].as_py()


class Sheet:
    """A table whose header is the row that holds most of the `expected` names, or else the first that is
    shaped like the rest. A title may stand above it."""

    def __init__(self, path: str | Path, expected: Sequence[str]) -> None:
        self.path = Path(path).expanduser()
        if not self.path.exists():
            raise UserError(f"no file at {self.path}")
        if self.path.stat().st_size > MAX_BYTES:
            raise too_large(self.path)
        with self._reading():
            self._source = _source(self.path, expected)
        self.header, self.preamble = self._source.header, self._source.preamble
        self._keys = [name_key(name) for name in self.header]

    def has(self, name: str) -> bool:
        return name_key(name) in self._keys

    def read(self, names: Sequence[str]) -> list[Column]:
        return self.read_at([self.position(name) for name in names])

    def position(self, name: str) -> int:
        if self._keys.count(name_key(name)) > 1:
            raise UserError(f"{self.path} has two columns named {name!r}")
        return self._keys.index(name_key(name))

    def read_at(self, positions: Sequence[int]) -> list[Column]:
        with self._reading():
            columns = [_tidied(cells) for cells in self._source.columns(positions)]
        pa.default_memory_pool().release_unused()  # numpy, which works on from here, cannot use Arrow's
        return columns

    def read_some(self, positions: Sequence[int], rows: np.ndarray) -> Iterator[Column]:
        """Only these `rows`, which are sorted. Every long cell becomes `LONG_TEXT`, so that notes take no memory."""
        width = max(1, _CELLS_AT_ONCE // len(rows))
        for start in range(0, len(positions), width):
            yield from self._read_some(positions[start : start + width], rows)

    def _read_some(self, positions: Sequence[int], rows: np.ndarray) -> Iterator[Column]:
        kept: list[list[pa.Array]] = [[] for _ in positions]
        start = 0
        with self._reading():
            for block in self._source.blocks(positions):
                first, last = rows.searchsorted([start, start + len(block[0])])
                for parts, cells in zip(kept, block, strict=True):
                    some = cells.take(rows[first:last] - start).cast(pa.binary())
                    is_long = pc.greater(pc.binary_length(some), _LONG)
                    short = pc.if_else(is_long, LONG_TEXT.encode(), some)
                    parts += short.chunks if isinstance(short, pa.ChunkedArray) else [short]
                start += len(block[0])
            while kept:
                yield _tidied(pa.chunked_array(kept.pop(0), pa.binary()))

    def refuse(self, rows: np.ndarray, problem: str) -> NoReturn:
        """Name the first of the flagged `rows`."""
        self.refuse_row(int(np.argmax(rows)), problem)

    def refuse_row(self, row: int, problem: str) -> NoReturn:
        """Row 0 is the one under the header."""
        raise UserError(f"{self.path}, row {self._source.row_number(row)}: {problem}")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except UnicodeError:
            raise UserError(f"{self.path} is not text in one encoding; save it as CSV in UTF-8") from None
        except (pa.ArrowException, csv.Error, OSError) as error:
            raise UserError(f"{self.path} cannot be read: {one_line(error)}") from None


def _source(path: Path, expected: Sequence[str]) -> TableSource:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if path.is_dir() or suffix in (".parquet", ".pq"):
        return Parquet(path)
    if suffix in (".xlsx", ".xlsm", ".ods"):
        return Workbook(path, expected)
    if suffix in _TO_EXPORT:
        raise UserError(f"{path} is {_TO_EXPORT[suffix]}; export its table as CSV or Parquet")
    return Delimited(path, expected)


def _tidied(cells: pa.ChunkedArray) -> Column:
    codes, values = Column.of(cells.fill_null(""))
    column = Column(codes, values.cast(pa.large_string()))
    unpadded = pc.utf8_rtrim(pc.utf8_normalize(column.values, "NFKC"), "\0")  # as fields of a fixed width are
    return column.respelt(pc.utf8_trim_whitespace(unpadded))
