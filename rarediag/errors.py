"""The errors that users are meant to read."""

import os
from collections.abc import Iterable
from difflib import get_close_matches
from typing import IO


class UserError(ValueError):
    """Bad input or a refused action. The command line prints the message alone, with no traceback."""


class Stopped(Exception):
    """Work that was asked to stop has saved its state, and can go on later."""


def unknown(kind: str, name: str, known: Iterable[str], listing: bool = True) -> str:
    """Say that `name` is not a known `kind`, and suggest the nearest one or list the choices."""
    choices = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), choices, n=1):
        return f"unknown {kind} {name!r}; did you mean {choices[nearest[0]]!r}?"
    if not listing:
        return f"unknown {kind} {name!r}"
    shown = list(choices.values())
    return f"unknown {kind} {name!r}; choose from {', '.join(shown[:16])}{', …' if len(shown) > 16 else ''}"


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
