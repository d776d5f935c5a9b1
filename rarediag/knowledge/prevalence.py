"""Weights for the diseases, from Orphadata's prevalence file or from a user's table."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np

from rarediag.errors import UserError
from rarediag.files.sheet import Sheet
from rarediag.knowledge.catalogues import ORPHANET, Catalogue
from rarediag.knowledge.ontology import release_date

# Orphanet's classes, per 100,000 people. The commoner ones are not rare diseases.
_CLASSES = {
    "<1/1000000": 0.05,
    "1-9/1000000": 0.5,
    "1-9/100000": 5.0,
    "1-5/10000": 30.0,
    "6-9/10000": 0.0,
    ">1/1000": 0.0,
}
_REGIONS = ("Europe", "France", "Worldwide")  # by preference
_FLAT_COLUMNS = ("OrphaCode", "DisorderType", "PrevalenceType", "PrevalenceClass", "PrevalenceGeographic")
_UNKNOWN = ("", "unknown", "not yet documented", "no data", "na", "n/a", "nan")
_TOO_COMMON = "too common to be a rare disease"


class Prevalence(NamedTuple):
    weights: dict[str, float]  # by id
    unusable: dict[str, str]  # and why
    credit: str


def read_prevalence(path: Path, catalogue: Catalogue) -> Prevalence:
    if path.suffix.lower() == ".xml":
        _require_orphanet(path, catalogue)
        return _from_xml(path)
    sheet = Sheet(path, [*_FLAT_COLUMNS, "prevalence"])
    if all(map(sheet.has, _FLAT_COLUMNS)):  # Orphadata's records, one to a row
        _require_orphanet(path, catalogue)
        rows = zip(*(column.mapped(str).tolist() for column in sheet.read(_FLAT_COLUMNS)), strict=True)
        return _from_records(path, rows, None)
    return _from_two_columns(sheet, catalogue)


def _require_orphanet(path: Path, catalogue: Catalogue) -> None:
    if catalogue != ORPHANET:
        raise UserError(f"{path} is for Orphanet's diseases; give a table of {catalogue.name} code and prevalence")


def _from_xml(path: Path) -> Prevalence:
    try:
        root = ElementTree.parse(path).getroot()
    except ElementTree.ParseError as error:
        raise UserError(f"{path} is cut short, or is not XML: {error}") from None
    records = [
        (
            disorder.findtext("OrphaCode", ""),
            disorder.findtext("DisorderType/Name", ""),
            *(entry.findtext(f"{field}/Name", "") for field in _FLAT_COLUMNS[2:]),
        )
        for disorder in root.iterfind("DisorderList/Disorder")
        for entry in disorder.iterfind("PrevalenceList/Prevalence")
    ]
    return _from_records(path, records, release_date(root.get("date", "")))


def _from_records(path: Path, records: Iterable[tuple[str, ...]], date: str | None) -> Prevalence:
    unusable: dict[str, str] = {}
    estimates: dict[str, list[tuple[int, float]]] = defaultdict(list)
    for text, kind, measure, size, region in records:
        if (code := ORPHANET.id_of(text)) is None:
            continue
        if kind in ("Category", "Clinical group") or kind.endswith("subtype"):
            unusable[code] = f"not one disease: Orphanet's type is {kind.lower()}"
        elif measure == "Point prevalence" and region in _REGIONS and (weight := _class_weight(size)) is not None:
            estimates[code].append((_REGIONS.index(region), weight))
    if not estimates:
        raise UserError(f"{path} holds no point prevalence; Orphadata's file is en_product9_prev.xml, in English")
    weights = {code: min(found, key=lambda each: each[0])[1] for code, found in estimates.items()}
    unusable |= {code: _TOO_COMMON for code, weight in weights.items() if not weight}
    dated = f", of {date}" if date else ""
    credit = f"Prevalence: Orphadata, from Orphanet (INSERM){dated}, under CC BY 4.0."
    return Prevalence({code: weight for code, weight in weights.items() if weight}, unusable, credit)


def _class_weight(text: str) -> float | None:
    return _CLASSES.get("".join(text.split()))


def _two_columns(sheet: Sheet) -> list[int]:
    """The positions of the codes and the prevalences: by their names, or else the only two columns, in that order."""
    codes = [i for i, name in enumerate(sheet.header) if re.search("orpha|mim|code", name.lower())]
    prevalences = [i for i, name in enumerate(sheet.header) if "preval" in name.lower()]
    if len(codes) == len(prevalences) == 1 and codes != prevalences:
        return [*codes, *prevalences]
    if [i for i, name in enumerate(sheet.header) if name.strip()] != [0, 1]:
        raise UserError(f"{sheet.path} must be Orphadata's XML, or a table of two columns: disease code and prevalence")
    return [0, 1]


def _from_two_columns(sheet: Sheet, catalogue: Catalogue) -> Prevalence:
    positions = _two_columns(sheet)
    rows = [tuple(sheet.header[i].strip() for i in positions)]  # which is data if there is no header
    rows += zip(*(column.mapped(str).tolist() for column in sheet.read_at(positions)), strict=True)
    weights: dict[str, float] = {}
    unusable = {}
    for number, (text, value) in enumerate(rows, start=-1):
        code, weight = catalogue.id_of(text), _weight(value)
        if (code is None and number < 0) or not (text or value):  # a header, or an empty row
            continue
        if code is None or not 0 <= weight < math.inf:
            sheet.refuse_row(
                number,
                f"a row must hold an {catalogue.name} code, then a number such as 0.5 or 1/2000, or an Orphanet class",
            )
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", value):
            sheet.refuse_row(number, f"{value} is ambiguous; write it with a decimal point and no separator")
        if weights.setdefault(code, weight) != weight:
            sheet.refuse_row(number, f"{code} has two different prevalences")
        if not weight:
            unusable[code] = _TOO_COMMON if _class_weight(value) == 0 else "its prevalence is zero or unknown"
    _refuse_mixed_units(sheet, [value for text, value in rows if weights.get(catalogue.id_of(text) or "")])
    return Prevalence({code: w for code, w in weights.items() if w}, unusable, f"Prevalence: from {sheet.path.name}.")


def _weight(text: str) -> float:
    """Per 100,000 people where the text has a unit, and NaN where it cannot be read."""
    if text.casefold() in _UNKNOWN:
        return 0.0
    if (weight := _class_weight(text)) is not None:
        return weight
    count, _, people = "".join(text.split()).replace("%", "/100").partition("/")
    if re.fullmatch(r"[1-9]\d{0,2}(\.\d{3})+", people):  # 1/20.000, as much of Europe writes it
        people = people.replace(".", "")
    try:
        unit = 1e5 / float(people.replace(",", "")) if people else 1
        return float(count.replace(",", ".")) * unit
    except (ValueError, ZeroDivisionError):
        return np.nan


def _refuse_mixed_units(sheet: Sheet, values: list[str]) -> None:
    if len({"/" in value or "%" in value for value in values}) > 1:
        raise UserError(
            f"{sheet.path} mixes plain numbers with fractions or classes, so their unit is unknown; use one form"
        )
