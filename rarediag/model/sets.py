"""Sets of specialists as int64 bit masks: bit i is set once specialist i has been seen."""

from collections.abc import Iterable, Sequence

import numpy as np

from rarediag.compiled import kernel

MAX_SPECIALISTS = 62
_BITS = 1 << np.arange(MAX_SPECIALISTS, dtype=np.int64)


def set_of(specialists: Iterable[int]) -> int:
    return sum(1 << int(specialist) for specialist in set(specialists))


def members(sets: np.ndarray, n: int) -> np.ndarray:
    """Bit masks (...,) to booleans (..., n)."""
    return (sets[..., None] & _BITS[:n]) != 0


def pack(flags: np.ndarray) -> np.ndarray:
    """Zeros and ones (..., n) to bit masks (...,)."""
    return flags.astype(np.int64) @ _BITS[: flags.shape[-1]]


def subset(sets: np.ndarray, kept: Sequence[int]) -> np.ndarray:
    """The same sets among the specialists `kept`, who are numbered afresh."""
    renumbered = np.zeros_like(sets)
    for new, old in enumerate(kept):
        renumbered |= (sets >> old & 1) << new
    return renumbered


def sets_before(order: Sequence[int] | np.ndarray) -> np.ndarray:
    """The set already seen at each visit of `order`."""
    bits = _BITS[np.asarray(order, dtype=np.int64)]
    return np.cumsum(bits) - bits


def scramble(values: np.ndarray) -> np.ndarray:
    """SplitMix64: integers to 64 bits that look random, the same on every machine."""
    bits = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
        bits = (bits ^ bits >> np.uint64(shift)) * np.uint64(factor)
    return bits


def draw_rows(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column per row, in proportion to `weights`. A zero weight is never drawn."""
    return _draw_rows(np.ascontiguousarray(weights), rng.random(len(weights)))


@kernel
def _draw_rows(weights: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    drawn = np.zeros(len(weights), dtype=np.int64)
    for row in range(len(weights)):
        total = running = 0.0
        for column in range(weights.shape[1]):
            total += weights[row, column]
        for column in range(weights.shape[1] - 1):
            running += weights[row, column]
            drawn[row] += running <= uniforms[row] * total
    return drawn
