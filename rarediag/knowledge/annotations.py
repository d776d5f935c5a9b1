"""phenotype.hpoa: how often each Orphanet disease shows each sign."""

import re
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rarediag.errors import UserError
from rarediag.files.sheet import Sheet
from rarediag.knowledge.ontology import Ontology, release_date

_COLUMNS = ("database_id", "disease_name", "qualifier", "hpo_id", "frequency", "aspect")
_OLD_COLUMNS = ("#DatabaseID", "DatabaseID", "DiseaseName")
# The midpoints of HPO's frequency terms, from obligate to excluded. A sign with no frequency counts as frequent.
_FREQUENCIES = {
    "HP:0040280": 1.0,
    "HP:0040281": 0.895,
    "HP:0040282": 0.545,
    "HP:0040283": 0.17,
    "HP:0040284": 0.025,
    "HP:0040285": 0.0,
    "": 0.545,
}
_LEAST_SHARE_PRESENT = 0.995  # of the diseases that the header counts; whole files lack a few


class Annotated(NamedTuple):
    name: str
    signs: dict[str, float]  # frequencies, all above zero


def read_annotations(path: Path, ontology: Ontology) -> tuple[dict[int, Annotated], str | None]:
    """The diseases by ORPHA code, and the file's version."""
    sheet = Sheet(path, [*_COLUMNS, *_OLD_COLUMNS])
    if any(map(sheet.has, _OLD_COLUMNS)):
        raise UserError(f"{path} is too old: its columns are named as in 2022; use a newer release of HPO")
    if lacking := [name for name in _COLUMNS if not sheet.has(name)]:
        raise UserError(f"{path} is no phenotype.hpoa: it has no column {lacking[0]!r}")
    remarks = dict(
        line.strip('#"').partition(":")[::2] for line in takewhile(lambda line: "#" in line[:2], sheet.preamble)
    )
    release = release_date(remarks.get("hpo-version", ""))
    if release and ontology.version and release != ontology.version:
        raise UserError(f"mismatched files: {path} is for HPO {release}, and {ontology.path} is HPO {ontology.version}")
    try:
        ids, names, qualifiers, terms, frequencies, aspects = sheet.read(_COLUMNS)
    except UserError as error:
        raise UserError(f"{error}. The file may be cut short") from None

    codes = ids.mapped(lambda text: int(text[6:]) if re.fullmatch(r"ORPHA:\d+", text.upper()) else -1)
    is_sign = (codes >= 0) & aspects.mapped(lambda text: text.upper() == "P")
    frequency, term = frequencies.mapped(_frequency), terms.mapped(lambda text: ontology.current(text.upper()) or "")
    if (unreadable := is_sign & ~((frequency >= 0) & (frequency <= 1))).any():
        sheet.refuse(unreadable, "the frequency is no HPO frequency term, n/m or percentage")
    if (strange := is_sign & (term == "")).any():
        problem = f"{terms.values[terms.codes[strange.argmax()]]} is not in {ontology.path}"
        sheet.refuse(strange, f"{problem}; that file is cut short, or of another release")

    diseases = {
        code: Annotated(name, {})
        for code, name in zip(codes.tolist(), names.mapped(str).tolist(), strict=True)
        if code >= 0
    }
    stated = re.search(r"(\d+):? ORPHANET", remarks.get("description", ""))
    if not diseases or (stated and len(diseases) < _LEAST_SHARE_PRESENT * int(stated[1])):
        promise = f", and its header promises {int(stated[1]):,}" if stated else ""
        raise UserError(f"{path} is cut short: it has {len(diseases):,} Orphanet diseases{promise}")
    present = np.flatnonzero(is_sign & (frequency > 0) & qualifiers.mapped(lambda text: text.upper() != "NOT"))
    for code, sign, share in zip(*(column[present].tolist() for column in (codes, term, frequency)), strict=True):
        diseases[code].signs[sign] = max(share, diseases[code].signs.get(sign, 0))
    return dict(sorted(diseases.items())), release_date(remarks.get("version", ""))


def _frequency(text: str) -> float:
    if counted := re.fullmatch(r"(\d+)/([1-9]\d*)", text):
        return int(counted[1]) / int(counted[2])
    if re.fullmatch(r"\d+(\.\d+)? ?%", text):
        return float(text[:-1]) / 100
    return _FREQUENCIES.get(text.upper(), np.nan)
