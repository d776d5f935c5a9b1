"""A network's layers as steps that both torch and NumPy can take. The weights stay in torch's parameters."""

from typing import Any

import numpy as np
import torch
from torch import nn

from rarediag.compiled import lean_kernel, summing_kernel

FEW_ROWS = 8  # up to here a compiled loop is done before a call to BLAS has begun


class View:
    """A parameter as a NumPy array. It follows the parameter to new storage, and a copy follows the copy."""

    def __init__(self, parameter: torch.Tensor, shape: tuple[int, ...] | None = None) -> None:
        self.parameter, self._shape = parameter, shape
        self._address = -1

    def __call__(self) -> np.ndarray:
        if self.parameter.data_ptr() != self._address:
            self._address = self.parameter.data_ptr()
            self._array = self.tensor().detach().numpy()
        return self._array

    def tensor(self) -> torch.Tensor:
        return self.parameter.view(self._shape) if self._shape else self.parameter

    def set_gradient(self, gradient: torch.Tensor) -> None:
        if self.parameter.requires_grad:
            self.parameter.grad = gradient.reshape_as(self.parameter) if self._shape else gradient

    def __reduce__(self) -> tuple[Any, ...]:
        return View, (self.parameter, self._shape)


class Step:
    """A step with no weights, unless a subclass has some."""

    views: tuple[View, ...] = ()

    def operands(self) -> tuple[torch.Tensor, ...]:
        """The weights, in the form that `tensors` takes."""
        return tuple(view.tensor() for view in self.views)

    def set_gradients(self, *gradients: torch.Tensor) -> None:
        """Give the parameters theirs, from those of the `operands`."""
        for view, gradient in zip(self.views, gradients, strict=True):
            view.set_gradient(gradient)

    def tensors(self, values: torch.Tensor, *operands: torch.Tensor) -> torch.Tensor:
        raise NotImplementedError

    def arrays(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        """The same with no gradient, into `out` if that is given."""
        raise NotImplementedError


class Linear(Step):
    """A linear layer, with a weight of (outputs, inputs), and the ReLU after it if it `rectifies`."""

    def __init__(self, weight: View, bias: View) -> None:
        self.views = self._weight, self._bias = weight, bias
        self.rectifies = False

    def operands(self) -> tuple[torch.Tensor, ...]:
        return self._weight.tensor().t(), self._bias.tensor()

    def set_gradients(self, *gradients: torch.Tensor) -> None:
        self._weight.set_gradient(gradients[0].t())
        self._bias.set_gradient(gradients[1])

    def tensors(self, values: torch.Tensor, *operands: torch.Tensor) -> torch.Tensor:
        weight, bias = operands
        outputs = torch.addmm(bias, values, weight)
        return outputs.relu() if self.rectifies else outputs

    def arrays(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        weight = self._weight()
        if out is None:
            out = np.empty((len(values), len(weight)), dtype=np.float32)
        if len(values) <= FEW_ROWS and values.shape[1] == weight.shape[1]:
            _multiply(values, weight, out)
        else:
            np.dot(values, weight.T, out)
        add_bias(out, self._bias(), self.rectifies)
        return out


class Tanh(Step):
    def tensors(self, values: torch.Tensor, *operands: torch.Tensor) -> torch.Tensor:
        return values.tanh()

    def arrays(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return np.tanh(values, out)


class Foreign(Step):
    """Any other layer, which only torch can run."""

    def __init__(self, layer: nn.Module) -> None:
        self._layer = layer

    def tensors(self, values: torch.Tensor, *operands: torch.Tensor) -> torch.Tensor:
        return self._layer(values)

    def arrays(self, values: np.ndarray, out: np.ndarray | None = None) -> np.ndarray:
        return self._layer(torch.from_numpy(values)).detach().numpy()


def steps_of(layers: list[nn.Module]) -> list[Step]:
    steps: list[Step] = []
    for layer in layers:
        if type(layer) is nn.Linear and layer.bias is not None:
            steps.append(Linear(View(layer.weight), View(layer.bias)))
        elif type(layer) is nn.ReLU and steps and isinstance(steps[-1], Linear):
            steps[-1].rectifies = True
        elif type(layer) is nn.Tanh:
            steps.append(Tanh())
        else:
            steps.append(Foreign(layer))
    return steps


@summing_kernel
def _multiply(values: np.ndarray, weight: np.ndarray, out: np.ndarray) -> None:
    for row in range(len(values)):
        for unit in range(len(weight)):
            total = np.float32(0)
            for i in range(weight.shape[1]):
                total += values[row, i] * weight[unit, i]
            out[row, unit] = total


@lean_kernel
def add_bias(outputs: np.ndarray, bias: np.ndarray, rectifies: bool) -> None:
    lowest = np.float32(0 if rectifies else -np.inf)
    for row in range(len(outputs)):
        for unit in range(len(bias)):
            total = outputs[row, unit] + bias[unit]
            outputs[row, unit] = lowest if total < lowest else total
