"""torch's own update functions without `torch.optim.Optimizer`.

That base class imports the torch compiler, which takes a second, and its hooks cost as much as a small update.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from itertools import compress
from typing import Any, ClassVar

import torch
from torch.optim.adam import adam
from torch.optim.rmsprop import rmsprop


class LeanOptimizer(ABC):
    """The part of the optimiser interface that SB3 uses."""

    averages: ClassVar[tuple[str, ...]]

    def __init__(self, parameters: Iterable[torch.Tensor], lr: float, eps: float = 1e-8) -> None:
        self._parameters = list(parameters)
        self.param_groups: list[dict[str, Any]] = [{"params": self._parameters, "lr": lr, "eps": eps}]
        self._state = {name: [torch.zeros_like(p) for p in self._parameters] for name in self.averages}
        self._state["state_steps"] = [torch.zeros(()) for _ in self._parameters]

    @property
    def updates(self) -> int:
        return int(max(self._state["state_steps"]))

    def zero_grad(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None

    def step(self) -> None:
        group = self.param_groups[0]
        lists: dict[str, list[Any]] = {
            "params": self._parameters,
            "grads": [p.grad for p in self._parameters],
            **self._state,
        }
        if not all(trained := [gradient is not None for gradient in lists["grads"]]):  # TRPO steps its critic alone
            lists = {name: list(compress(values, trained)) for name, values in lists.items()}
        with torch.no_grad():
            self._update(lr=group["lr"], eps=group["eps"], **lists)

    @abstractmethod
    def _update(self, **arguments: Any) -> None: ...

    def state_dict(self) -> dict[str, torch.Tensor]:
        return {f"{name}.{i}": value for name, values in self._state.items() for i, value in enumerate(values)}

    def load_state_dict(self, state: dict[str, torch.Tensor], strict: bool = True) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(state[name])


class FusedAdam(LeanOptimizer):
    averages = ("exp_avgs", "exp_avg_sqs")

    def _update(self, **arguments: Any) -> None:
        adam(
            **arguments,
            fused=True,
            beta1=0.9,
            beta2=0.999,
            weight_decay=0.0,
            amsgrad=False,
            max_exp_avg_sqs=[],
            maximize=False,
        )


class RMSprop(LeanOptimizer):
    averages = ("square_avgs",)

    def _update(self, **arguments: Any) -> None:
        rmsprop(
            **arguments,
            foreach=True,
            alpha=0.99,
            weight_decay=0.0,
            momentum=0.0,
            momentum_buffer_list=[],
            centered=False,
            grad_avgs=[],
        )
