import gymnasium
import numpy as np
import pytest
from stable_baselines3.common.vec_env import DummyVecEnv

from rarediag.agents import make_agent
from rarediag.agents.frontier import kernels, table
from rarediag.agents.frontier.record import Record
from rarediag.agents.frontier.sources import PatientSource
from rarediag.agents.referrals import AgentPolicy
from rarediag.envs.encoder import Encoder
from rarediag.errors import UserError
from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.evaluate import evaluate
from rarediag.evaluation.objective import Objective
from rarediag.model import Order, load_scenario
from rarediag.model.generate import random_scenario, with_random_signs, with_random_waits
from rarediag.planning.planner import Planner

LEARNERS = ["frontier_q", "frontier_dqn"]
SURE, GAMBLE = 0, 1


class TwoSteps(gymnasium.Env):
    """A forced ±4, and then a sure 0 or a fair gamble on −1 or 5."""

    observation_space, action_space = gymnasium.spaces.Discrete(2), gymnasium.spaces.Discrete(2)
    first, gamble = (-4, 4), (-1, 5)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.is_second = False
        return 0, {}

    def step(self, action):
        heads = self.np_random.random() < 0.5
        if self.is_second:
            return 1, self.gamble[heads] * action, True, False, {}
        self.is_second = True
        return 1, self.first[heads], False, False, {}


def second_choices(agent, objective):
    """After a loss of 4, and after a win of 4."""
    agent.objective = objective
    return agent.predict([1, 1], spent=[4, -4])[0].tolist()


@pytest.mark.parametrize("algo", LEARNERS)
def test_it_gambles_where_that_is_best_for_the_whole_episode(algo):
    """Mean − std is −4 never gambling, −3 always, and 1 − √13.5 = −2.67 only after a loss."""
    agent = make_agent(algo, TwoSteps, seed=0, gamma=1.0, episodes=64).learn(24_000)
    assert second_choices(agent, Objective(1)) == [GAMBLE, SURE]
    assert second_choices(agent, Objective(0)) == [GAMBLE, GAMBLE]
    assert second_choices(agent, Objective(cvar=0.2))[0] == SURE  # −4 at worst, not −5
    with pytest.raises(UserError, match="pass spent="):
        agent.predict(1)


def test_algorithm_10_does_not_gamble():
    settings = {"gamma": 1.0, "n_quantiles": 8, "net_arch": [16], "learning_rate": 0.02, "target_update_interval": 160}
    agent = make_agent("qrdqn_var", DummyVecEnv([TwoSteps] * 16), alpha=1, seed=0, **settings).learn(6000)
    assert agent.policy.returns(np.array([1]))[0, GAMBLE].mean() == pytest.approx(2, abs=0.5)  # it knows the odds
    assert agent.predict(1, deterministic=True)[0] == SURE


def scores(agent, scenario, objectives):
    for objective in objectives:
        agent.objective = objective
        yield objective.score(evaluate(scenario, AgentPolicy(agent, Encoder(scenario))).cost)


@pytest.mark.parametrize("algo", LEARNERS)
def test_one_run_holds_the_best_order_for_every_objective(algo):
    """The best scores were found by going through all 120 orders."""
    best = {Objective(0): 3.2672, Objective(1): 4.658034, Objective(2): 5.609476, Objective(cvar=0.25): 4.898133}
    scenario = load_scenario("doctors5")
    agent = make_agent(algo, scenario, seed=0).learn(600_000)
    assert list(scores(agent, scenario, best)) == pytest.approx(list(best.values()), rel=0.005)


@pytest.mark.parametrize("algo", LEARNERS)
def test_it_uses_signs_and_the_cost_so_far_as_the_best_tree_does(algo):
    scenario = with_random_waits(with_random_signs(random_scenario(3, 4, 3, "once"), 3), 3).changed(adherence=0.9)
    objectives = [Objective(0), Objective(2), Objective(cvar=0.25)]
    trees, orders = np.transpose([[plan.score for plan in Planner(scenario).solve(each)] for each in objectives])
    learned = np.array(list(scores(make_agent(algo, scenario, seed=0).learn(800_000), scenario, objectives)))
    assert learned == pytest.approx(trees, rel=0.015)
    assert (learned[:2] < orders[:2]).all()


class Forbidden(TwoSteps):
    """One of the actions is forbidden at each step."""

    def action_masks(self):
        self.mask = np.arange(2) == self.np_random.integers(2)
        return self.mask

    def step(self, action):
        assert self.mask[action]
        return super().step(action)


@pytest.mark.parametrize("algo", LEARNERS)
def test_no_masked_action_is_taken(algo):
    agent = make_agent(algo, Forbidden(), seed=0).learn(200)
    assert agent.num_timesteps == 200 and agent.updates
    masks = np.eye(2)[[1, 0, 0]]
    assert agent.predict([0, 1, 0], action_masks=masks, spent=0)[0].tolist() == [1, 0, 0]


def test_returns_by_hand():
    """Two episodes of two steps, interleaved. The second one's last step explores, which cuts its trace."""
    expected = np.array([[3.0, 1, 2], [4, 1, 4], [2, 6, 2], [5, 8, 7]])
    steps = kernels.Steps(
        np.array([0, 1, 0, 1]), np.zeros(4, dtype=int), np.array([1.0, 2, 4, 3]), np.arange(4) < 3, expected
    )
    kinds, overshoots = np.array([kernels.SQUARE, kernels.EXCESS] * 2), np.array([0, -1.5, 1, 0.5])
    weight = kernels.EXCESS_WEIGHT
    by_hand = [[1 + (2 + 4) / 2, (1 + 2 - 2) ** 2 + (6 + 4) / 2], [2 + 5, weight * 0.5 + 8], [4, 2**2], [3, weight * 3]]
    np.testing.assert_allclose(kernels.returns(steps, kinds, overshoots, 1.0, 0.5), by_hand)


def test_the_record_picks_as_the_samples_themselves_would():
    rng = np.random.default_rng(0)
    samples = [rng.gamma(shape, 1 / shape, 500 + 40 * i) + 0.05 * i**1.5 for i, shape in enumerate([0.5, 1, 3, 9, 60])]
    record = Record(len(samples) + 1)  # the last is never tried
    for aim, totals in enumerate(samples):
        record.add(np.full(len(totals), aim), totals - 1, 1.0)
    objectives = [Objective(alpha) for alpha in (0, 0.3, 0.6, 3)] + [
        Objective(cvar=share) for share in (0.05, 0.7, 0.9)
    ]
    picks = [np.argmin([each.score(Distribution.of(totals)) for totals in samples]) for each in objectives]
    assert [record.best(each) for each in objectives] == picks
    assert len(set(picks)) > 2


def test_patients_of_one_luck_fare_alike_and_the_odds_stay_true():
    scenario = with_random_waits(random_scenario(1, 4, 3), 1)
    source, rng, lucks = PatientSource(scenario), np.random.default_rng(0), np.arange(20_000).repeat(2)
    going, totals, view = np.arange(len(lucks)), np.zeros(len(lucks)), source.begin(lucks, rng)
    while len(going):
        costs, rows, view = source.step(view.masks.argmax(axis=1), rng)
        totals[going] += costs
        going = going[rows]
    exact = evaluate(scenario, Order(range(4))).cost
    np.testing.assert_array_equal(totals[::2], totals[1::2])
    assert (totals.mean(), totals.std()) == pytest.approx((exact.mean, exact.std), rel=0.02)


def test_a_full_table_goes_on_without_growing(monkeypatch):
    monkeypatch.setattr(table, "MAX_CELLS", 200)
    scenario = load_scenario("doctors5")
    agent = make_agent("frontier_q", scenario, seed=0).learn(200_000)
    assert agent.weights()["rows"].shape == (40, 5, 3)
    assert next(scores(agent, scenario, [Objective()])) == pytest.approx(3.2672, rel=0.02)
