"""hp.obo: the Human Phenotype Ontology."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import fastobo
import numpy as np
from fastobo import term as clauses
from scipy import sparse

from rarediag.errors import UserError
from rarediag.model.phenotypes.terms import Terms
from rarediag.names import name_key

ALL_SIGNS = "HP:0000118"  # Phenotypic abnormality. Beside it are modes of inheritance, onsets and the like.


@dataclass
class _Entry:
    name: str = ""
    parents: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    successors: list[str] = field(default_factory=list)
    is_obsolete: bool = False


def release_date(text: str) -> str | None:
    found = re.search(r"\d{4}-\d\d-\d\d", text)
    return found[0] if found else None


def read_ontology(path: Path) -> Terms:
    entries, version = _read(path)
    if not entries:
        raise UserError(f"{path} holds no term; the file is cut short, or is no hp.obo")
    if absent := sorted({parent for entry in entries.values() for parent in entry.parents} - entries.keys()):
        raise UserError(f"{path} is cut short: it refers to {absent[0]}, which it does not define")
    live = {term: entry for term, entry in sorted(entries.items()) if not entry.is_obsolete}
    try:
        lineages = _lineages(entries)
    except CycleError as error:
        raise UserError(f"{path} makes {error.args[1][0]} a kind of itself") from None
    ids = [term for term in live if ALL_SIGNS in lineages[term] or ALL_SIGNS not in live]
    place = {term: i for i, term in enumerate(ids)}
    cells = [(place[term], place[up], steps) for term in ids for up, steps in lineages[term].items() if up in place]
    rows, columns, steps = np.array(cells, dtype=np.int32).T
    return Terms(
        version,
        ids,
        names=[live[term].name for term in ids],
        aliases={name_key(alias): place[term] for term in reversed(ids) for alias in live[term].aliases},
        obsolete={
            name_key(text): [place[successor] for successor in entry.successors if successor in place]
            for term, entry in entries.items()
            if entry.is_obsolete
            for text in (term, entry.name.removeprefix("obsolete "))
        },
        others=[name_key(text) for term, entry in live.items() if term not in place for text in (term, entry.name)],
        lineage=sparse.csr_array((steps.astype(np.int8), (rows, columns)), shape=(len(ids), len(ids))),
    )


def _read(path: Path) -> tuple[dict[str, _Entry], str | None]:
    try:
        with path.open("rb") as file:
            frames = fastobo.iter(file, threads=1)
            header = [clause for clause in frames.header() if isinstance(clause, fastobo.header.DataVersionClause)]
            entries = {str(frame.id): _entry(frame) for frame in frames if isinstance(frame, clauses.TermFrame)}
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: not valid OBO; the file is cut short, or is no hp.obo") from None
    return entries, release_date(header[0].version) if header else None


def _entry(frame: clauses.TermFrame) -> _Entry:
    entry = _Entry()
    for clause in frame:
        match clause:
            case clauses.NameClause():
                entry.name = clause.name
            case clauses.IsAClause():
                entry.parents.append(str(clause.term))
            case clauses.AltIdClause():
                entry.aliases.append(str(clause.alt_id))
            case clauses.SynonymClause() if clause.synonym.scope == "EXACT":
                entry.aliases.append(clause.synonym.desc)
            case clauses.ReplacedByClause() | clauses.ConsiderClause():
                entry.successors.append(str(clause.term))
            case clauses.IsObsoleteClause():
                entry.is_obsolete = clause.obsolete
    return entry


def _lineages(entries: Mapping[str, _Entry]) -> dict[str, dict[str, int]]:
    """For each term, itself at 1 and each ancestor at one more for each step of the shortest way up."""
    lineages: dict[str, dict[str, int]] = {}
    for term in TopologicalSorter({term: entry.parents for term, entry in entries.items()}).static_order():
        lineage = lineages[term] = {term: 1}
        for parent in entries[term].parents:
            for ancestor, steps in lineages[parent].items():
                lineage[ancestor] = min(steps + 1, lineage.get(ancestor, steps + 1))
    return lineages
