import numpy as np
import pytest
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
