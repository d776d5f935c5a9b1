"""Action rules, and what C51, IQN, Particle DQN and the barrier PPO add to the shared code."""

from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from rarediag.agents import make_agent
from rarediag.agents.policy.episodes import Episodes, whole_episodes
from rarediag.agents.policy.ppo_var import advantages
from rarediag.agents.value.action_rules import DISTORTIONS, ActionRule
from rarediag.agents.value.losses import projected
from rarediag.envs.batched import BatchedPathways
from rarediag.model.sets import members

EVERY_SET = members(np.arange(31), 5).view(np.int8)


@pytest.mark.parametrize(
    ("risk", "eta", "levels", "mean"),
    [
        ("cvar", 0.25, (0.025, 0.125, 0.225), 0.125),
        ("wang", -0.75, (0.02110, 0.22663, 0.70248), 0.29794),
        ("cpw", 0.71, (0.16561, 0.46059, 0.78814), 0.46931),
        ("pow", -2, (0.03451, 0.20630, 0.53584), 0.25),
        ("norm", 2, (0.05**0.5, 0.5, 1 - 0.05**0.5), 0.5),
    ],
)
def test_distortions(risk, eta, levels, mean):
    assert DISTORTIONS[risk](np.array([0.1, 0.5, 0.9]), eta) == pytest.approx(levels, abs=1e-5)
    uniform = np.random.default_rng(0).permutation(np.arange(1000) + 0.5) / 1000
    assert ActionRule(0, risk, eta).of_quantiles(uniform) == pytest.approx(mean, abs=1e-4)


@pytest.mark.parametrize(
    ("rule", "score"), [(ActionRule(), -3), (ActionRule(0.5), -3 - 0.5 * 12**0.5), (ActionRule(0, "cvar", 0.4), -6)]
)
def test_a_rule_by_hand_on_quantiles_and_on_atoms(rule, score):
    assert rule.of_quantiles(np.array([-1.0, -9, -1, -1])) == pytest.approx(score)
    assert rule.of_atoms(np.array([-9.0, -5, -1]), np.array([0.25, 0, 0.75])) == pytest.approx(score)


def test_the_counterexample_to_the_thesiss_theorem_1():
    """One state that loops, a reward of 0 or 2, γ = ¾. U and V have the same score, and their updates do not."""
    score, u, v = ActionRule(alpha=1).of_quantiles, np.zeros(1), np.array([0.0, 2])
    updated = [np.add.outer([0, 2], 0.75 * returns).ravel() for returns in (u, v)]
    assert [score(u), score(v), *map(score, updated)] == pytest.approx([0, 0, 0, 0.5])


def test_the_projection_is_the_triangular_sum():
    rng, atoms = np.random.default_rng(0), np.linspace(-6, 0, 7, dtype=np.float32)
    chances = rng.dirichlet(np.ones(7), 5).astype(np.float32)
    rewards, discounts = np.float32([[-1, -0.3, -9, 2, -2.5], [1, 0.9, 1, 0.5, 0]])
    moved = (rewards[:, None] + discounts[:, None] * atoms).clip(-6, 0)
    expected = (chances[..., None] * (1 - np.abs(moved[..., None] - atoms)).clip(0)).sum(axis=1)
    np.testing.assert_allclose(projected(chances, atoms, rewards, discounts), expected, atol=1e-6)


def test_iqns_head_is_the_papers_product():
    network = make_agent("iqn", BatchedPathways("doctors5", 2), n_quantiles=3, seed=0).policy.networks[0]
    forward, cells = network.chosen(EVERY_SET[[6]], np.array([4]))
    state = network.trunk(torch.tensor(EVERY_SET[6]).float())
    for level, value in zip(
        network.levels.tolist(), torch.tensor(forward.outputs).flatten(0, 1)[cells[0]], strict=True
    ):
        embedded = network.embedding(torch.cos(torch.pi * torch.arange(64) * level)).relu()
        torch.testing.assert_close(value, (state * embedded) @ network.weight[4, :, 0] + network.bias[4, 0, 0])


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [("mean", [3, 4, 5, 6]), ("optimistic", [0, 2, 4, 10]), ("posterior", [1.96875, 3.3125, 4.65625, 7.375])],
)
def test_particle_dqns_target_and_that_it_shows_no_spread(estimator, expected):
    agent = make_agent("pdqn", BatchedPathways("doctors5", 2), n_particles=4, estimator=estimator)
    with torch.no_grad():
        agent.q_net_target.weight.zero_()
        agent.q_net_target.bias[:, 0] = torch.tensor([[10.0, 0, 4, 2], [99] * 4, [6, 5, 4, 3], [99] * 4, [99] * 4])
    assert agent._next_values(agent.traits.asked(EVERY_SET[[0b11010]]))[0] == pytest.approx(expected)
    assert agent.policy.returns(EVERY_SET).shape == (31, 5, 1)


def test_episodes_are_whole_across_rollouts():
    def rollout(rewards, starts):
        zeros = np.zeros((3, 2, 1))
        return SimpleNamespace(
            n_envs=2,
            observations=zeros,
            masks=zeros,
            actions=zeros,
            log_probs=zeros[..., 0],
            rewards=np.array(rewards).T,
            episode_starts=np.array(starts).T,
        )

    done, waiting = whole_episodes(
        {}, rollout([[1, 2, 3], [11, 12, 13]], [[1, 0, 1], [1, 0, 0]]), np.array([0, 0]), None
    )
    assert done.rewards.tolist() == [1, 2]
    done, waiting = whole_episodes(
        waiting, rollout([[4, 5, 6], [14, 15, 16]], [[0, 0, 0], [0, 1, 0]]), np.array([1, 0]), None
    )
    assert (done.rewards.tolist(), done.ends.tolist()) == ([3, 4, 5, 6, 11, 12, 13, 14], [0, 0, 0, 1] * 2)
    assert waiting["rewards"].tolist() == [15, 16]


@pytest.mark.parametrize("decay", [0.0, 0.6, 1.0])
def test_the_variances_gradient_is_exact_with_an_exact_critic(decay):
    """Three steps, at each of which `safe` pays 1 and `risky` 0 or 4. With p the chance of risky, a step's mean is
    1 + p and its variance 5p − p². At p = ½ the slopes by the logit are ¼ and 1."""
    paths = np.array(list(product([1.0, 1.0, 0.0, 4.0], repeat=3)))
    ends, left = np.tile([False, False, True], 64), np.tile([3, 2, 1], 64)
    both = advantages(Episodes(*[None] * 5, paths.ravel(), ends), 1.5 * left, 2.25 * left, decay)
    slopes = [(each.reshape(64, 3) * np.where(paths == 1, -0.5, 0.5)).mean(axis=0) for each in both]
    np.testing.assert_allclose(slopes, [[0.25] * 3, [1] * 3])
