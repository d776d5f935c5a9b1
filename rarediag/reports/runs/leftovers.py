"""The files of an earlier report that a new one does not replace, and that must not pass for current."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

OUTDATED = "outdated"

_EVERY_RUN = "all_curves.csv"  # it changes when the runs do, and not with a choice of figures or labels
_FIGURES = "curves_by_(algorithm|alpha)|regret_by_(steps|seconds)|frontier|diagnosed|aggregate|profile"
_TABLES = "regret_curves|aggregates|improvements|profiles"
_OPTIONAL = re.compile(rf"({_FIGURES})(_\d+_[\w-]*)?\.(png|pdf|svg)|({_TABLES})\.csv")


def set_aside(folder: Path, files: Mapping[str, bytes | str], among: Iterable[str]) -> None:
    """If `files` are of other runs than the report in `folder`, move those of its figures and tables that they lack."""
    earlier = folder / _EVERY_RUN
    if not earlier.exists() or earlier.read_text(encoding="utf-8", errors="replace") == files.get(_EVERY_RUN):
        return
    for name in among:
        if name not in files and _OPTIONAL.fullmatch(name) and (folder / name).is_file():
            (folder / OUTDATED).mkdir(exist_ok=True)
            (folder / name).replace(folder / OUTDATED / name)
