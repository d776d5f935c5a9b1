"""HTML pages from the files in templates/. All text is escaped."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jinja2

from rarediag.reports.blocks import Block, Notes, Table, Tree
from rarediag.reports.numbers import percent
from rarediag.reports.policies import tables, tree, words

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("rarediag.reports", "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"percent": percent, "tables": tables, "tree": tree, "words": words}
_TEMPLATES.tests["instance"] = isinstance


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html.jinja").render(**values)


def notebook_html(blocks: Sequence[Block], folder: Path | None) -> str:
    return render("notebook", blocks=blocks, folder=folder, Table=Table, Tree=Tree, Notes=Notes)
