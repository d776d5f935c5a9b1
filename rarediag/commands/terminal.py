"""Printing. Results go to standard output and progress to standard error, and no text is ever read as markup."""

import shutil
import sys
from collections.abc import Iterable
from itertools import zip_longest
from typing import TYPE_CHECKING

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column
from rich.table import Table as RichTable

from rarediag.errors import silence
from rarediag.reports.blocks import Block, Notes, Table, Text, Tree
from rarediag.reports.policies import tree

if TYPE_CHECKING:
    from rich.progress import Progress

_GAP = 3  # characters between columns


class _Console(Console):
    def on_broken_pipe(self) -> None:
        """Go on unheard, where rich would exit: `rarediag solve | head` must still write its files."""
        self.quiet = True
        silence(self.file)


def _console(stderr: bool = False) -> Console:
    width = shutil.get_terminal_size().columns if (sys.stderr if stderr else sys.stdout).isatty() else 200
    return _Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def say(*paragraphs: str) -> None:
    console = _console()
    for paragraph in paragraphs:
        console.print(paragraph, soft_wrap=not console.is_terminal)


def note(text: str) -> None:
    try:
        print(text, file=sys.stderr, flush=True)
    except BrokenPipeError:
        silence(sys.stderr)


def tell(description: Iterable[Block]) -> None:
    """Print a result. An empty line comes between its blocks."""
    gap: list[str] = []
    for block in description:
        match block:
            case Notes(lines):
                for line in lines:
                    note(line)
                continue
            case Table():
                show(block)
            case Text(lines) if lines:
                say(*gap, *lines)
            case Tree(title, root, _, page):
                say(*gap, f"{title} ({page} unfolds the rest):", *tree.lines(root))
        gap = [""]


def show(table: Table) -> None:
    console = _console()
    console.print(f"\n{table.title}", style="bold")
    for number, part in enumerate(_parts(table, console.width)):
        words = {0, *table.prose}
        columns = (
            Column(table.header[i], justify="left" if i in words else "right", overflow="fold", width=width)
            for i, width in part.items()
        )
        drawn = RichTable(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in table.rows:
            drawn.add_row(*(row[i] if i < len(row) else "" for i in part))
        if number:
            console.print()
        console.print(drawn)
    if table.note:
        say(table.note)


def _parts(table: Table, room: int) -> list[dict[int, int]]:
    """The columns' widths, in as many parts as it takes to split no number. Each part repeats the first column."""
    columns = list(zip_longest(table.header, *table.rows, fillvalue=""))
    full = [max(map(cell_len, column)) or 1 for column in columns]
    words = [max(map(cell_len, " ".join(column).split()), default=1) for column in columns]
    least = [min(width, (room - _GAP) // 2) for width in words]

    def spare(part: dict[int, int]) -> int:
        return room - sum(part.values()) - _GAP * (len(part) - 1)

    parts = [{0: least[0]}]
    for i in range(1, len(columns)):
        if spare(parts[-1]) < _GAP + least[i]:
            parts.append({0: least[0]})
        parts[-1][i] = least[i]
    for part in parts:
        fair = spare(part) // (1 + len(table.prose))  # so that one column of words cannot starve the next
        for most in fair, room:
            for i in part:
                part[i] = max(min(full[i], part[i] + min(spare(part), most)), 1)
    return parts


def show_folder(folder: object) -> None:
    _console().print(f"\nFiles: {folder}", soft_wrap=True)


def progress_bar() -> "Progress":
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    return Progress(*columns, console=_console(stderr=True), refresh_per_second=4, redirect_stdout=False)
