"""Bind a folder to one run: to its settings, and to copies of the scenario and the policy that it starts from."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from rarediag.errors import UserError
from rarediag.files import store
from rarediag.model.files import SCENARIO_FILES, damaged_copy, load_scenario, stored_form
from rarediag.nested import typed
from rarediag.runs.folder import START, WINDOW, Settings

Copies = dict[str, bytes]  # by their names in the run's folder


def bind(folder: Path, settings: Settings, copies: Copies) -> None:
    """Make `folder` the home of this run, unless it is already. One that holds anything else is refused."""
    if (folder / store.CONFIG).exists():
        stored = Settings.read(folder)
        if stored != settings:
            settings = spelled_like(stored, settings, shared_copies(copies, copies_in(folder, stored)))
            refuse_changes(folder, stored.flat(), settings.flat())
        require_copies(folder, settings, copies)
        return
    store.require_empty(folder)
    files = {name: store.checksum(content) for name, content in copies.items()}
    store.write_record(folder / store.CONFIG, settings.record() | {"files": files})
    for name, content in copies.items():
        store.write(folder / name, content)


def copies_in(folder: Path, settings: Settings) -> Copies:
    """What the run started from, as it would be written today. A lost or damaged copy is left out."""
    copies: Copies = {}
    if settings.kind == "pathways":
        with suppress(UserError):
            copies.update([stored_form(load_scenario(folder))])
    if (folder / START).exists():
        copies[START] = (folder / START).read_bytes()
    return copies


def shared_copies(copies: Copies, others: Copies) -> list[str]:
    return [name for name, content in copies.items() if others.get(name) == content]


def spelled_like(stored: Settings, job: Settings, shared: Iterable[str]) -> Settings:
    """`job`, with the stored run's paths for the copies that they share: `./c.yaml` is no other file than `c.yaml`."""
    for name in shared:
        job = job.but(init=stored.init) if name == START else job.but(env=stored.env)
    return job


def require_copies(folder: Path, settings: Settings, copies: Copies) -> None:
    """That the run in `folder` started from these."""
    for name, content in copies.items():
        if not _holds(folder, name, content):
            source = f"init: {settings.init}" if name == START else f"env: {settings.env.name}"
            raise UserError(
                f"{source} has changed since {folder} was started; give another out= "
                "(if it has not, the copy there is damaged: delete that)"
            )


def _holds(folder: Path, name: str, content: bytes) -> bool:
    """Whether this is the run's own file. If the folder lacks its copy, it gets one."""
    copies = [folder / kind for kind in ([START] if name == START else SCENARIO_FILES) if (folder / kind).exists()]
    if not copies:
        listed = store.read_record(folder / store.CONFIG).get("files")
        if listed and listed.get(name) != store.checksum(content):
            return False
        store.write(folder / name, content)
        return True
    if copies[0].read_bytes() == content:
        return True
    if name == START:
        return False
    try:
        return stored_form(load_scenario(folder))[1] == content  # an earlier release may have written it otherwise
    except UserError:
        raise damaged_copy(copies[0]) from None


def refuse_changes(folder: Path, before: dict[str, Any], now: dict[str, Any]) -> None:
    """Name the first key that differs between two flat settings."""
    for key in before | now:
        was = typed(before[key]) if key in before else "unset"
        given = typed(now[key]) if key in now else "unset"
        if key == WINDOW and given == "null":  # format 1 stored its default as a number
            continue
        if was != given:
            raise UserError(f"{folder} was started with {key}={was}, not {given}; repeat that or give another out=")
