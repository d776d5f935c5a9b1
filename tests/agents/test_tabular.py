import math

import numpy as np
import pytest

from rarediag.agents import make_agent
from rarediag.agents.tabular import kernels
from rarediag.envs.export import exported
from rarediag.envs.tables import TableEnv
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.model.mdp import TERMINAL, sample_scores
from tests import truth

RIVERSWIM, SIXARMS = BENCHMARKS["riverswim"](), BENCHMARKS["sixarms"]()
GAUSSIAN = [4, 1], [[1, 2], [2, 0.5], [0, 3]]
PARTICLES = [0, 1, 2, 3], [[0, 2, 4, 10], [3, 4, 5, 6]]


def observe(agent, state, action, reward, after, ends=False):
    kernels.observe(agent.rule, agent.memory, state, action, float(reward), after, ends, agent._rng)


@pytest.mark.parametrize(
    ("algo", "cells", "estimator", "expected"),
    [
        ("wql_gaussian", GAUSSIAN, "mean", [3.4, 0.725]),
        ("wql_gaussian", GAUSSIAN, "optimistic", [2.5, 1.85]),
        ("wql_gaussian", GAUSSIAN, "posterior", [3.082703, 1.151307]),
        ("wql_particle", PARTICLES, "mean", [1.85, 2.8, 3.75, 4.7]),
        ("wql_particle", PARTICLES, "optimistic", [0.5, 1.9, 3.3, 6.5]),
        ("wql_particle", PARTICLES, "posterior", [1.3859375, 2.490625, 3.5953125, 5.31875]),
    ],
)
def test_one_update_worked_by_hand(algo, cells, estimator, expected):
    own, following = cells
    options = {"n_particles": 4} if algo == "wql_particle" else {}
    agent = make_agent(algo, SIXARMS, gamma=0.9, rate_exponent=1, estimator=estimator, **options)
    agent.memory.cells[0, 0], agent.memory.cells[1, : len(following)], agent.memory.visits[0, 0] = own, following, 1
    kernels.summarise_all(agent.rule, agent.memory, np.tile(np.arange(6) < len(following), (7, 1)))
    observe(agent, 0, 0, 1, 1)
    assert agent.memory.cells[0, 0] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("values", [4, 20])  # mostly ties, and few
def test_the_chance_of_being_best_splits_ties_fairly(seed, values):
    cells, weights = np.sort(np.random.default_rng(seed).integers(0, values, (4, 3))).astype(float), np.zeros(4)
    kernels.particle_weights(cells, np.array([0, -np.inf, 0, 0]), weights)
    draws = np.stack(np.meshgrid(*cells[[0, 2, 3]])).reshape(3, -1)
    wins = draws == draws.max(axis=0)
    assert weights == pytest.approx(np.insert((wins / wins.sum(axis=0)).mean(axis=1), 1, 0))


@pytest.mark.parametrize(("algo", "upper"), [("wql_gaussian", 0.5 + 1.2815515655 / 12**0.5), ("wql_particle", 17 / 19)])
def test_optimism_is_q_learning_from_the_priors_upper_bound(algo, upper):
    ours = make_agent(algo, RIVERSWIM, seed=3).learn(20_000)
    plain = make_agent("qlearning", RIVERSWIM, seed=3, optimistic=True, q_max=70_000 * upper).learn(20_000)
    np.testing.assert_allclose(ours.memory.summaries[kernels.OPTIMISTIC], plain.memory.cells[..., 0], rtol=1e-8)


@pytest.mark.parametrize("algo", ["wql_gaussian", "wql_particle"])
@pytest.mark.parametrize(("estimator", "spread"), [("mean", 500), ("optimistic", 1e-9), ("posterior", 1e-9)])
def test_the_mean_estimator_or_no_doubt_gives_plain_q_learning(algo, estimator, spread):
    agent = make_agent(algo, SIXARMS, estimator=estimator, q_min=7 - spread, q_max=7 + spread)
    rng, q, visits = np.random.default_rng(0), np.full((7, 6), 7.0), np.zeros((7, 6))
    for _ in range(400):
        state, action, after, reward = (
            int(rng.integers(7)),
            int(rng.integers(6)),
            int(rng.integers(-1, 7)),
            rng.normal(),
        )
        observe(agent, state, action, reward, after)
        visits[state, action] += 1
        target = reward + (0 if after == TERMINAL else 0.99 * q[after].max())
        q[state, action] += visits[state, action] ** -0.2 * (target - q[state, action])
    np.testing.assert_allclose(agent.scores(np.arange(7)), q, atol=1e-6)


def test_the_pac_schedule_by_hand():
    agent = make_agent("wql_gaussian", RIVERSWIM, gamma=0.5, q_max=10, pac_steps=1000)
    floor = 0.5 * 10 / 1.2815515655 * math.sqrt(2.5 * math.log(12 * 1000 / 0.1))  # a = 2.5 and b = 1.5
    observe(agent, 0, 0, 1, 1)
    observe(agent, 0, 0, 3, TERMINAL)
    kept = 1 - 2.5 / 3.5
    assert agent.memory.cells[0, 0, :2] == pytest.approx(
        [kept * 6 + (1 - kept) * 3, kept * floor / 2 + floor / 3.5**0.5]
    )


def test_traces_by_hand_and_a_time_limit_is_not_terminal():
    agent = make_agent("sarsa", RIVERSWIM, gamma=0.5, trace_decay=0.8, epsilon=0)
    observe(agent, 0, 1, 0, 1)
    observe(agent, 1, 1, 0, 2)
    observe(agent, 2, 1, 10, 3, ends=True)
    assert agent.memory.cells[:3, 1, 0] == pytest.approx([1.6, 4, 10])
    observe(agent, 4, 0, 0, 2, ends=True)
    assert agent.memory.cells[[4, 2], [0, 1], 0] == pytest.approx([5, 10])


def test_planning_carries_a_reward_back_without_more_steps():
    agent = make_agent("qlearning", RIVERSWIM, gamma=0.5, planning_steps=500, seed=0)
    for state, reward, after in (0, 0, 1), (1, 0, 2), (2, 8, TERMINAL):
        observe(agent, state, 1, reward, after)
    assert agent.memory.cells[:3, 1, 0] == pytest.approx([2, 4, 8])


@pytest.mark.parametrize(
    ("mdp", "limits"), [(RIVERSWIM, (55_000, 44_000, 5_000)), (SIXARMS, (130_000, 105_000, 15_000))]
)
def test_exploration_over_ten_seeds(mdp, limits):
    def score(algo, **options):
        return np.mean(
            [make_agent(algo, mdp, seed=seed, **options).learn(100_000).training_return for seed in range(10)]
        )

    for algo in "wql_gaussian", "wql_particle":
        assert score(algo) > limits[0]
        assert score(algo, estimator="posterior", exploration="posterior") > limits[1]
    assert score("qlearning") < limits[2]


@pytest.mark.parametrize("seed", range(8))
def test_an_exported_scenario_has_the_same_dynamics(seed):
    scenario = truth.awkward_scenario(seed)
    mdp, order = exported(scenario), list(range(scenario.n))[::-1]
    following = np.eye(scenario.n)[order].cumsum(axis=1)[np.bitwise_count(np.arange(2**scenario.n)) % scenario.n]
    costs = -sample_scores(mdp, following, 40_000, np.random.default_rng(0))
    mean, variance = truth.moments(np.cumsum(scenario.costs[order]), truth.diagnosed_at(scenario, order).sum(axis=0))
    assert costs.mean() == pytest.approx(mean, abs=4 * (variance / 40_000) ** 0.5 + 1e-9 * mean)


def test_a_gymnasium_environment_serves_too():
    agent = make_agent("wql_gaussian", TableEnv("riverswim"), seed=0).learn(5000)
    assert [agent.predict(state)[0] for state in range(6)] == [1] * 6
