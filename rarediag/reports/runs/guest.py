"""Write into a folder that is the user's, and replace there only what we wrote ourselves."""

from collections.abc import Mapping
from pathlib import Path

from rarediag.errors import DamagedFile, UserError
from rarediag.files import store


def write_as_guest(folder: Path, files: Mapping[str, bytes | str], ledger: str) -> None:
    """The file `ledger` lists the checksums of what was written. A file that the user has edited since is theirs."""
    try:
        written: dict[str, list[str]] = store.read_record(folder / ledger)["written"]
    except (FileNotFoundError, DamagedFile):
        written = {}
    for name, content in files.items():
        new = store.checksum(content.encode() if isinstance(content, str) else content)
        old = store.checksum((folder / name).read_bytes()) if (folder / name).exists() else new
        if old != new and old not in written.get(name, []):
            raise UserError(f"{folder / name} is not as a report left it, and nothing is overwritten; give an out=")
        written[name] = [old, new]  # both, since writing may be cut short
    store.write_record(folder / ledger, {"written": written})
    for name, content in files.items():
        store.write(folder / name, content)
