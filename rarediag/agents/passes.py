"""A forward pass that can be followed by a backward one. The derivatives are always autograd's."""

from typing import Protocol

import numpy as np
import torch

from rarediag.agents.steps import Step

# Where `torch.autograd.grad` ends up. Its checks before that cost a third of a small network's backward pass.
_ENGINE = torch.autograd.Variable._execution_engine


class Pass(Protocol):
    outputs: np.ndarray

    def backward(self, gradient: np.ndarray) -> None:
        """From a loss's gradient at the outputs to the parameters' `grad`."""


class Graph:
    """An ordinary pass in torch."""

    def __init__(self, outputs: torch.Tensor) -> None:
        self._tensor, self.outputs = outputs, outputs.detach().numpy()

    def backward(self, gradient: np.ndarray) -> None:
        self._tensor.backward(torch.from_numpy(gradient.reshape(self.outputs.shape)))


class Tape:
    """A pass that autograd records once, for inputs of one shape.

    For a small network, building the graph costs several times its arithmetic. So `replay` writes each step's new
    values into the tensors that the graph holds, and torch goes back through the same graph again.
    """

    def __init__(self, steps: list[Step], shape: tuple[int, ...]) -> None:
        self._steps = steps
        self._inputs = np.zeros(shape, dtype=np.float32)
        self._results: list[np.ndarray] = []
        self._weights: tuple[torch.Tensor, ...] = ()
        values = torch.from_numpy(self._inputs)
        for step in steps:
            # These share the parameters' memory, but autograd does not see that change and so keeps the graph valid.
            operands = tuple(each.data.requires_grad_() for each in step.operands())
            values = step.tensors(values, *operands)
            self._weights += operands
            self._results.append(values.detach().numpy())
        self._tensor, self.outputs = values, self._results[-1]

    def replay(self, inputs: np.ndarray) -> None:
        values = self._inputs
        values[:] = inputs
        for step, result in zip(self._steps, self._results, strict=True):
            values = step.arrays(values, result)

    def backward(self, gradient: np.ndarray) -> None:
        at_outputs = torch.from_numpy(gradient.reshape(self.outputs.shape))
        keep_graph, create_graph = True, False
        gradients = _ENGINE.run_backward((self._tensor,), (at_outputs,), keep_graph, create_graph, self._weights)
        for step in self._steps:
            count = len(step.views)
            step.set_gradients(*gradients[:count])
            gradients = gradients[count:]
