"""Steps in NumPy and replayed tapes, against torch's own modules."""

import copy

import numpy as np
import pytest
import torch
from torch import nn

from rarediag.agents.layers import Stack
from rarediag.agents.steps import View, steps_of
from rarediag.agents.value.heads import OwnHeads


def normal(*shape):
    return torch.randn(shape).numpy()


def assert_same_pass(stack, expected_of, parameters, inputs):
    expected = expected_of(torch.tensor(inputs))
    gradient = normal(*expected.shape)
    wanted = torch.autograd.grad(expected, parameters, torch.tensor(gradient))
    for parameter in parameters:
        parameter.grad = None
    forward = stack.forward(inputs)
    forward.backward(gradient)
    for found in forward.outputs, stack.arrays(inputs):
        np.testing.assert_allclose(found, expected.detach(), rtol=1e-4, atol=1e-4)
    torch.testing.assert_close([parameter.grad for parameter in parameters], list(wanted), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("activation", [nn.ReLU, nn.Tanh, nn.ELU])
@pytest.mark.parametrize("rows", [3, 20, 600])
def test_a_pass_follows_new_inputs_and_every_change_of_the_weights(activation, rows):
    torch.manual_seed(0)
    network = nn.Sequential(nn.Linear(5, 19), activation(), nn.Linear(19, 7), activation(), nn.Linear(7, 2))
    stack, parameters = Stack(steps_of(list(network))), list(network.parameters())
    changes = [
        lambda: None,
        torch.optim.SGD(parameters, 0.001).step,
        lambda: nn.utils.vector_to_parameters(torch.randn(270) / 3, parameters),  # to new storage
    ]
    for change in changes:
        change()
        assert_same_pass(stack, network, parameters, normal(rows, 5))
    network, stack = copy.deepcopy((network, stack))
    network[0].weight.data.neg_()
    assert_same_pass(stack, network, list(network.parameters()), normal(rows, 5))


@pytest.mark.parametrize("columns", [2, 11])
def test_each_row_goes_through_its_own_head(columns):
    torch.manual_seed(0)
    trunk = nn.Sequential(nn.Linear(5, 7), nn.ReLU())
    weight, bias = nn.Parameter(torch.randn(3, 7, 13)), nn.Parameter(torch.randn(3, 1, 13))
    stack = Stack([*steps_of(list(trunk)), OwnHeads(View(weight), View(bias))])

    def expected(inputs):
        return torch.stack([rows @ weight[a] + bias[a] for a, rows in enumerate(trunk(inputs).split(columns))])

    for _ in range(2):
        assert_same_pass(stack, expected, [*trunk.parameters(), weight, bias], normal(3 * columns, 5))


def test_a_frozen_parameter_gets_no_gradient():
    layer = nn.Linear(5, 2)
    layer.weight.requires_grad_(False)
    Stack(steps_of([layer])).forward(normal(3, 5)).backward(np.ones((3, 2), dtype=np.float32))
    assert (layer.weight.grad, layer.bias.grad.tolist()) == (None, [3, 3])


@pytest.mark.parametrize("rows", [1, 20])
def test_inputs_of_another_width_are_refused(rows):
    with pytest.raises(ValueError, match="not aligned"):
        Stack(steps_of([nn.Linear(5, 2)])).arrays(normal(rows, 6))
