"""Who is told how long work goes on."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[int, str], None]  # takes the work done, and a few words on it


class Audience:
    """A calling program, which hears only warnings. The command line has one that prints."""

    def note(self, text: str) -> None:
        pass

    def warn(self, text: str) -> None:
        warnings.warn(text, stacklevel=4)  # past the function and its wrapper

    @contextmanager
    def progress(self, total: int) -> Iterator[Advance]:
        yield lambda done, words: None
