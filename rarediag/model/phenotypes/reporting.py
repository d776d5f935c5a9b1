"""How the signs of a disease's patients come to be reported. One model both ranks diseases and simulates patients.

A reported sign is incidental, or else comes from a source: the disease's own annotations, or those of a kindred
disease. One of the source's signs is picked by its frequency. It is reported exactly, or else as any term under one of
its ancestors, which makes it vaguer, more specific or merely similar.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from rarediag.compiled import kernel
from rarediag.model.phenotypes.terms import Terms

EXACT = 0.3  # the chance that a sign is reported as it is annotated
CLIMB = 0.5  # each step up makes an ancestor this much less likely
UNANNOTATED = 0.1  # added to each term's summed frequency, so that any can be incidental


@dataclass(frozen=True)
class Reporting:
    terms: Terms
    frequencies: sparse.csr_array  # (sources, terms): the annotations of every disease of both catalogues
    sources: sparse.csr_array  # (diseases, sources): each one's share of the signs. The rest are incidental.

    @cached_property
    def background(self) -> np.ndarray:
        """The chance that an incidental sign is each term: (terms,)."""
        summed = self.frequencies.sum(axis=0) + UNANNOTATED
        return summed / summed.sum()

    @cached_property
    def incidental(self) -> np.ndarray:
        return 1 - self.sources.sum(axis=1)

    def ratios(self, terms: np.ndarray) -> np.ndarray:
        """How many times likelier each term is from each disease than from the background: (terms, diseases)."""
        exact, similar = self._ratios_by_term
        of_sources = exact[terms].toarray() + self.terms.ancestors[terms].astype(np.float32) @ similar
        return (self.sources @ of_sources.T).T + self.incidental.astype(np.float32)

    def shares(self, groups: np.ndarray) -> np.ndarray:
        """The chance that a reported sign is in each group of terms: flags (terms, groups) to (diseases, groups)."""
        in_background = self.terms.ancestors.T @ (self.background[:, None] * groups)
        as_reported = EXACT * groups + (1 - EXACT) * self._climbs @ (in_background / self._under[:, None])
        return self.sources @ (self._picks @ as_reported) + np.outer(self.incidental, self.background @ groups)

    def draw(self, disease: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One reported sign for each entry of `disease`."""
        source, pick, climb, descend, background = self._draws
        picked = pick(source(disease, rng), rng)
        reported = np.where(rng.random(len(disease)) < EXACT, picked, descend(climb(picked, rng), rng))
        is_incidental = rng.random(len(disease)) < self.incidental[disease]
        return np.where(is_incidental, background(np.zeros_like(disease), rng), reported)

    @cached_property
    def _draws(self) -> list["_RowDraws"]:
        descents = (self.terms.ancestors.T * self.background).tocsr()
        tables = self.sources, self._picks, self._climbs, descents, sparse.csr_array(self.background[None])
        return [_RowDraws(table) for table in tables]

    @cached_property
    def _picks(self) -> sparse.csr_array:
        return row_shares(self.frequencies)

    @cached_property
    def _climbs(self) -> sparse.csr_array:
        weights = self.terms.lineage.astype(np.float64)
        weights.data = CLIMB**weights.data
        return row_shares(weights)

    @cached_property
    def _under(self) -> np.ndarray:
        """The background's share at or below each term."""
        return self.terms.ancestors.T @ self.background

    @cached_property
    def _ratios_by_term(self) -> tuple[sparse.csr_array, sparse.csr_array]:
        """(terms, sources) both: by an exact report of the term, and by a climb to it for any term under it."""
        exact = self._picks * (EXACT / self.background)
        similar = self._picks @ (self._climbs * ((1 - EXACT) / self._under)).tocsr()
        return exact.T.tocsr().astype(np.float32), similar.T.tocsr().astype(np.float32)


def highest_frequencies(frequencies: sparse.csr_array, terms: Terms, signs: Sequence[int]) -> np.ndarray:
    """How often each disease shows each of `signs`, or its commonest kind of it: (signs, diseases)."""
    rows = [frequencies[:, np.flatnonzero(terms.below([sign]))].max(axis=1).toarray() for sign in signs]
    return np.reshape(rows, (len(signs), frequencies.shape[0]))


def row_shares(weights: sparse.csr_array) -> sparse.csr_array:
    """Each row divided by its sum. An empty row stays empty."""
    return (weights * (1 / np.maximum(weights.sum(axis=1), 1e-30))[:, None]).tocsr()


class _RowDraws:
    """Draws a column for each of some rows, in proportion to the row's weights."""

    def __init__(self, weights: sparse.csr_array) -> None:
        self._starts, self._columns = weights.indptr, weights.indices
        self._cumulative = weights.data.cumsum(dtype=np.float64)

    def __call__(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return _drawn(self._starts, self._columns, self._cumulative, rows.astype(np.int64), rng.random(len(rows)))


@kernel
def _drawn(
    starts: np.ndarray, columns: np.ndarray, cumulative: np.ndarray, rows: np.ndarray, uniform: np.ndarray
) -> np.ndarray:
    drawn = np.empty(len(rows), dtype=np.int64)
    for i, row in enumerate(rows):
        start, last = starts[row], starts[row + 1] - 1
        before = cumulative[start - 1] if start else 0.0
        target = before + uniform[i] * (cumulative[last] - before)
        drawn[i] = columns[start + np.searchsorted(cumulative[start:last], target, side="right")]
    return drawn
