"""Parquet and Excel, whose cells have types. Each becomes the text that a faithful CSV file would hold."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
from python_calamine import CalamineError, CalamineWorkbook

from rarediag.errors import UserError
from rarediag.files.source import HEADER_WITHIN, TableSource, names_found

_EXCEL_EXACT = 1e15  # Excel keeps 15 digits


class Parquet(TableSource):
    """One file, or a folder of parts, which may be partitioned as Hive and Spark do it."""

    def __init__(self, path: Path) -> None:
        self._parts = pa.dataset.dataset(path, format="parquet", partitioning="hive")
        if not self._parts.files:
            raise UserError(f"{path} is a folder with no Parquet file in it")
        self.header = self._parts.schema.names

    def columns(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        return [_as_text(self._parts.to_table([self.header[i]]).column(0)) for i in positions]

    def blocks(self, positions: Sequence[int]) -> Iterator[list[pa.ChunkedArray]]:
        names = [self.header[i] for i in positions]
        for batch in self._parts.to_batches(columns=names, batch_size=2**15, batch_readahead=0, fragment_readahead=0):
            yield [_as_text(pa.chunked_array([cells])) for cells in batch.columns]


def _as_text(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if isinstance(cells.type, pa.BaseExtensionType):
        cells = pa.chunked_array([chunk.storage for chunk in cells.chunks], cells.type.storage_type)
    if pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type):
        return cells
    if pa.types.is_nested(cells.type):
        return pa.chunked_array([pa.nulls(len(cells), pa.string())])
    distinct = cells.unique().drop_null()
    return pa.chunked_array([_spelt(distinct)]).take(pc.index_in(cells, distinct))


def _spelt(values: pa.Array) -> pa.Array:
    """Arrow writes a timestamp in its own zone, so its day stays the local one."""
    kind = values.type
    if pa.types.is_floating(kind):
        exact = 2.0**53 if kind == pa.float64() else 2.0**24
        return pa.array([_number(value, exact) for value in values.to_pylist()], pa.string())
    if pa.types.is_decimal(kind):
        return pa.array([f"{value:f}" if value % 1 else str(int(value)) for value in values.to_pylist()], pa.string())
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind) or pa.types.is_fixed_size_binary(kind):
        return pa.array(map(_bytes, values.to_pylist()), pa.string())
    return values.cast(pa.string())


def _number(value: float, exact: float) -> str:
    """From `exact` on, digits may have been lost, and an exponent shows that."""
    if abs(value) >= exact:
        return f"{value:.15E}"
    return str(int(value)) if value.is_integer() else str(value)


def _bytes(value: bytes) -> str:
    text = value.decode(errors="replace")
    if text.isprintable() and "\ufffd" not in text:
        return text
    return str(UUID(bytes=value)) if len(value) == 16 else value.hex()


class Workbook(TableSource):
    """The worksheet whose header holds most of the `expected` names."""

    def __init__(self, path: Path, expected: Sequence[str]) -> None:
        try:
            book = CalamineWorkbook.from_path(path)
            sheets = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
        except CalamineError as error:
            raise UserError(f"{path} cannot be read as a workbook: {error}") from None
        if not (sheets := [sheet for sheet in sheets if sheet.end]):
            raise UserError(f"{path} is empty")
        tops = [[list(map(_cell, row)) for row in islice(sheet.iter_rows(), HEADER_WITHIN)] for sheet in sheets]
        headers = [max(top, key=lambda row: (names_found(row, expected), sum(map(bool, row)))) for top in tops]
        found = [names_found(header, expected) for header in headers]
        best, *rivals = [i for i, count in enumerate(found) if count == max(found)]
        if rivals:
            names = f"{sheets[best].name!r} and {sheets[rivals[0]].name!r}"
            raise UserError(
                f"{path}: the table could be either of the worksheets {names}; save it as a file of its own"
            )
        self._sheet, self.header = sheets[best], headers[best]
        self.header_row = tops[best].index(self.header) + 1

    def columns(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        columns: list[list[str]] = [[] for _ in positions]
        for row in islice(self._sheet.iter_rows(), self.header_row, None):
            for column, i in zip(columns, positions, strict=True):
                column.append(_cell(row[i]))
        return [pa.chunked_array([column], pa.string()) for column in columns]


def _cell(value: object) -> str:
    return _number(value, _EXCEL_EXACT) if isinstance(value, float) else str(value)
