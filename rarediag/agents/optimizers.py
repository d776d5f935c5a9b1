"""Adam and RMSprop as one compiled pass over each parameter. Tests hold them to torch's.

`torch.optim` imports the torch compiler, which takes a second, and for networks this small its bookkeeping, and that of
gradient clipping, costs several times the arithmetic.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any, ClassVar

import numpy as np
import torch

from rarediag.agents.passes import Pass
from rarediag.agents.steps import View
from rarediag.compiled import lean_kernel, summing_kernel


class FusedAdam:
    """The part of the optimiser interface that SB3 uses."""

    decays: ClassVar[tuple[float, float]] = (0.9, 0.999)  # of the averages of the gradient and of its square
    corrects_bias: ClassVar[bool] = True
    torch_name: ClassVar[str] = "Adam"

    def __init__(self, parameters: Iterable[torch.Tensor], lr: float, eps: float = 1e-8) -> None:
        self._parameters = list(parameters)
        self.param_groups: list[dict[str, Any]] = [{"params": self._parameters, "lr": lr, "eps": eps}]
        self._values = [View(parameter, (-1,)) for parameter in self._parameters]
        self._averages = [np.zeros((2, parameter.numel()), dtype=np.float32) for parameter in self._parameters]
        self.updates = 0

    def zero_grad(self) -> None:
        for parameter in self._parameters:
            parameter.grad = None

    def step(self, max_grad_norm: float | None = None) -> None:
        """With `max_grad_norm`, as if `clip_grad_norm_` had been called first."""
        tensors = [parameter.grad for parameter in self._parameters]
        gradients = {i: tensor.numpy().ravel() for i, tensor in enumerate(tensors) if tensor is not None}
        scale = 1.0
        if max_grad_norm is not None:
            norm = math.sqrt(sum(map(_squared_length, gradients.values())))
            scale = min(max_grad_norm / (norm + 1e-6), 1.0)
        self.updates += 1
        decay, square_decay = self.decays
        rate, root, eps = float(self.param_groups[0]["lr"]), 1.0, float(self.param_groups[0]["eps"])
        if self.corrects_bias:
            rate /= 1 - decay**self.updates
            root /= math.sqrt(1 - square_decay**self.updates)
        for i, gradient in gradients.items():
            _step(self._values[i](), gradient, self._averages[i], scale, decay, square_decay, rate, root, eps)

    def state_dict(self) -> dict[str, torch.Tensor]:
        averages = {f"averages.{i}": torch.from_numpy(each) for i, each in enumerate(self._averages)}
        return averages | {"updates": torch.tensor(self.updates)}

    def load_state_dict(self, state: dict[str, torch.Tensor], strict: bool = True) -> None:
        for name, tensor in self.state_dict().items():
            tensor.copy_(state[name])
        self.updates = int(state["updates"])


class RMSprop(FusedAdam):
    """Adam with no momentum and no correction."""

    decays = (0.0, 0.99)
    corrects_bias = False
    torch_name = "RMSprop"


def chosen(fused: type[FusedAdam], eps: float, options: dict[str, Any] | None) -> dict[str, Any]:
    """SB3's two policy arguments for the fused optimiser, or for torch's own if `options` ask for more than ε."""
    options = {"eps": eps} | (options or {})
    optimizer = fused if len(options) == 1 else getattr(torch.optim, fused.torch_name)
    return {"optimizer_class": optimizer, "optimizer_kwargs": options}


def descend(
    optimizer: Any, passes: Sequence[Pass], gradients: Sequence[np.ndarray], max_grad_norm: float | None
) -> None:
    """One step, given the loss's gradient at the outputs of each pass. torch takes it from there."""
    optimizer.zero_grad()
    for each, gradient in zip(passes, gradients, strict=True):
        each.backward(gradient)
    if isinstance(optimizer, FusedAdam):
        return optimizer.step(max_grad_norm)
    if max_grad_norm is not None:
        torch.nn.utils.clip_grad_norm_(optimizer.param_groups[0]["params"], max_grad_norm)
    optimizer.step()


def snapshot(optimizer: Any) -> dict[str, np.ndarray]:
    """What the optimiser has gathered. Its settings come from the agent's."""
    tensors = optimizer.state_dict()
    if not isinstance(optimizer, FusedAdam):
        tensors = {f"{name}.{i}": each for i, state in tensors["state"].items() for name, each in state.items()}
    return {name: tensor.numpy().copy() for name, tensor in tensors.items()}


def restore(optimizer: Any, arrays: dict[str, np.ndarray]) -> None:
    tensors = {name: torch.tensor(array) for name, array in arrays.items()}
    if isinstance(optimizer, FusedAdam):
        return optimizer.load_state_dict(tensors)
    states: dict[int, dict[str, torch.Tensor]] = {}
    for key, tensor in tensors.items():
        name, _, index = key.partition(".")
        if index:
            states.setdefault(int(index), {})[name] = tensor
    optimizer.load_state_dict(optimizer.state_dict() | {"state": states})


@summing_kernel
def _squared_length(gradient: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(gradient)):
        total += gradient[i] * gradient[i]
    return total  # type: ignore[return-value]


@lean_kernel
def _step(
    values: np.ndarray,
    gradient: np.ndarray,
    averages: np.ndarray,
    scale: float,
    decay: float,
    square_decay: float,
    rate: float,
    root: float,
    eps: float,
) -> None:
    fresh, fresh_square = np.float32(1 - decay), np.float32(1 - square_decay)
    means, squares = averages[0], averages[1]
    for i in range(len(values)):
        slope = gradient[i] * np.float32(scale)
        mean = means[i] + fresh * (slope - means[i])
        square = squares[i] + fresh_square * (slope * slope - squares[i])
        # An unused weight's averages would decay into subnormal numbers, which are many times slower.
        mean = np.float32(0) if abs(mean) <= np.float32(1e-25) else mean
        square = np.float32(0) if square < np.float32(1e-35) else square
        means[i], squares[i] = mean, square
        values[i] -= np.float32(rate) * mean / (np.sqrt(square) * np.float32(root) + np.float32(eps))
