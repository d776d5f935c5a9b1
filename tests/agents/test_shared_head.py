"""QR-DQN with one distribution for the state, which each action shifts."""

import copy

import numpy as np
import pytest
import torch

from rarediag.agents import make_agent
from rarediag.agents.referrals import AgentPolicy
from rarediag.envs.batched import BatchedPathways
from rarediag.errors import UserError
from rarediag.model import Disease, Rule, RuleScenario
from rarediag.model.generate import random_scenario

WIDE = random_scenario(1, 33, 6)


def new(scenario=WIDE, algo="qrdqn_var", **settings):
    quick = {"learning_starts": 40, "batch_size": 24, "n_quantiles": 7, "net_arch": [9]}
    return make_agent(algo, BatchedPathways(scenario, 20), seed=0, **quick | settings)


def test_it_is_the_default_only_for_the_mean_among_many_specialists():
    assert new().policy.shared_head
    others = new(alpha=0.5), new(cvar=0.1), new(random_scenario(1, 32, 6)), new(algo="iqn"), new(shared_head=False)
    assert not any(agent.policy.shared_head for agent in others)
    with pytest.raises(UserError, match="cannot weigh risk"):
        new(alpha=0.5, shared_head=True)


@pytest.mark.parametrize(("shared_head", "alpha"), [(True, 0), (False, 0), (False, 2)])
def test_acting_targets_and_training_see_the_modules_own_outputs(shared_head, alpha):
    agent = new(shared_head=shared_head, alpha=alpha, learning_rate=0.1).learn(400)
    network, batch = agent.quantile_net, agent.replay_buffer.draw(24, 1.0)
    expected = network(torch.tensor(batch.observations)).detach().numpy()
    states, rows = agent.traits.asked(batch.observations), np.arange(24)
    best = np.where(states.masks, expected.mean(axis=1) - alpha * expected.std(axis=1), -np.inf).argmax(axis=1)
    actions, outputs = network.best(states)
    forward, cells = network.chosen(batch.observations, batch.actions)
    assert actions.tolist() == best.tolist()
    np.testing.assert_allclose(outputs, expected[rows, :, best], atol=1e-4)
    np.testing.assert_allclose(network.outputs(batch.observations).transpose(1, 2, 0), expected, atol=1e-4)
    np.testing.assert_allclose(forward.outputs.reshape(-1, 7)[cells], expected[rows, :, batch.actions], atol=1e-4)


def test_it_learns_each_specialists_cost():
    """Anyone diagnoses the one disease, so a pathway costs what its first visit does."""
    scenario = RuleScenario(["a", "b", "c"], [5, 4, 7], [Disease("d", 1, tuple(Rule(1 << i, 1.0) for i in range(3)))])
    agent = new(scenario, shared_head=True, learning_rate=0.03).learn(12_000)
    learned = AgentPolicy(agent.policy, agent.env.encoder).learned_costs(scenario.blank())
    np.testing.assert_allclose(learned[0].mean(axis=1), [5, 4, 7], atol=0.1)


@pytest.mark.parametrize("shared_head", [True, False])
def test_a_checkpoint_goes_on_with_the_heads_that_it_began_with(shared_head):
    agent = new(shared_head=shared_head).learn(200)
    state = copy.deepcopy(agent.snapshot())
    agent.learn(200, reset_num_timesteps=False)
    (resumed := new()).restore(state)
    np.testing.assert_equal(resumed.learn(200, reset_num_timesteps=False).weights(), agent.weights())


def test_it_is_saved_and_loaded(tmp_path):
    agent, start = new().learn(200), np.zeros((1, 33), dtype=np.int8)
    agent.save(tmp_path / "agent")
    agent.policy.save(tmp_path / "policy")
    for policy in type(agent).load(tmp_path / "agent").policy, type(agent.policy).load(tmp_path / "policy"):
        np.testing.assert_array_equal(policy.returns(start), agent.policy.returns(start))
