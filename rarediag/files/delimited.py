"""CSV and its kin, read a block at a time, so that memory follows the columns that are kept."""

import codecs
import csv
import re
import weakref
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import lru_cache
from pathlib import Path
from threading import Event

import numpy as np
import pyarrow as pa
import pyarrow.csv

from rarediag.errors import UserError
from rarediag.files.source import HEADER_WITHIN, MAX_BYTES, TableSource, names_found, too_large
from rarediag.files.text import encoding_of, text_lines

_BLOCK = 2**21  # bytes, and so the longest row that is sure to be read
_LINES_TRIED = 20  # of a cell that may hold other rows
_SHAPE_WITHIN = 40  # the bytes of a cell that make up its shape
_STRAY_QUOTE = 'a quote (") opens here and runs on into the rows below; close it or remove it'


class Delimited(TableSource):
    def __init__(self, path: Path, expected: Sequence[str]) -> None:
        self._path, self._encoding = path, encoding_of(path)
        lines = text_lines(path, self._encoding, HEADER_WITHIN)
        splits = [
            (number, separator, next(csv.reader([line], delimiter=separator), []))
            for number, line in enumerate(lines, start=1)
            for separator in "\t;|,"
        ]
        if not splits:
            raise UserError(f"{path} is empty")
        shapes = Counter((separator, len(cells)) for _, separator, cells in splits if len(cells) > 1)
        self.header_row, self._separator, self.header = max(
            splits, key=lambda split: (names_found(split[2], expected), shapes[split[1], len(split[2])])
        )
        self.preamble = lines[: self.header_row - 1]
        self._passed_over: list[int] = []  # the numbers of blank rows with too few or too many separators
        self._is_checked = False  # for stray quotes, which a second reading need not look for

    def columns(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        kept = list(self.blocks(positions))
        return [pa.chunked_array([batch[k] for batch in kept], pa.binary()) for k in range(len(positions))]

    def blocks(self, positions: Sequence[int]) -> Iterator[list[pa.Array]]:
        return ([batch.column(i) for i in positions] for batch in self._batches())

    def row_number(self, row: int) -> int:
        number = super().row_number(row)
        for blank in self._passed_over:
            if blank <= number:
                number += 1
        return number

    def _batches(self) -> Iterator[pa.RecordBatch]:
        uneven: list[pa.csv.InvalidRow] = []
        self._passed_over = []

        def on_uneven(row: pa.csv.InvalidRow) -> str:
            if row.text.strip(f" \t\x1a{self._separator}"):
                uneven.append(row)
                return "error"
            self._passed_over.append(row.number)
            return "skip"

        options = self._options(on_uneven)
        padded = any(name.startswith(" ") for name in self.header)
        rows = size = 0
        try:
            with closing(_blocks(self._path, self._encoding, *options)) as batches:
                for batch in batches:
                    row = None if self._is_checked else _swallowing_row(batch, self._separator.encode(), padded)
                    if row is not None:
                        raise self._fault(self.row_number(rows + row), _STRAY_QUOTE)
                    rows += len(batch)
                    size += sum(column.total_values_length for column in batch.columns)
                    if size > MAX_BYTES:  # a packed file
                        raise too_large(self._path)
                    yield batch
            self._is_checked = True
        except pa.ArrowInvalid as error:
            if uneven:  # Arrow's own message would quote the row, with its patient id
                raise self._fault(uneven[0].number, _unevenness(uneven[0])) from None
            if "straddl" in str(error):  # Arrow's word for a row that is longer than a block
                raise self._fault(self.row_number(rows), _STRAY_QUOTE) from None
            raise

    def _options(self, on_uneven: Callable[[pa.csv.InvalidRow], str]) -> tuple[object, ...]:
        """For Arrow's reader. Every cell is read as bytes, and an empty row keeps its number."""
        names = [str(i) for i in range(len(self.header))]
        reading = pa.csv.ReadOptions(
            use_threads=False, block_size=_BLOCK, skip_rows=self.header_row, column_names=names
        )
        parsing = pa.csv.ParseOptions(
            delimiter=self._separator, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=on_uneven
        )
        converting = pa.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.binary()))
        return reading, parsing, converting

    def _fault(self, number: int, problem: str) -> UserError:
        return UserError(f"{self._path}, row {number}: {problem}")


def _blocks(path: Path, encoding: str, *options: object) -> Generator[pa.RecordBatch, None, None]:
    """Arrow reads ahead on a thread of its own, and the process hangs or aborts if that is decoding when Python exits.
    So a reading that stops early waits for Arrow to let go of the decoder."""
    decoder, released = codecs.getincrementaldecoder(encoding)(), Event()

    def as_utf8(block: pa.Buffer) -> bytes:
        return decoder.decode(block.to_pybytes(), final=not block.size).encode()

    weakref.finalize(as_utf8, released.set)
    try:
        yield from pa.csv.open_csv(pa.TransformInputStream(pa.input_stream(path), as_utf8), *options)
    finally:
        del as_utf8
        released.wait(timeout=2)


def _unevenness(row: pa.csv.InvalidRow) -> str:
    if "\n" in row.text and row.text.count('"') % 2:
        return _STRAY_QUOTE
    return f"{row.actual_columns} fields where the header has {row.expected_columns}; complete or remove it"


def _swallowing_row(batch: pa.RecordBatch, separator: bytes, padded: bool) -> int | None:
    """The first row with a cell that holds other rows. Two stray quotes make valid CSV, so no parser objects."""
    found = []
    for position, column in enumerate(batch.columns):
        rows = _suspects(column, separator, padded, batch.num_columns // 2)
        if not len(rows):
            continue
        cells = zip(*(each.to_pylist() for each in batch.take(rows).columns), strict=True)
        found += [row for row, own in zip(rows.tolist(), cells, strict=True) if _holds_row(own, position, separator)]
    return min(found, default=None)


def _suspects(column: pa.Array, separator: bytes, padded: bool, fewest: int) -> np.ndarray:
    """The cells with a line break and some separators. Prose has a space after each, and only `padded` rows do."""
    _, offsets, content = column.buffers()
    text = np.frombuffer(content, np.uint8)
    starts = np.frombuffer(offsets, np.int32)[column.offset :][: len(column) + 1]

    def per_cell(marks: np.ndarray) -> np.ndarray:
        return np.diff(np.flatnonzero(marks).searchsorted(starts))

    breaks = (text == ord("\n")) | (text == ord("\r"))
    if not breaks.any():
        return np.empty(0, dtype=int)
    separators = text == ord(separator)
    if not padded:
        separators[:-1] &= text[1:] != ord(" ")
    return np.flatnonzero((per_cell(breaks) > 0) & (per_cell(separators) >= fewest))


def _holds_row(cells: Sequence[bytes], position: int, separator: bytes) -> bool:
    """Whether the cell at `position`, unquoted, gives a line shaped like its own row. A note's lines are not."""
    own = {i: _shape(cell[:_SHAPE_WITHIN]) for i, cell in enumerate(cells) if i != position and cell}
    unquoted = separator * position + cells[position] + separator * (len(cells) - 1 - position)
    for line in unquoted.splitlines()[:_LINES_TRIED]:
        fields = line.split(separator, len(cells) - 1)
        if len(fields) == len(cells):
            alike = [shape for i, shape in own.items() if _shape(fields[i][:_SHAPE_WITHIN]) == shape]
            has_date = any(shape.count(b"9") > 1 for shape in alike)
            if has_date or 2 * len(alike) > len(own):
                return True
    return False


@lru_cache(2**14)
def _shape(cell: bytes) -> bytes:
    """Each number becomes 9 and each run of words a. The space that follows a comma in prose stays."""
    return re.sub(rb"\d+", b"9", re.sub(rb"[A-Za-z\x80-\xff][A-Za-z\x80-\xff ]*", b"a", cell))
