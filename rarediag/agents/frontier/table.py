"""`frontier_q`: the estimates in a table."""

from typing import Any

import numpy as np

from rarediag.agents.frontier import kernels
from rarediag.agents.frontier.agent import FrontierLearner
from rarediag.agents.frontier.sources import Source
from rarediag.agents.frontier.targets import Situations

MAX_CELLS = 2**24  # pairs of a situation and an action: 200 MB


class EstimateTable:
    """A row for each observation, kind of loss and overshoot. Overshoots count as equal within `resolution` stds."""

    _slots: np.ndarray
    _rows: np.ndarray
    _used: int

    def __init__(self, n_actions: int, resolution: float, recency: float) -> None:
        self._resolution, self._recency = resolution, recency
        self._most_rows = MAX_CELLS // n_actions
        self._fill(np.zeros(0, dtype=np.int64), np.zeros((0, n_actions, 3)), room=1)

    def estimates(self, situations: Situations, spread: float) -> np.ndarray:
        estimates = np.empty((len(situations.keys), self._rows.shape[1], 2), dtype=np.float32)
        kernels.look_up(self._slots, self._rows, *situations[1:], self._resolution * spread, estimates)
        return estimates

    def fit(self, situations: Situations, spread: float, actions: np.ndarray, goals: np.ndarray, _: float) -> int:
        if len(self._rows) < min(self._used + len(actions), self._most_rows):
            self._fill(self._names(), self._rows[: self._used], room=self._used + 2 * len(actions))
        width = self._resolution * spread
        self._used = kernels.update(
            self._slots, self._rows, self._used, *situations[1:], width, actions, goals, self._recency
        )
        return len(actions)

    def weights(self) -> dict[str, np.ndarray]:
        return {"names": self._names(), "rows": self._rows[: self._used].copy()}

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        self._fill(weights["names"], weights["rows"], room=1)

    def snapshot(self) -> dict[str, Any]:
        return {}

    def restore(self, state: dict[str, Any]) -> None:
        pass

    def _names(self) -> np.ndarray:
        names, rows = self._slots[self._slots[:, 1] != kernels.EMPTY].T
        return names[rows.argsort()]

    def _fill(self, names: np.ndarray, rows: np.ndarray, room: int) -> None:
        self._used = len(names)
        self._rows = np.zeros((min(len(names) + room, self._most_rows), *rows.shape[1:]), dtype=np.float32)
        self._rows[: len(names)] = rows
        self._slots = np.full((2 << len(self._rows).bit_length(), 2), kernels.EMPTY)
        kernels.enter(self._slots, names)


class FrontierQ(FrontierLearner):
    def _new_estimator(self, source: Source, seed: int, **settings: Any) -> EstimateTable:
        source.require_countable()
        return EstimateTable(source.n_actions, **settings)
