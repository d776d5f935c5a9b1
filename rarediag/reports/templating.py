"""HTML pages from the templates beside this file. All text is escaped."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from rarediag.reports import tables, tree, words
from rarediag.reports.blocks import Block, Notes, Table, Tree

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("rarediag.reports", ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"tables": tables, "tree": tree, "words": words}
_TEMPLATES.tests["instance"] = isinstance


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html.jinja").render(**values)


def notebook_html(blocks: Sequence[Block], folder: Path | None) -> str:
    return render("notebook", blocks=blocks, folder=folder, Table=Table, Tree=Tree, Notes=Notes)
