"""Named columns of text from a CSV or Parquet file, each as codes into its distinct values."""

import csv
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, NoReturn

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from rarediag.errors import UserError
from rarediag.names import name_key

MAX_BYTES = 2_000_000_000
_HEADER_WITHIN = 50  # lines


class Column(NamedTuple):
    codes: np.ndarray
    values: pa.Array

    def mapped(self, convert: Callable[[str], object]) -> np.ndarray:
        """`convert` of each row's text, worked out once for each distinct value."""
        return np.array([convert(value) for value in self.values.to_pylist()])[self.codes]


class Sheet:
    """A file whose header is the line that holds most of the `expected` names, or else the first that is
    shaped like the rest. A title may stand above it."""

    def __init__(self, path: str | Path, expected: Sequence[str]) -> None:
        self.path = Path(path).expanduser()
        if not self.path.is_file():
            raise UserError(f"no file at {self.path}")
        if self.path.stat().st_size > MAX_BYTES:
            raise UserError(f"{self.path} is over {MAX_BYTES // 10**9} GB; save it as Parquet, or with fewer columns")
        self._is_parquet = self.path.suffix.lower() in (".parquet", ".pq")
        self._skipped = 0  # lines, the header's included
        self.preamble: list[str] = []
        try:
            self.header = pa.parquet.read_schema(self.path).names if self._is_parquet else self._find_header(expected)
        except (pa.ArrowInvalid, csv.Error) as error:
            raise UserError(f"{self.path}: {error}") from None
        self._keys = [name_key(name) for name in self.header]

    def _find_header(self, expected: Sequence[str]) -> list[str]:
        self._encoding = _encoding_of(self.path)
        lines = text_lines(self.path, self._encoding, _HEADER_WITHIN)
        splits = [
            (number, separator, next(csv.reader([line], delimiter=separator), []))
            for number, line in enumerate(lines, start=1)
            for separator in "\t;|,"
        ]
        if not splits:
            raise UserError(f"{self.path} is empty")
        wanted = set(map(name_key, expected))
        shapes = Counter((separator, len(cells)) for _, separator, cells in splits if len(cells) > 1)
        self._skipped, self._separator, header = max(
            splits, key=lambda split: (len(wanted & set(map(name_key, split[2]))), shapes[split[1], len(split[2])])
        )
        self.preamble = lines[: self._skipped - 1]
        return header

    def has(self, name: str) -> bool:
        return name_key(name) in self._keys

    def read(self, names: Sequence[str]) -> list[Column]:
        for name in names:
            if self._keys.count(name_key(name)) > 1:
                raise UserError(f"{self.path} has two columns named {name!r}")
        return self.read_at([self._keys.index(name_key(name)) for name in names])

    def read_at(self, positions: Sequence[int]) -> list[Column]:
        try:
            if self._is_parquet:
                chosen = [self.header[i] for i in positions]
                table = pa.parquet.read_table(self.path, columns=list(dict.fromkeys(chosen)))
                return [_encoded(table[name]) for name in chosen]
            table = self._read_csv([str(i) for i in dict.fromkeys(positions)])
            return [_encoded(table[str(i)]) for i in positions]
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError) as error:
            raise UserError(f"{self.path}: {error}") from None

    def _read_csv(self, chosen: list[str]) -> pa.Table:
        uneven = []

        def on_uneven(row: pa.csv.InvalidRow) -> str:
            if row.text.strip(f" \t{self._separator}"):
                uneven.append(row)
            return "error" if uneven else "skip"

        names = [str(i) for i in range(len(self.header))]
        try:
            return pa.csv.read_csv(
                self.path,
                pa.csv.ReadOptions(
                    use_threads=False, skip_rows=self._skipped, column_names=names, encoding=self._encoding
                ),
                pa.csv.ParseOptions(
                    delimiter=self._separator,
                    newlines_in_values=True,
                    ignore_empty_lines=False,
                    invalid_row_handler=on_uneven,
                ),
                pa.csv.ConvertOptions(column_types=dict.fromkeys(chosen, pa.string()), include_columns=chosen),
            )
        except pa.ArrowInvalid:
            for row in uneven:  # Arrow's own message would quote the row, with its patient id
                fields = f"{row.actual_columns} fields where the header has {row.expected_columns}"
                raise UserError(f"{self.path}, row {row.number}: {fields}; complete or remove it") from None
            raise

    def refuse(self, rows: np.ndarray, problem: str) -> NoReturn:
        """Name the first of the flagged `rows`."""
        self.refuse_row(int(np.argmax(rows)), problem)

    def refuse_row(self, row: int, problem: str) -> NoReturn:
        """Row 0 is the one under the header. The message numbers it as a spreadsheet does."""
        raise UserError(f"{self.path}, row {self._skipped + 1 + row}: {problem}")


def text_lines(path: Path, encoding: str | None = None, most: int | None = None) -> list[str]:
    with path.open(encoding=encoding or _encoding_of(path)) as file:
        return [line.strip("\ufeff\n") for line in islice(file, most)]


def _encoding_of(path: Path) -> str:
    guess = charset_normalizer.from_path(path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if guess is None:
        raise UserError(f"{path} is not text; save it as CSV in UTF-8")
    return guess.encoding


def _encoded(cells: pa.ChunkedArray) -> Column:
    text = pc.utf8_trim_whitespace(pc.utf8_normalize(cells.cast(pa.large_string()).fill_null(""), "NFKC"))
    encoded = text.combine_chunks().dictionary_encode()
    return Column(encoded.indices.to_numpy(), encoded.dictionary)
