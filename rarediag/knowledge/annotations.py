"""phenotype.hpoa and genes_to_phenotype.txt: each disease's signs and their frequencies, its papers and its genes."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rarediag.errors import UserError
from rarediag.files.sheet import Column, Sheet
from rarediag.knowledge.catalogues import CATALOGUES, Catalogue
from rarediag.knowledge.ontology import release_date
from rarediag.model.phenotypes.terms import NO_TERM, Terms
from rarediag.rows import distinct_rows

_COLUMNS = ("database_id", "disease_name", "qualifier", "hpo_id", "frequency", "aspect")
_OLD_COLUMNS = ("#DatabaseID", "DatabaseID", "DiseaseName")
_GENE_COLUMNS = ("disease_id", "gene_symbol")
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


class Annotations(NamedTuple):
    """The diseases of both catalogues."""

    version: str | None
    ids: list[str]
    names: list[str]
    frequencies: sparse.csr_array  # (diseases, terms)
    papers: list[list[str]]  # from which each was annotated

    def within(self, catalogue: Catalogue) -> np.ndarray:
        return np.array([disease.startswith(catalogue.prefix) for disease in self.ids])


def read_annotations(path: Path, terms: Terms, ontology: Path) -> Annotations:
    sheet = _annotations_sheet(path)
    remarks = _remarks(sheet)
    release = release_date(remarks.get("hpo-version", ""))
    if release and terms.version and release != terms.version:
        raise UserError(f"mismatched files: {path} is for HPO {release}, and {ontology} is HPO {terms.version}")
    try:
        columns = sheet.read([*_COLUMNS, "reference"] if sheet.has("reference") else _COLUMNS)
    except UserError as error:
        raise UserError(f"{error}. The file may be cut short") from None
    id_cells, names, qualifiers, term_cells, frequencies, aspects, *references = columns

    ids = _disease_ids(id_cells)
    disease = _positions(id_cells, ids)
    is_sign = (disease >= 0) & aspects.mapped(lambda text: text.upper() == "P")
    frequency = frequencies.mapped(_frequency)
    unreadable = is_sign & ~((frequency >= 0) & (frequency <= 1))
    if unreadable.any():
        sheet.refuse(unreadable, "the frequency is no HPO frequency term, n/m or percentage")
    strange = is_sign & ~term_cells.mapped(terms.has)
    if strange.any():
        problem = f"{term_cells.text(int(strange.argmax()))} is not in {ontology}"
        sheet.refuse(strange, f"{problem}; that file is cut short, or of another release")
    _require_whole(path, ids, remarks.get("description", ""))

    term = term_cells.mapped(lambda text: _current_term(terms, text))
    is_present = is_sign & (term >= 0) & (frequency > 0) & qualifiers.mapped(lambda text: text.upper() != "NOT")
    rows = np.flatnonzero(is_present)
    rows = rows[np.argsort(-frequency[rows], kind="stable")]
    rows = rows[distinct_rows(disease[rows], term[rows])[0]]  # of a sign listed twice, the higher frequency
    first_rows = np.unique(disease, return_index=True)[1][-len(ids) :]
    return Annotations(
        release_date(remarks.get("version", "")),
        ids,
        [" ".join(names.text(row).split()) for row in first_rows.tolist()],
        sparse.csr_array((frequency[rows], (disease[rows], term[rows])), shape=(len(ids), len(terms))),
        _papers(disease, references, len(ids)),
    )


def read_genes(path: Path, ids: list[str]) -> sparse.csr_array:
    """(diseases, genes): 1 where the gene is known to cause the disease."""
    sheet = Sheet(path, _GENE_COLUMNS)
    _require_columns(path, sheet, _GENE_COLUMNS, "genes_to_phenotype.txt")
    id_cells, genes = sheet.read(_GENE_COLUMNS)
    disease = _positions(id_cells, ids)
    named = (disease >= 0) & genes.mapped(lambda symbol: symbol not in ("", "-")).astype(bool)
    if not named.any():
        raise UserError(f"{path} names no gene of an annotated disease; it may be cut short")
    cells = disease[named], genes.codes[named]
    return sparse.csr_array((np.ones(named.sum()), cells), shape=(len(ids), len(genes.values))).sign()


def _annotations_sheet(path: Path) -> Sheet:
    sheet = Sheet(path, [*_COLUMNS, *_OLD_COLUMNS])
    if any(map(sheet.has, _OLD_COLUMNS)):
        raise UserError(f"{path} is too old: its columns are named as in 2022; use a newer release of HPO")
    _require_columns(path, sheet, _COLUMNS, "phenotype.hpoa")
    return sheet


def _require_columns(path: Path, sheet: Sheet, names: Sequence[str], kind: str) -> None:
    if lacking := [name for name in names if not sheet.has(name)]:
        raise UserError(f"{path} is no {kind}: it has no column {lacking[0]!r}")


def _remarks(sheet: Sheet) -> dict[str, str]:
    """The lines `#key: value` above the header. A spreadsheet may have put them in quotes."""
    remarks = {}
    for line in takewhile(lambda line: "#" in line[:2], sheet.preamble):
        key, _, value = line.strip('#"').partition(":")
        remarks[key] = value
    return remarks


def _current_term(terms: Terms, term_id: str) -> int:
    term = terms.current(term_id)
    return NO_TERM if term is None else term


def _disease_ids(cells: Column) -> list[str]:
    pattern = "|".join(rf"{catalogue.prefix}\d+" for catalogue in CATALOGUES.values())
    ids = {text.upper() for text in cells.values.to_pylist() if re.fullmatch(pattern, text.upper())}
    return sorted(ids, key=lambda disease: (disease.partition(":")[0], int(disease.partition(":")[2])))


def _positions(cells: Column, ids: list[str]) -> np.ndarray:
    """Each row's disease, or −1."""
    place = {disease: i for i, disease in enumerate(ids)}
    return cells.mapped(lambda text: place.get(text.upper(), -1)).astype(np.int64)


def _require_whole(path: Path, ids: list[str], description: str) -> None:
    for catalogue in CATALOGUES.values():
        count = sum(disease.startswith(catalogue.prefix) for disease in ids)
        stated = re.search(rf"(\d+):? {catalogue.name.upper()}", description)
        if not ids or (stated and 0 < count < _LEAST_SHARE_PRESENT * int(stated[1])):
            promise = f", and its header promises {int(stated[1]):,}" if stated else ""
            raise UserError(f"{path} is cut short: it has {count:,} {catalogue.name} diseases{promise}")


def _papers(disease: np.ndarray, references: list[Column], count: int) -> list[list[str]]:
    papers: dict[int, set[str]] = defaultdict(set)
    for cells in references:
        for row in distinct_rows(disease, cells.codes)[0].tolist():
            papers[disease[row]].update(re.findall(r"PMID:\d+", cells.text(row).upper()))
    return [sorted(papers[each]) for each in range(count)]


def _frequency(text: str) -> float:
    if counted := re.fullmatch(r"(\d+)/([1-9]\d*)", text):
        shown, examined = int(counted[1]), int(counted[2])
        return (shown + 0.5) / (examined + 1) if shown else 0.0  # 1/1 is far less sure than 20/20
    if re.fullmatch(r"\d+(\.\d+)? ?%", text):
        return float(text[:-1]) / 100
    return _FREQUENCIES.get(text.upper(), np.nan)
