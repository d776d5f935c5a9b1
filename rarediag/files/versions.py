"""The version of stored files, and the migrations that bring older ones up to it.

To change what a file holds, raise `FORMAT` and add a step to `MIGRATIONS`. Files are migrated in memory as they are
read, and never rewritten. A change to the scenario file has a version of its own, in `model/scenario_file.py`.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from rarediag.errors import DamagedFile, UserError

FORMAT = 2

Record = dict[str, Any]


def _from_format_1(name: str, record: Record) -> Record:
    """Format 2 added checksums, which an older file cannot be given."""
    return record


# By the format that it reads: a step takes a file's name and record, and gives the record of the next format.
MIGRATIONS: dict[int, Callable[[str, Record], Record]] = {1: _from_format_1}


def format_of(record: Any, path: Path) -> int:
    """The format that `record` states, if this release can read it."""
    version = record.get("format") if isinstance(record, dict) else None
    if not isinstance(version, int) or version < 1:
        raise DamagedFile(path)
    if version > FORMAT:
        raise UserError(f"{path} has format {version}; upgrade rarediag to open it")
    return version


def migrated(record: Record, path: Path) -> Record:
    """`record` as this release would have written it, without its version."""
    for version in range(format_of(record, path), FORMAT):
        record = MIGRATIONS[version](path.name, record)
    return {key: value for key, value in record.items() if key != "format"}
