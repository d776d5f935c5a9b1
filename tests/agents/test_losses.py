"""Each stated loss against independent truth, and each closed-form gradient against autograd's of the stated loss."""

import numpy as np
import pytest
import torch
from sb3_contrib.common.utils import quantile_huber_loss
from stable_baselines3.common.logger import KVWriter, Logger

from rarediag.agents import make_agent
from rarediag.agents.dqn import MaskedDQN
from rarediag.agents.policy.ppo import MaskedPPO
from rarediag.agents.value.losses import mean_loss, quantile_gradient, quantile_loss
from rarediag.agents.value.network import even_levels
from rarediag.algorithms import algorithm_names, describe_algorithm
from rarediag.envs.batched import BatchedPathways

NETWORKS = [
    each.name
    for each in map(describe_algorithm, algorithm_names())
    if not (each.is_tabular or each.is_continuous or each.learns_frontier)
]


def batch(seed, quantiles, targets):
    rng = np.random.default_rng(seed)
    predicted, targets = rng.normal(0.5, 2, (5, quantiles)), np.sort(rng.exponential(2, (5, targets)) - 2)
    return predicted.astype(np.float32), targets.astype(np.float32)


def test_the_losses_by_hand():
    predicted, targets = torch.tensor([[0.0], [1]]), torch.tensor([[3.0], [0.5]])
    assert mean_loss(predicted, targets, huber=False) == (9 + 0.25) / 2
    assert mean_loss(predicted, targets, huber=True) == (2.5 + 0.125) / 2
    # At the level ¼, 0 is too low by 1 and 5. At ¾, 2 is too high by 1 and too low by 3.
    assert quantile_loss(torch.tensor([[0.0, 2]]), torch.tensor([[1.0, 5]]), 0, even_levels(2)) == 0.75 + 1.25


def test_the_huber_quantile_loss_is_sb3_contribs():
    predicted, targets = map(torch.tensor, batch(0, 7, 11))
    torch.testing.assert_close(
        quantile_loss(predicted, targets, 1, even_levels(7)), quantile_huber_loss(predicted, targets)
    )


@pytest.mark.parametrize("kappa", [0, 0.3, 1])
@pytest.mark.parametrize("shape", [(1, 1), (7, 11), (32, 3), (200, 200)])
def test_the_quantile_gradient(kappa, shape):
    (predicted, targets), levels = batch(0, *shape), even_levels(shape[0])
    leaf = torch.tensor(predicted, requires_grad=True)
    quantile_loss(leaf, torch.tensor(targets), kappa, levels).backward()
    np.testing.assert_allclose(quantile_gradient(predicted, targets, kappa, levels), leaf.grad, atol=1e-6)


def test_a_small_kappa_tends_to_the_plain_loss():
    predicted, targets = batch(1, 7, 11)
    np.testing.assert_allclose(
        quantile_gradient(predicted, targets, 1e-3, even_levels(7)),
        quantile_gradient(predicted, targets, 0, even_levels(7)),
        atol=1e-3,
    )


@pytest.mark.parametrize(
    ("algo", "settings"),
    [
        *((algo, {}) for algo in NETWORKS if algo != "trpo"),
        ("dqn", {"huber": True}),
        ("pdqn", {"huber": True}),
        ("qrdqn", {"kappa": 0.5}),
        ("ppo_var", {"max_variance": 9, "vf_coef": 0.3}),
    ],
)
def test_every_closed_form_is_the_gradient_of_the_stated_loss(algo, settings):
    agent, errors = make_agent(algo, BatchedPathways("doctors5", 64), seed=0, **settings), []

    def compared(*arguments):
        closed, stated = type(agent).loss_gradient(agent, *arguments), agent.autograd_gradient(*arguments)
        pairs = zip(closed, stated, strict=True) if isinstance(closed, list) else [(closed, stated)]
        errors.extend(np.abs(found.ravel() - true.ravel()).max() / np.abs(true).max() for found, true in pairs)
        return closed

    agent.loss_gradient = compared
    agent.learn(1200)
    assert type(agent).loss_gradient is not type(agent).autograd_gradient
    assert max(errors) < 1e-4


class Written(KVWriter):
    def __init__(self):
        self.losses = []

    def write(self, key_values, key_excluded, step=0):
        self.losses += [key_values["train/loss"]] if "train/loss" in key_values else []


@pytest.mark.parametrize("algo", NETWORKS)
def test_the_loss_is_logged(algo):
    agent = make_agent(algo, BatchedPathways("doctors5", 16), seed=0, **{"ppo": {"batch_size": 256}}.get(algo, {}))
    agent.set_logger(Logger(None, [written := Written()]))
    agent.learn(1400, log_interval=1)
    assert len(set(written.losses)) > 1
    assert np.isfinite(written.losses).all()


class LogCosh(MaskedDQN):
    def loss(self, predicted, targets):
        return (predicted - targets).cosh().log().mean()


class LogCoshGradient(MaskedDQN):
    def loss_gradient(self, predicted, targets):
        return np.tanh(predicted - targets) / len(predicted)


def test_a_subclass_states_a_loss_or_only_its_gradient():
    stated, derived, plain = (
        kind("MlpPolicy", BatchedPathways("doctors5", 8), learning_rate=0.01, seed=0).learn(400)
        for kind in (LogCosh, LogCoshGradient, MaskedDQN)
    )
    np.testing.assert_allclose(stated.policy.parameters_to_vector(), derived.policy.parameters_to_vector(), atol=1e-4)
    assert np.abs(stated.policy.parameters_to_vector() - plain.policy.parameters_to_vector()).max() > 1e-2
    assert stated.logger.name_to_value["train/loss"] > 0
    assert "train/loss" not in derived.logger.name_to_value  # the parent's loss is not this agent's


def test_an_on_policy_subclass_states_a_loss():
    class FixedCritic(MaskedPPO):
        def loss(self, logits, values, batch):
            return (values - 3).square().mean()

    agent = FixedCritic("MlpPolicy", BatchedPathways("doctors5", 8), n_steps=8, learning_rate=0.01, seed=0)
    start = np.zeros((1, 5), dtype=np.int8)
    scores = agent.policy.scores(start)
    agent.learn(640)
    assert agent.policy.values(start)[0, 0] == pytest.approx(3, abs=0.2)
    np.testing.assert_array_equal(agent.policy.scores(start), scores)


def test_a_loss_that_no_one_reads_is_not_computed():
    agent, calls = make_agent("dqn", BatchedPathways("doctors5", 64), seed=0), []
    agent.loss = lambda predicted, targets: calls.append(1) or MaskedDQN.loss(agent, predicted, targets)
    assert agent.learn(2560).updates > 20
    assert len(calls) == 1  # as `learn` ends
