"""Write into a folder that is the user's, and replace there only what we wrote ourselves."""

from collections.abc import Mapping
from pathlib import Path

from rarediag.errors import DamagedFile, UserError
from rarediag.files import store

_LEDGER = ".report.json"


def written_by_guest(folder: Path) -> dict[str, list[str]]:
    """The checksums of what was written there, by file."""
    try:
        return store.read_record(folder / _LEDGER)["written"]
    except (FileNotFoundError, DamagedFile):
        return {}


def write_as_guest(folder: Path, files: Mapping[str, bytes | str]) -> None:
    """A file that the user has edited since it was written is theirs."""
    written = written_by_guest(folder)
    for name, content in files.items():
        new = store.checksum(content.encode() if isinstance(content, str) else content)
        old = store.checksum((folder / name).read_bytes()) if (folder / name).exists() else new
        if old != new and old not in written.get(name, []):
            raise UserError(f"{folder / name} is not as a report left it, and nothing is overwritten; give an out=")
        written[name] = [old, new]  # both, since writing may be cut short
    store.write_record(folder / _LEDGER, {"written": written})
    for name, content in files.items():
        store.write(folder / name, content)
