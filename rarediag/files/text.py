"""Bytes into text. A name that ends in .gz, .bz2 or .zst is unpacked on the way."""

import io
from itertools import filterfalse, islice
from pathlib import Path

import charset_normalizer
import pyarrow as pa

from rarediag.errors import UserError

_BLOCK = 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ANY_MESS = 100.0  # the detector expects prose, which a table is not


def encoding_of(path: Path) -> str:
    guess = charset_normalizer.from_bytes(_sample(path), cp_isolation=_ENCODINGS, threshold=_ANY_MESS).best()
    if guess is None:
        raise UserError(f"{path} is not text; save it as CSV in UTF-8")
    return guess.encoding


def text_lines(path: Path, encoding: str | None = None, most: int | None = None) -> list[str]:
    with io.TextIOWrapper(pa.input_stream(path), encoding or encoding_of(path)) as file:
        return [line.strip("\ufeff\n") for line in islice(file, most)]


def _sample(path: Path) -> bytes:
    """The first block with more than ASCII in it: the detector needs thrice the memory of what it is given."""
    with io.BufferedReader(pa.input_stream(path)) as file:
        blocks = iter(lambda: file.read(_BLOCK), b"")
        block = next(filterfalse(bytes.isascii, blocks), b"")
        block += file.readline(_BLOCK)  # so that no character is cut in two
    return block + b"\0" * (len(block) % 2)  # a line of UTF-16 ends one byte later
