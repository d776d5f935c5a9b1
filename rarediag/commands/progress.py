"""Notes and a progress bar, on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rarediag.api.calling.audience import Advance, Audience
from rarediag.commands import terminal


class Onlooker(Audience):
    def note(self, text: str) -> None:
        terminal.note(text)

    warn = note

    @contextmanager
    def progress(self, total: int) -> Iterator[Advance]:
        with terminal.progress_bar() as bar:
            task = bar.add_task("", total=total)
            yield lambda done, words: bar.update(task, completed=done, description=words)
