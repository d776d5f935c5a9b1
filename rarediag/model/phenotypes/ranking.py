"""From a patient's signs to the chance of each disease."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from rarediag.compiled import kernel
from rarediag.model.phenotypes.reporting import Reporting

# Fitted to published patients by scripts/benchmarks/sign_weights.py.
SHARPNESS = 1.3  # what the log ratio of a lone sign counts for
DAMPING = 0.27  # signs are not independent, so each of n counts n ** -DAMPING as much
SILENCE = 0.22  # what a visit that finds nothing counts for

MEAN_SIGNS = 9  # of a published patient
_LOG_UNIT = 1 / 1024  # of the stored logs, which then fit in 16 bits
_TERMS, _PATIENTS = 64, 16  # at a time, so that the work stays in the processor's cache


class Ranking:
    """A disease's score is the log of its chance, but for a constant: the prior plus a weighted sum of rows.

    There is a row for each specialty, which counts if it found nothing, and for each term. A term's row is worked out
    when a patient first shows it.
    """

    def __init__(self, reporting: Reporting, prior: np.ndarray, shares: np.ndarray) -> None:
        self._reporting, self._log_prior = reporting, np.log(prior).astype(np.float32)
        diseases, specialties = shares.shape
        # A row takes no memory until it is written.
        self._rows = np.empty((specialties + len(reporting.terms), diseases), dtype=np.int16)
        self._rows[:specialties] = np.rint(-np.log1p(MEAN_SIGNS * shares.T) / _LOG_UNIT)
        self._filled = specialties
        self._row_of = np.full(len(reporting.terms), -1)
        self._commonest = np.argsort(-reporting.background, kind="stable")

    def blocks(self, found: np.ndarray, silent: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """From padded terms (patients, signs) and flags (patients, specialties): some patients, and their scores."""
        self.prepare(found)
        rows = np.hstack([silent * np.arange(silent.shape[1]), self._row_of[found]])
        weights = (np.hstack([SILENCE * silent, self.weights(found)]) * _LOG_UNIT).astype(np.float32)
        for start in range(0, max(len(found), 1), _PATIENTS):  # no patients make one empty block
            block = slice(start, start + _PATIENTS)
            yield block, _weighted_sums(self._log_prior, self._rows, rows[block], weights[block])

    def prepare(self, found: np.ndarray) -> None:
        """Work out these terms' rows. A block takes no longer than a few, so common terms fill up the last one."""
        new = found[(found >= 0) & (self._row_of[found] < 0)]
        if not len(new):
            return
        new, unknown = np.unique(new), self._commonest[self._row_of[self._commonest] < 0]
        queue = np.concatenate([new, unknown[~np.isin(unknown, new)]])
        for start in range(0, len(new), _TERMS):
            block = queue[start : start + _TERMS]
            places = self._filled + np.arange(len(block))
            self._rows[places] = np.rint(np.log(self._reporting.ratios(block)) / _LOG_UNIT)
            self._row_of[block] = places
            self._filled += len(block)

    def weights(self, found: np.ndarray) -> np.ndarray:
        """What each sign's log ratio counts for: (patients, signs)."""
        counts = np.maximum((found >= 0).sum(axis=1, keepdims=True), 1)
        return SHARPNESS * counts**-DAMPING * self.novelty(found)

    def novelty(self, found: np.ndarray) -> np.ndarray:
        """1 for a sign that is unlike the patient's others, 1/2 for each of two that say the same, 0 for padding."""
        return _novelty(self._meanings.indptr, self._meanings.indices, self._meanings.data, found)

    @cached_property
    def _meanings(self) -> sparse.csr_array:
        ancestors = self._reporting.terms.ancestors
        return unit_rows(ancestors * information(self._reporting.frequencies @ ancestors))


def information(table: sparse.csr_array) -> np.ndarray:
    """For each column, the log of how rarely a row has it."""
    return np.log((table.shape[0] + 2) / (np.bincount(table.indices, minlength=table.shape[1]) + 1))


def unit_rows(table: sparse.sparray) -> sparse.csr_array:
    """Rows of length 1, whose products are cosines."""
    lengths = np.sqrt((table * table).sum(axis=1))
    return (table * (1 / np.maximum(lengths, 1e-30))[:, None]).tocsr().sorted_indices()


def weights_of(scores: np.ndarray) -> np.ndarray:
    """Each disease's chance in units of the likeliest one's, to within 1e-5. It takes the place of `scores`."""
    _exponentiate(scores, scores.max(axis=1))
    return scores


@kernel
def _exponentiate(scores: np.ndarray, highest: np.ndarray) -> None:
    """exp(x) as the 32nd power of a series for exp(x / 32), which is thrice as fast as NumPy's."""
    f = np.float32
    for patient in range(len(scores)):
        row, top = scores[patient], highest[patient]
        for disease in range(len(row)):
            x = max(row[disease] - top, f(-32)) * f(1 / 32)
            power = f(1) + x * (f(1) + x * (f(1 / 2) + x * (f(1 / 6) + x * (f(1 / 24) + x * f(1 / 120)))))
            for _ in range(5):
                power *= power
            row[disease] = power


@kernel
def rivals(scores: np.ndarray, disease: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many diseases score above each patient's own, and how many others tie with it."""
    above, tied = np.zeros(len(scores), dtype=np.int64), np.zeros(len(scores), dtype=np.int64)
    for patient in range(len(scores)):
        row, own = scores[patient], scores[patient, disease[patient]]
        higher, same = np.int32(0), np.int32(0)  # narrow counts let twice as many be added at once
        for other in range(len(row)):
            higher = np.int32(higher + (row[other] > own))
            same = np.int32(same + (row[other] == own))
        above[patient], tied[patient] = higher, same - 1
    return above, tied


@kernel
def _weighted_sums(start: np.ndarray, table: np.ndarray, rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Adding four rows in one pass is twice as fast as four passes."""
    f = np.float32
    sums = np.empty((len(rows), len(start)), dtype=f)
    for patient in range(len(rows)):
        places = np.flatnonzero(weights[patient])
        row, weight = np.zeros(len(places) + 4, dtype=np.int64), np.zeros(len(places) + 4, dtype=f)
        row[: len(places)], weight[: len(places)] = rows[patient][places], weights[patient][places]
        total = sums[patient]
        for disease in range(len(total)):
            total[disease] = start[disease]
        for i in range(0, len(places), 4):
            a, b, c, d = table[row[i]], table[row[i + 1]], table[row[i + 2]], table[row[i + 3]]
            of_a, of_b, of_c, of_d = weight[i], weight[i + 1], weight[i + 2], weight[i + 3]
            for j in range(len(total)):
                total[j] += of_a * f(a[j]) + of_b * f(b[j]) + of_c * f(c[j]) + of_d * f(d[j])
    return sums


@kernel
def _novelty(starts: np.ndarray, columns: np.ndarray, values: np.ndarray, found: np.ndarray) -> np.ndarray:
    """One over the sum of each sign's cosines with all of the patient's, itself included."""
    novelty, together = np.zeros(found.shape), np.zeros(len(starts))
    for patient, terms in enumerate(found):
        places = np.flatnonzero(terms >= 0)
        for term in terms[places]:
            for entry in range(starts[term], starts[term + 1]):
                together[columns[entry]] += values[entry]
        for place in places:
            overlap = 0.0
            for entry in range(starts[terms[place]], starts[terms[place] + 1]):
                overlap += together[columns[entry]] * values[entry]
            novelty[patient, place] = 1 / overlap
        for term in terms[places]:
            for entry in range(starts[term], starts[term + 1]):
                together[columns[entry]] = 0
    return novelty
