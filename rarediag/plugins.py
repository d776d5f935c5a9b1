"""The folder that --config-dir names, which may hold the user's own algorithms. No stored file can name one."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
_on_path: list[Path] = []  # the folder that was last imported from, if any


def named_folder() -> Folder | None:
    return _named.get()


def named_path() -> Path | None:
    """For `using`, in another process."""
    folder = named_folder()
    return folder.path if folder else None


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
    _switch_to(folder)
    _refuse_taken_name(target.partition(":")[0].partition(".")[0], folder)
    sys.path.insert(0, str(folder))
    invalidate_caches()  # the file may be newer than Python's listing of the folder
    try:
        return resolve_name(target)
    except (Exception, SystemExit) as error:
        raise UserError(f"cannot import {target} from {folder}: {one_line(error)}{_place(error, folder)}") from None
    finally:
        sys.path.remove(str(folder))


def _switch_to(folder: Path) -> None:
    """It stays last on Python's path, for imports inside the user's functions.

    The modules of an earlier folder are forgotten, or Python would hand them over for this one's namesakes.
    """
    if _on_path == [folder]:
        return
    if _on_path:
        earlier = _on_path.pop()
        with suppress(ValueError):
            sys.path.remove(str(earlier))
        packages = {name for name in list(sys.modules) if _home_of(name) == earlier} - {"__main__", "rarediag"}
        for name in list(sys.modules):
            if name.partition(".")[0] in packages:
                del sys.modules[name]
    _on_path.append(folder)
    sys.path.append(str(folder))


def _refuse_taken_name(module: str, folder: Path) -> None:
    is_taken = module in sys.modules and _home_of(module) != folder
    if is_taken and (folder / f"{module}.py").exists():
        raise UserError(f"{folder / module}.py has the name of a module that Python has loaded already; rename it")


def _home_of(module: str) -> Path | None:
    """The folder in which a loaded module or package was found."""
    attributes = getattr(sys.modules.get(module), "__dict__", {})
    places = [] if "." in module else list(attributes.get("__path__") or [attributes.get("__file__")])
    return Path(places[0]).resolve().parent if places and places[0] else None


def _place(error: BaseException, folder: Path) -> str:
    """The last line of the user's own code that ran. A syntax error names its own."""
    frames = [frame for frame in extract_tb(error.__traceback__) if Path(frame.filename).is_relative_to(folder)]
    return f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
