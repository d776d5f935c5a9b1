import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, TRPO
from stable_baselines3 import A2C, DQN, PPO

from rarediag.agents import make_agent
from rarediag.algorithms import describe_algorithm
from rarediag.envs import PathwayEnv
from rarediag.envs.batched import BatchedPathways
from rarediag.model import Disease, Rule, RuleScenario
from rarediag.model.sets import members

PARENTS = {"ppo": PPO, "a2c": A2C, "dqn": DQN, "qrdqn": QRDQN, "qrdqn_var": QRDQN, "trpo": TRPO}
PARENTS |= {"c51": DQN, "iqn": QRDQN, "pdqn": DQN, "ppo_var": PPO, "reinforce": A2C}
EVERY_SET = members(np.arange(31), 5).view(np.int8)


def gamble(unit, chance=0.6):
    """Opening with `quick` costs 1 or 4, a mean of 2.2 and a std of 1.47. Opening with `sure` costs 3."""
    disease = Disease("d", 1, (Rule(0b001, chance), Rule(0b100, 1.0)))
    return RuleScenario(["quick", "useless", "sure"], [unit, 5 * unit, 3 * unit], [disease], "once")


def opening(agent):
    return int(agent.predict(np.zeros(3, dtype=np.int8), deterministic=True)[0])


@pytest.mark.parametrize("algo", PARENTS)
@pytest.mark.parametrize(("chance", "best"), [(0.6, 0), (0.1, 2)])
def test_it_learns_the_best_mean_at_any_scale_of_costs(algo, chance, best):
    """One seed starts from the same weights in both, so no untrained agent passes both."""
    agent = make_agent(algo, BatchedPathways(gamble(5000, chance), 64), seed=0).learn(17_920)
    assert isinstance(agent, PARENTS[algo])
    assert opening(agent) == best


@pytest.mark.parametrize(
    ("algo", "rule"), [("qrdqn_var", {"alpha": 1}), ("c51", {"alpha": 1}), ("iqn", {"risk": "cvar"})]
)
def test_a_cautious_rule_buys_certainty_and_the_true_spread_is_learned(algo, rule):
    agent = make_agent(algo, BatchedPathways(gamble(10), 64), seed=0, **rule).learn(32_000)
    assert opening(agent) == 2
    quick = agent.policy.returns(np.zeros((1, 3), dtype=np.int8))[0, 0]
    assert (quick.mean(), quick.std()) == pytest.approx((-22, 14.7), rel=0.1)


@pytest.mark.parametrize("algo", PARENTS)
def test_no_specialist_is_repeated_on_a_plain_environment(algo):
    class Watched(PathwayEnv):
        def step(self, action):
            assert self.action_masks()[action]
            return super().step(action)

    small = {"learning_starts": 50, "batch_size": 8}
    settings = {key: value for key, value in small.items() if key in describe_algorithm(algo).settings}
    agent = make_agent(algo, Watched("doctors5"), seed=0, **settings).learn(200)
    agent.exploration_rate = 0.5
    for deterministic in True, False, False:
        assert not EVERY_SET[range(31), agent.predict(EVERY_SET, deterministic=deterministic)[0]].any()


@pytest.mark.parametrize("algo", PARENTS)
def test_sb3s_own_save_and_load(algo, tmp_path):
    agent = make_agent(algo, BatchedPathways("doctors5", 64), alpha=float(algo == "qrdqn_var"), seed=0).learn(2600)
    agent.save(tmp_path / "agent")
    loaded = type(agent).load(tmp_path / "agent", BatchedPathways("doctors5", 64))
    np.testing.assert_array_equal(loaded.policy.scores(EVERY_SET), agent.policy.scores(EVERY_SET))
    assert loaded.learn(2000).updates > agent.updates


@pytest.mark.parametrize("algo", ["dqn", "ppo"])
def test_the_seed_settles_the_weights_and_the_patients(algo):
    first, again, other = (
        make_agent(algo, BatchedPathways("doctors5", 64), seed=seed).learn(1100) for seed in (3, 3, 4)
    )
    np.testing.assert_array_equal(first.policy.scores(EVERY_SET), again.policy.scores(EVERY_SET))
    assert not np.array_equal(first.policy.scores(EVERY_SET), other.policy.scores(EVERY_SET))
    assert first.training_return == again.training_return != other.training_return


def test_training_acts_at_random_in_warm_up_and_then_by_epsilon_and_the_penalised_rule():
    """Opening with 0 has the best mean, and with 2 the best mean − std."""
    agent = make_agent("qrdqn_var", BatchedPathways(gamble(1), 6000), alpha=1, n_quantiles=2, seed=0)
    with torch.no_grad():
        agent.quantile_net.weight.zero_()
        agent.quantile_net.bias[:, 0] = torch.tensor([[-4.0, 0], [-9, -9], [-3, -3]])
    agent._setup_learn(1)
    agent.exploration_rate = 0.3
    for learning_starts, shares in (1, [1 / 3] * 3), (0, [0.1, 0.1, 0.8]):
        assert np.bincount(agent._sample_action(learning_starts)[0]) / 6000 == pytest.approx(shares, abs=0.02)


def test_reinforce_learns_from_discounted_returns():
    """Everyone sees three specialists, each of whom costs one unit."""
    scenario = RuleScenario(["a", "b", "c"], [7, 7, 7], [Disease("d", 1, (Rule(0b111, 1.0),))], "once")
    agent, batches = make_agent("reinforce", BatchedPathways(scenario, 1), gamma=0.5, n_steps=4), []
    agent.update = batches.append
    agent.learn(8)
    assert [batch.returns.tolist() for batch in batches] == [[-1.75, -1.5, -1]] * 2


@pytest.mark.parametrize(("bound", "best"), [(100, 2), (2000, 0)])
def test_the_barrier_steers_the_sampling_policy_itself(bound, best):
    """The gamble's variance is 216. No earlier weights are kept, to stand in for the last ones."""
    agent = make_agent("ppo_var", BatchedPathways(gamble(10), 64), max_variance=bound, seed=0)
    agent._keep_if_best = lambda bound: None
    assert agent.learn(25_600).policy.probabilities(np.zeros((1, 3), dtype=np.int8)).argmax() == best
