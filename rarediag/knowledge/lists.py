"""Lists of diseases, as people type or save them."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import compress
from pathlib import Path

from rarediag.errors import UserError, unknown
from rarediag.files.text import text_lines
from rarediag.knowledge.annotations import Annotations
from rarediag.knowledge.catalogues import Catalogue
from rarediag.names import name_key


def listed_diseases(entries: Sequence[str], annotations: Annotations, catalogue: Catalogue, key: str) -> set[str]:
    """The diseases of include= or exclude=: codes and names, or one file that lists them."""
    names = dict(compress(zip(annotations.ids, annotations.names, strict=True), annotations.within(catalogue)))
    by_name = {name_key(name): code for code, name in names.items()}

    def code_of(entry: str) -> str | None:
        first_field = entry.replace(";", ",").replace("\t", ",").partition(",")[0].strip('"')
        return by_name.get(name_key(entry.strip('",;\t'))) or catalogue.id_of(first_field)

    def is_comment(line: str) -> bool:
        return line.startswith("#") and code_of(line) is None  # OMIM writes its codes as #154700

    if len(entries) == 1 and code_of(entries[0]) is None and _is_file_name(entries[0]):
        path = Path(entries[0]).expanduser()
        entries = [line for line in text_lines(path) if line.strip('",;\t ') and not is_comment(line)]
        while len(entries) > 1 and code_of(entries[0]) is None and _is_heading(entries[0], by_name):
            entries = entries[1:]
        if not entries:
            raise UserError(f"{key}: {path} lists no disease")
    codes = set()
    for entry in entries:
        if (code := code_of(entry)) is None:
            raise UserError(f"{key}: {unknown('disease', entry, names.values(), listing=False)}")
        if code not in names:
            raise UserError(f"{key}: the annotations have no {code}")
        codes.add(code)
    return codes


def _is_file_name(entry: str) -> bool:
    return Path(entry).suffix[1:].isalpha()


def _is_heading(line: str, names: Iterable[str]) -> bool:
    """A title or a column's name, and not a disease's name misspelt."""
    return not get_close_matches(name_key(line), names, n=1, cutoff=0.8)
