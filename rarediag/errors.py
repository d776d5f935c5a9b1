"""The errors that users are meant to read."""

import os
import shlex
from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path
from typing import IO

_MOST_CHOICES = 24  # in one message


class UserError(ValueError):
    """Bad input or a refused action. The command line prints the message alone, with no traceback."""


class DamagedFile(UserError):
    """A stored file that is not as it was written."""

    def __init__(self, path: Path, remedy: str = "repeat the command that wrote it, with another out=") -> None:
        super().__init__(path, remedy)
        self.path, self.remedy = path, remedy

    def __str__(self) -> str:
        return f"{self.path} is damaged; {self.remedy}, or restore the file from a backup"


class Stopped(Exception):
    """Work that was asked to stop has saved its state, and can go on later."""


def interruption(folder: Path | str) -> KeyboardInterrupt:
    """For the caller of work that has stopped. No `except Exception` of theirs swallows it."""
    return KeyboardInterrupt(f"stopped; to go on, repeat the command with {shlex.quote(f'out={folder}')}")


def unknown(kind: str, name: str, known: Iterable[str], listing: bool = True) -> str:
    """Say that `name` is not a known `kind`, and suggest the nearest one or list the choices."""
    choices = {choice.casefold(): choice for choice in known}
    likeness = 0.6 if len(name) > 3 else 0.7  # two letters of three make "sac" no misspelling of "a2c"
    if nearest := get_close_matches(name.casefold(), choices, n=1, cutoff=likeness):
        return f"unknown {kind} {name!r}; did you mean {choices[nearest[0]]!r}?"
    if not listing:
        return f"unknown {kind} {name!r}"
    shown = list(choices.values())[:_MOST_CHOICES]
    if len(choices) > _MOST_CHOICES:
        shown.append("…")
    return f"unknown {kind} {name!r}; choose from {', '.join(shown)}"


def one_line(error: BaseException) -> str:
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    first_line = str(error).partition("\n")[0]
    return f"out of memory: {first_line}" if isinstance(error, MemoryError) else f"{type(error).__name__}: {first_line}"


def silence(stream: IO[str]) -> None:
    """After a broken pipe: later writes, and the flush at exit, go nowhere and do not fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
