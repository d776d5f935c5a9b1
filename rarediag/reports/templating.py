"""HTML pages from the templates beside this file. All text is escaped."""

from typing import Any

import jinja2

from rarediag.reports import tables, tree, words

_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("rarediag.reports", ""),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals |= {"tables": tables, "tree": tree, "words": words}


def render(template: str, **values: Any) -> str:
    return _TEMPLATES.get_template(f"{template}.html.jinja").render(**values)
