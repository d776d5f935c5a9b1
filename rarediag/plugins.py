"""The folder that --config-dir names, which may hold the user's own algorithms. No stored file can name one."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from importlib import invalidate_caches
from pathlib import Path
from pkgutil import resolve_name
from traceback import extract_tb
from typing import Any

from rarediag.errors import UserError, one_line


@dataclass(frozen=True, eq=False)
class Folder:
    """Each naming of a path is a new one, so that what is cached of its files lasts for one command."""

    path: Path


_named: ContextVar[Folder | None] = ContextVar("named", default=None)
_homes: dict[str, Path] = {}  # of the modules that have been imported from such folders


def named_folder() -> Folder | None:
    return _named.get()


@contextmanager
def using(config_dir: str | Path | None) -> Iterator[None]:
    """Inside, the algorithms and presets of `config_dir` are known. With None, nothing changes."""
    if config_dir is None:
        yield
        return
    if not (path := Path(config_dir).expanduser()).is_dir():
        raise UserError(f"--config-dir: no folder at {config_dir}")
    token = _named.set(Folder(path.resolve()))
    try:
        yield
    finally:
        _named.reset(token)


def imported(target: str, folder: Path) -> Any:
    """What `module:Class` names, where the module is in `folder` or is installed."""
    _forget_namesake(target.partition(":")[0].partition(".")[0], folder)
    sys.path.insert(0, str(folder))
    invalidate_caches()  # the file may be newer than Python's listing of the folder
    try:
        return resolve_name(target)
    except (Exception, SystemExit) as error:
        raise UserError(f"cannot import {target} from {folder}: {one_line(error)}{_place(error, folder)}") from None
    finally:
        sys.path.remove(str(folder))


def _forget_namesake(package: str, folder: Path) -> None:
    """Python would else hand over a module of this name that an earlier call took from another folder."""
    if not ((folder / f"{package}.py").exists() or (folder / package).is_dir()):
        return
    if _homes.get(package, folder) != folder:
        for name in [name for name in sys.modules if name.partition(".")[0] == package]:
            del sys.modules[name]
    _homes[package] = folder


def _place(error: BaseException, folder: Path) -> str:
    """The last line of the user's own code that ran. A syntax error names its own."""
    frames = [frame for frame in extract_tb(error.__traceback__) if Path(frame.filename).is_relative_to(folder)]
    return f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
