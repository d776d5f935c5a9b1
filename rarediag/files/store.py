"""Output folders, atomic writes, and records that carry a version and a checksum."""

import csv
import io
import json
import math
import os
import secrets
import time
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import yaml

from rarediag.errors import DamagedFile, UserError
from rarediag.files.versions import FORMAT, format_of, migrated

SUMMARY = "summary.json"
CONFIG = "config.yaml"
PAGE = "report.html"


def folder_for(out: str | None, command: str) -> Path:
    """The folder that `out=` names, or else a new name under outputs/."""
    if out is not None:
        return Path(out).expanduser()
    return Path("outputs") / f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{command}_{secrets.token_hex(3)}"


@contextmanager
def holding(folder: Path, patience: float = 0) -> Iterator[None]:
    """Create `folder`, and keep other processes out of it. The system drops the lock however the process ends."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / ".lock")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire(timeout=patience)
    except Timeout:
        raise UserError(f"{folder} is in use by another rarediag process") from None
    except OSError as error:
        reason = "it is a file, not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise UserError(f"cannot write to {folder}: {reason}") from None
    try:
        yield
    finally:
        lock.release()


def require_empty(folder: Path) -> None:
    if any(not path.name.startswith(".") for path in folder.iterdir()):
        raise UserError(f"{folder} already holds other files, and nothing is overwritten; give another out=")


@contextmanager
def new_folder(out: str | None, command: str) -> Iterator[Path]:
    """An empty folder, held for one command's results."""
    folder = folder_for(out, command)
    with holding(folder):
        require_empty(folder)
        yield folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which then takes the place of `path`. A reader sees the old file or the new, never a part."""
    draft = path.with_name(f".{path.name}.draft")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise UserError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        draft.unlink(missing_ok=True)


def write(path: Path, content: bytes | str) -> None:
    with replacing(path) as draft:
        draft.write_bytes(content.encode() if isinstance(content, str) else content)


def write_table(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    write(path, table_text(chain([columns], zip(*columns.values(), strict=True))))


def table_text(rows: Iterable[Iterable[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    return text.getvalue()


def as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return as_text(value)
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.12g}"
    return value


def write_record(path: Path, record: Mapping[str, Any]) -> None:
    """A JSON or YAML file, by its suffix. Its version and its checksum come first, so that a cut file keeps them."""
    record = {"format": FORMAT, "checksum": _record_checksum({"format": FORMAT, **record}), **record}
    if path.suffix == ".json":
        write(path, json.dumps(record, indent=2, ensure_ascii=False, allow_nan=False) + "\n")
    else:
        write(path, yaml.dump(record, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True))


def read_record(path: Path) -> dict[str, Any]:
    try:
        content = path.read_bytes()
        record = json.loads(content) if path.suffix == ".json" else yaml.load(content, yaml.CSafeLoader)
    except (ValueError, yaml.YAMLError):
        raise DamagedFile(path) from None
    has_checksum = format_of(record, path) > 1 or "checksum" in record
    if has_checksum and record.pop("checksum", None) != _record_checksum(record):
        raise DamagedFile(path)
    return migrated(record, path)


def checksum(content: bytes) -> str:
    """Line ends do not count, since git changes them between systems."""
    return format(zlib.crc32(content.replace(b"\r\n", b"\n")), "08x")


def is_intact(path: Path, record: Mapping[str, Any]) -> bool:
    """Whether `path` has the checksum that `record` lists under `files`, if it lists one."""
    listed = record.get("files", {}).get(path.name)
    return listed is None or listed == checksum(path.read_bytes())


def _record_checksum(record: Mapping[str, Any]) -> str:
    """Of the values, not of their layout."""
    return checksum(json.dumps(record, default=str).encode())
