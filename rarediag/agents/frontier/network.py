"""`frontier_dqn`: the estimates in one network, which is told the kind of loss and the overshoot.

It learns from each round of episodes as it comes, with no replay: a loss must learn from its own recent episodes, since
under `draw: per_visit` the order of the visits matters and no observation shows it.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import nn

from rarediag.agents import optimizers
from rarediag.agents.frontier.agent import FrontierLearner
from rarediag.agents.frontier.sources import Source
from rarediag.agents.frontier.targets import Situations
from rarediag.agents.global_state import use_one_thread
from rarediag.agents.layers import Stack
from rarediag.agents.limits import require_small_network
from rarediag.agents.repeats import distinct, sum_into_cells
from rarediag.agents.steps import steps_of
from rarediag.agents.value.losses import mean_gradient

FEWEST_BATCHES = 4  # of a round, so that a short run with small rounds still makes many updates
_KINDS = np.eye(3, dtype=np.float32)


class Network:
    """Its outputs are a value that all actions share and each action's own part (Wang et al., "Dueling Network
    Architectures for Deep Reinforcement Learning")."""

    def __init__(
        self,
        source: Source,
        seed: int,
        net_arch: list[int],
        learning_rate: float,
        final_rate_share: float,
        batch_size: int,
        n_epochs: int,
        max_grad_norm: float | None,
    ) -> None:
        self._source, self._rng = source, np.random.default_rng(seed)
        self._first_rate, self._final_rate_share, self._max_grad_norm = learning_rate, final_rate_share, max_grad_norm
        self._batch_size, self._n_epochs = batch_size, n_epochs
        widths = [source.n_features + len(_KINDS) + 1, *net_arch, 2 * (source.n_actions + 1)]
        require_small_network(widths)
        use_one_thread()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            layers = [layer for sizes in pairwise(widths) for layer in (nn.Linear(*sizes), nn.ReLU())]
        self._layers = nn.Sequential(*layers[:-1])
        self._stack = Stack(steps_of(list(self._layers)))
        self._optimizer = optimizers.FusedAdam(self._layers.parameters(), learning_rate)

    def estimates(self, situations: Situations, spread: float) -> np.ndarray:
        samples, places = distinct(_names(situations))
        values = self._stack.arrays(self._inputs(situations.take(samples), spread))
        values = values.reshape(len(samples), -1, 2)
        return (values[:, :-1] + values[:, -1:]).take(places, axis=0)

    def fit(self, situations: Situations, spread: float, actions: np.ndarray, goals: np.ndarray, left: float) -> int:
        share = self._final_rate_share + (1 - self._final_rate_share) * left
        self._optimizer.param_groups[0]["lr"] = self._first_rate * share
        samples, places = distinct(_names(situations))
        inputs, goals = self._inputs(situations.take(samples), spread), goals.astype(np.float32)
        batches = min(max(len(actions) // self._batch_size, FEWEST_BATCHES), len(actions))
        for _ in range(self._n_epochs):
            for batch in np.array_split(self._rng.permutation(len(actions)), batches):
                firsts, rows = distinct(places[batch])
                self._descend(inputs.take(places[batch[firsts]], axis=0), rows, actions[batch], goals[batch])
        return batches * self._n_epochs

    def _descend(self, inputs: np.ndarray, rows: np.ndarray, actions: np.ndarray, goals: np.ndarray) -> None:
        """One step on the squared error. Each distinct input goes through once, and `rows` says which is whose."""
        forward = self._stack.forward(inputs)
        cells = forward.outputs.reshape(-1, 2)
        width = self._source.n_actions + 1
        own, shared = rows * width + actions, rows * width + width - 1
        slopes = mean_gradient(cells.take(own, axis=0) + cells.take(shared, axis=0), goals, huber=False)
        gradient = sum_into_cells(slopes, own, len(cells)) + sum_into_cells(slopes, shared, len(cells))
        optimizers.descend(self._optimizer, [forward], [gradient], self._max_grad_norm)

    def _inputs(self, situations: Situations, spread: float) -> np.ndarray:
        parts = self._source.features(situations.observations), _KINDS[situations.kinds]
        return np.concatenate([*parts, situations.overshoots[:, None] / spread], axis=1, dtype=np.float32)

    def weights(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy().copy() for name, tensor in self._layers.state_dict().items()}

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        self._layers.load_state_dict({name: torch.tensor(weights[name]) for name in self._layers.state_dict()})

    def snapshot(self) -> dict[str, Any]:
        return {"optimizer": optimizers.snapshot(self._optimizer), "rng": self._rng.bit_generator.state}

    def restore(self, state: dict[str, Any]) -> None:
        optimizers.restore(self._optimizer, state["optimizer"])
        self._rng.bit_generator.state = state["rng"]


def _names(situations: Situations) -> np.ndarray:
    """Equal where the situations are, and otherwise by a chance of 2⁻⁶⁴."""
    overshoots = situations.overshoots.astype(np.float32).view(np.int32).astype(np.int64)
    return situations.keys * 0x1E3779B97F4A7C15 + (3 * overshoots + situations.kinds) * 0x3F58476D1CE4E5B9


class FrontierDQN(FrontierLearner):
    def _new_estimator(self, source: Source, seed: int, **settings: Any) -> Network:
        return Network(source, seed, **settings)
