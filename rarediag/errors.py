"""The one error that users are meant to read."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(ValueError):
    """Bad input or a refused action. The command line prints the message alone, with no traceback."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is not a known `kind`, and suggest the nearest one or list the choices."""
    choices = {choice.casefold(): choice for choice in known}
    if nearest := get_close_matches(name.casefold(), choices, n=1):
        return f"unknown {kind} {name!r}; did you mean {choices[nearest[0]]!r}?"
    shown = list(choices.values())
    return f"unknown {kind} {name!r}; choose from {', '.join(shown[:16])}{', …' if len(shown) > 16 else ''}"
