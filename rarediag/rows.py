"""Grouping and repeating the rows of arrays."""

import numpy as np


def distinct_rows(*columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first row of each distinct combination of `columns`, and each row's place among those."""
    order = np.lexsort(columns[::-1])
    is_new = np.zeros(len(order), dtype=bool)
    is_new[:1] = True
    for column in columns:
        ordered = column[order]
        is_new[1:] |= ordered[1:] != ordered[:-1]
    places = np.empty_like(order)
    places[order] = is_new.cumsum() - 1
    return order[is_new], places


def repeated_rows(counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Row i `counts[i]` times over, and the number of each copy: [2, 1] gives [0, 0, 1] and [0, 1, 0]."""
    rows = np.repeat(np.arange(len(counts)), counts)
    return rows, np.arange(len(rows)) - (counts.cumsum() - counts)[rows]


def significant(values: np.ndarray, digits: int = 12) -> np.ndarray:
    """Rounded, so that sums and products taken in different orders compare as equal."""
    unit = 10.0 ** (np.floor(np.log10(np.maximum(values, 1e-280))) - digits)
    return np.rint(values / unit) * unit
