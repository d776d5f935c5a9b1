"""What a disease borrows from kindred ones. Its own annotations imply only half of a new patient's signs."""

import math
import re
from typing import NamedTuple

import numpy as np
from scipy import sparse

from rarediag.knowledge.annotations import Annotations
from rarediag.model.phenotypes.ranking import information, unit_rows
from rarediag.model.phenotypes.reporting import row_shares
from rarediag.model.phenotypes.terms import Terms

MOST_KIN = 12  # of each kind
_TELLING = 1.5  # a term with less information than this is too common to make diseases alike
_EMPTY_WORDS = {"type", "syndrome", "disease", "with", "without", "and", "due", "autosomal", "dominant", "recessive"}
_BLOCK = 500  # diseases at a time


class Claim(NamedTuple):
    """A kind of source claims `weight` × (the summed strength of the disease's ties of that kind) ** `power`."""

    weight: float
    power: float


# Fitted to published patients by scripts/benchmarks/sign_weights.py. Incidental signs claim 1.
# "Across" is in the other catalogue, where it is often the same disease, described by other curators.
SOURCES = {
    "itself": Claim(0.47, 0.46),
    "signs across": Claim(0.93, 0.24),
    "name across": Claim(0.96, 0.24),
    "name within": Claim(0.67, 0.24),
    "gene across": Claim(1.22, 0.24),
    "gene within": Claim(0.57, 0.24),
}

Ties = dict[str, sparse.csr_array]  # by the kind of source: strengths (diseases, all annotated diseases)


def ties_of(
    diseases: np.ndarray, within: np.ndarray, annotations: Annotations, terms: Terms, genes: sparse.csr_array
) -> Ties:
    """`within` flags their catalogue. A namesake, or a disease of the same gene, counts as far as it is alike."""
    profiles, names, causes = _profiles(annotations, terms), _names(annotations.names), unit_rows(genes)
    across = ~within
    blocks = []
    for block in np.array_split(diseases, math.ceil(len(diseases) / _BLOCK)):
        alike = np.ascontiguousarray((profiles @ profiles[block].toarray().T).T)
        alike[np.arange(len(block)), block] = 0
        by_name = (names[block] @ names.T).power(2).multiply(alike).tocsr()
        by_gene = (causes[block] @ causes.T).multiply(alike).tocsr()
        blocks.append(
            {
                "signs across": _nearest(alike, across).power(3),
                "name across": _strongest(by_name, across),
                "name within": _strongest(by_name, within),
                "gene across": _strongest(by_gene, across),
                "gene within": _strongest(by_gene, within),
            }
        )
    itself = sparse.diags_array(annotations.frequencies.sum(axis=1)).tocsr()[diseases]
    return {"itself": itself} | {kind: sparse.vstack([block[kind] for block in blocks]).tocsr() for kind in blocks[0]}


def source_shares(ties: Ties) -> sparse.csr_array:
    """Each source's share of a disease's signs, as in `Reporting`."""
    claims = {kind: weight * ties[kind].sum(axis=1) ** power for kind, (weight, power) in SOURCES.items()}
    total = 1 + sum(claims.values())
    parts = [row_shares(ties[kind]) * (claim / total)[:, None] for kind, claim in claims.items()]
    return sum(parts[1:], parts[0]).tocsr().astype(np.float32)


def _profiles(annotations: Annotations, terms: Terms) -> sparse.csr_array:
    """Unit rows over the terms that each disease implies, with rare terms counting most."""
    implied = annotations.frequencies @ terms.ancestors
    implied.data = np.sqrt(np.minimum(implied.data, 1))
    telling = information(implied)
    profiles = unit_rows(implied * np.where(telling > _TELLING, telling, 0))
    profiles.eliminate_zeros()
    return profiles[:, np.unique(profiles.indices)].astype(np.float32)


def _names(names: list[str]) -> sparse.csr_array:
    """Unit rows over the words of each name, with rare words counting most."""
    columns: dict[str, int] = {}
    cells = [
        (row, columns.setdefault(word, len(columns)))
        for row, name in enumerate(names)
        for word in re.findall(r"[a-z][a-z0-9]{2,}", name.casefold())
        if word not in _EMPTY_WORDS
    ]
    places = np.array(cells, dtype=np.int64).reshape(-1, 2).T
    words = sparse.csr_array((np.ones(len(cells)), tuple(places)), shape=(len(names), len(columns))).sign()
    return unit_rows(words * (1 + information(words)))


def _nearest(alike: np.ndarray, among: np.ndarray) -> sparse.csr_array:
    """Just the highest of each row, as a sparse table."""
    columns = np.flatnonzero(among)
    if len(columns) > MOST_KIN:
        columns = columns[np.argpartition(-alike.take(columns, axis=1), MOST_KIN)[:, :MOST_KIN]]
    rows, columns = (each.ravel() for each in np.broadcast_arrays(np.arange(len(alike))[:, None], columns))
    return sparse.csr_array((alike[rows, columns], (rows, columns)), shape=alike.shape)


def _strongest(ties: sparse.csr_array, among: np.ndarray) -> sparse.csr_array:
    cells = ties.tocoo()
    order = np.flatnonzero(among[cells.col] & (cells.data > 0))
    order = order[np.lexsort((-cells.data[order], cells.row[order]))]
    rows = cells.row[order]
    place_in_row = np.arange(len(rows)) - rows.searchsorted(rows)
    kept = order[place_in_row < MOST_KIN]
    return sparse.csr_array((cells.data[kept], (cells.row[kept], cells.col[kept])), shape=ties.shape)
