"""torch's fused Adam without `torch.optim.Optimizer`.

The base class imports the torch compiler, which takes a second, and its hooks cost as much as a small update.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch.optim.adam import adam


class FusedAdam:
    """The part of the optimiser interface that SB3 uses."""

    def __init__(self, parameters: Iterable[torch.Tensor], lr: float, eps: float = 1e-8) -> None:
        self._parameters = list(parameters)
        self.param_groups: list[dict[str, Any]] = [{"params": self._parameters, "lr": lr, "eps": eps}]
        self._state = {
            "exp_avg": [torch.zeros_like(p) for p in self._parameters],
            "exp_avg_sq": [torch.zeros_like(p) for p in self._parameters],
            "step": [torch.zeros((), device=p.device) for p in self._parameters],
        }
        self.updates = 0

    def zero_grad(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None

    def step(self) -> None:
        gradients: list[Any] = [parameter.grad for parameter in self._parameters]
        with torch.no_grad():
            adam(
                self._parameters,
                gradients,
                self._state["exp_avg"],
                self._state["exp_avg_sq"],
                [],
                self._state["step"],
                fused=True,
                amsgrad=False,
                beta1=0.9,
                beta2=0.999,
                lr=self.param_groups[0]["lr"],
                weight_decay=0.0,
                eps=self.param_groups[0]["eps"],
                maximize=False,
            )
        self.updates += 1

    def state_dict(self) -> dict[str, torch.Tensor]:
        tensors = {f"{name}.{i}": value for name, values in self._state.items() for i, value in enumerate(values)}
        return {**tensors, "updates": torch.tensor(self.updates)}

    def load_state_dict(self, state: dict[str, torch.Tensor], strict: bool = True) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(state[name])
        self.updates = int(state["updates"])
