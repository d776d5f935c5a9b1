"""Patients share a few states, so a batch repeats itself. These helpers let a network see each state once."""

from collections.abc import Callable

import numpy as np

from rarediag.compiled import kernel

CACHE_SLOTS = 4099  # a prime, so that bit masks spread over the slots


@kernel
def group_by_action(states: np.ndarray, actions: np.ndarray, n_actions: int) -> tuple[np.ndarray, np.ndarray]:
    """Lay a batch out as a table with one row per action and one cell per distinct state.

    Returns the sample that stands in each cell (n_actions, width), with sample 0 as padding, and each sample's cell
    in the flattened table (batch,).
    """
    table = np.zeros((n_actions, len(states)), dtype=np.int64)
    filled = np.zeros(n_actions, dtype=np.int64)
    columns = np.empty(len(states), dtype=np.int64)
    firsts = np.full(2 * len(states) + 1, -1)  # a hash table of the first sample of each (state, action)
    for sample in range(len(states)):
        action = actions[sample]
        slot = ((states[sample] * 63 + action) * 0x1E3779B97F4A7C15 >> 32) % len(firsts)
        first = firsts[slot]
        while first >= 0 and (states[first] != states[sample] or actions[first] != action):
            slot = (slot + 1) % len(firsts)
            first = firsts[slot]
        if first >= 0:
            columns[sample] = columns[first]
        else:
            firsts[slot] = sample
            columns[sample] = filled[action]
            table[action, filled[action]] = sample
            filled[action] += 1
    width = filled.max()
    return table[:, :width].copy(), actions * width + columns


@kernel
def sum_into_cells(rows: np.ndarray, cells: np.ndarray, n_cells: int) -> np.ndarray:
    """Add each of `rows` (batch, outputs) to its cell: (n_cells, outputs)."""
    totals = np.zeros((n_cells, rows.shape[1]), dtype=rows.dtype)
    for sample, cell in enumerate(cells):
        for i in range(rows.shape[1]):
            totals[cell, i] += rows[sample, i]
    return totals


def distinct(states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """One sample for each distinct state, and each sample's place among those."""
    samples, places = group_by_action(states, np.zeros(len(states), dtype=np.int64), 1)
    return samples[0], places


class StateCache:
    """A row of numbers per state, in fixed memory: a state takes over the slot of any that collides with it."""

    def __init__(self, width: int) -> None:
        self.rows = np.zeros((CACHE_SLOTS, width), dtype=np.float32)
        self.clear()

    def clear(self) -> None:
        self.states = np.arange(1, CACHE_SLOTS + 1)  # keys of other slots, which no lookup here can match

    def lookup(self, states: np.ndarray, compute: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        """The row of each state. `compute` is given the positions of those that are missing."""
        rows, missing = _kept_rows(self.states, self.rows, states)
        if len(missing):
            samples, places = distinct(states[missing])
            firsts = missing[samples]
            fresh = compute(firsts)
            rows[missing] = fresh[places]
            slots = states[firsts] % CACHE_SLOTS
            self.states[slots], self.rows[slots] = states[firsts], fresh
        return rows


@kernel
def _kept_rows(kept_states: np.ndarray, kept: np.ndarray, states: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The row in each state's slot, and the positions at which that is another state's."""
    rows = np.empty((len(states), kept.shape[1]), dtype=kept.dtype)
    missing, count = np.empty(len(states), dtype=np.int64), 0
    for sample in range(len(states)):
        slot = states[sample] % CACHE_SLOTS
        if kept_states[slot] != states[sample]:
            missing[count] = sample
            count += 1
            continue
        for i in range(kept.shape[1]):
            rows[sample, i] = kept[slot, i]
    return rows, missing[:count]
