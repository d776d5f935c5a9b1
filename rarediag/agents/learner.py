"""What a run needs of an agent, whether it has a network or a table."""

from typing import Any, Protocol

import numpy as np


class Monitor(Protocol):
    @property
    def due(self) -> float:
        """The step of the next point on the curves."""

    def measure_before(self, step: int) -> None:
        """Take every point that is due before `step`."""

    def pause(self) -> None:
        """Called where every transition is stored and every update made, so that a snapshot is whole."""


class Learner(Protocol):
    """`policy.scores(observations, masks)` ranks the actions. A stochastic policy also has `probabilities`, and the
    others `returns`. Masks may be left out where the observations show them, as a pathway's do."""

    policy: Any

    @property
    def num_timesteps(self) -> int: ...

    @property
    def updates(self) -> int: ...

    @property
    def episodes(self) -> int:
        """Those that have ended in training. `training_return` is their mean."""

    @property
    def training_return(self) -> float | None: ...

    def learn(self, total_timesteps: int) -> Any: ...

    def learn_until(self, steps: int, monitor: Monitor) -> None:
        """Go on to `steps` in all, and never past it."""

    def predict(
        self, observation: Any, *, deterministic: bool = ..., action_masks: Any = ...
    ) -> tuple[np.ndarray, Any]: ...

    def weights(self) -> dict[str, np.ndarray]: ...

    def load_weights(self, weights: dict[str, np.ndarray]) -> None: ...

    def snapshot(self) -> dict[str, Any]:
        """All that training depends on, the environment included, as plain data."""

    def restore(self, state: dict[str, Any]) -> None: ...
