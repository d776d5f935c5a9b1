import numpy as np
import pytest
import torch
from sb3_contrib.common.utils import quantile_huber_loss

from rarediag.agents.losses import huber_gradient, quantile_gradient, squared_error_gradient
from rarediag.agents.value_network import even_levels


def batch(seed, quantiles, targets):
    rng = np.random.default_rng(seed)
    predicted, targets = rng.normal(0.5, 2, (5, quantiles)), np.sort(rng.exponential(2, (5, targets)) - 2)
    return predicted.astype(np.float32), targets.astype(np.float32)


def autograd(loss, predicted, targets):
    leaf = torch.tensor(predicted, requires_grad=True)
    loss(leaf, torch.tensor(targets)).backward()
    return leaf.grad.numpy()


def plain_double_sum(predicted, targets):
    levels = (torch.arange(predicted.shape[1])[:, None] + 0.5) / predicted.shape[1]
    errors = targets[:, None, :] - predicted[:, :, None]
    return (errors * (levels - (errors < 0).float())).sum(dim=1).mean()


@pytest.mark.parametrize(("kappa", "loss"), [(1, quantile_huber_loss), (0, plain_double_sum)])
@pytest.mark.parametrize("shape", [(1, 1), (7, 11), (32, 3), (200, 200)])
def test_the_quantile_gradient(kappa, loss, shape):
    predicted, targets = batch(0, *shape)
    np.testing.assert_allclose(
        quantile_gradient(predicted, targets, kappa, even_levels(shape[0])),
        autograd(loss, predicted, targets),
        atol=1e-6,
    )


def test_a_small_kappa_tends_to_the_plain_loss():
    predicted, targets = batch(1, 7, 11)
    np.testing.assert_allclose(
        quantile_gradient(predicted, targets, 1e-3, even_levels(7)),
        quantile_gradient(predicted, targets, 0, even_levels(7)),
        atol=1e-3,
    )


@pytest.mark.parametrize(
    ("gradient", "loss"),
    [(squared_error_gradient, torch.nn.functional.mse_loss), (huber_gradient, torch.nn.functional.smooth_l1_loss)],
)
def test_the_gradients_for_a_mean(gradient, loss):
    predicted, targets = batch(2, 1, 1)
    np.testing.assert_allclose(gradient(predicted, targets), autograd(loss, predicted, targets), atol=1e-6)
