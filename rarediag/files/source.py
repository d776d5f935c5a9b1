"""What every format of table offers to `Sheet`."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from rarediag.errors import UserError
from rarediag.names import name_key

MAX_BYTES = 2_000_000_000
HEADER_WITHIN = 50  # rows


class TableSource(ABC):
    header: list[str]
    header_row = 0  # counted from 1, in the formats that have one
    preamble: Sequence[str] = ()  # the lines above the header

    @abstractmethod
    def columns(self, positions: Sequence[int]) -> list[pa.ChunkedArray]:
        """The cells under the header, as text or as the bytes of UTF-8."""

    def blocks(self, positions: Sequence[int]) -> Iterator[Sequence[pa.Array | pa.ChunkedArray]]:
        """The same cells, some rows at a time."""
        yield self.columns(positions)

    def row_number(self, row: int) -> int:
        """Row 0 is the one under the header. This numbers it as a spreadsheet does."""
        return self.header_row + 1 + row


def names_found(cells: Sequence[str], expected: Sequence[str]) -> int:
    return len(set(map(name_key, expected)) & set(map(name_key, cells)))


def too_large(path: Path) -> UserError:
    return UserError(f"{path} holds over {MAX_BYTES // 10**9} GB; save it with fewer columns")
