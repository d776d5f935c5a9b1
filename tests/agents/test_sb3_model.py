"""An agent is a well-behaved SB3 model: whatever its constructor accepts works, and the rest is refused."""

import copy
import math

import gymnasium
import numpy as np
import pytest
import torch
from stable_baselines3.common.buffers import DictReplayBuffer
from stable_baselines3.common.callbacks import EvalCallback, StopTrainingOnRewardThreshold
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from threadpoolctl import threadpool_info, threadpool_limits
from torch import nn

from rarediag.agents import make_agent
from rarediag.agents.dqn import MaskedDQN
from rarediag.agents.policy.ppo_var import BarrierPPO
from rarediag.agents.qrdqn import VarianceQRDQN
from rarediag.envs import PathwayEnv
from rarediag.envs.batched import BatchedPathways
from rarediag.envs.tables import TableEnv
from rarediag.errors import UserError
from rarediag.model import load_scenario
from rarediag.model.sets import members

EVERY_SET = members(np.arange(31), 5).view(np.int8)
FAMILIES = ["qrdqn_var", "ppo", "trpo"]


def new(algo, n_envs=16, seed=0, **settings):
    quick = {"learning_starts": 64, "batch_size": 32} if "qn" in algo else {}
    return make_agent(algo, BatchedPathways("doctors5", n_envs), seed=seed, **quick | settings)


def scores(policy):
    return policy.scores(EVERY_SET)[EVERY_SET == 0]


@pytest.mark.parametrize("algo", FAMILIES)
def test_a_copy_of_a_policy_has_its_own_weights(algo):
    agent = new(algo).learn(200)
    frozen, before = copy.deepcopy(agent.policy), scores(agent.policy)
    agent.learn(200)
    np.testing.assert_array_equal(scores(frozen), before)
    assert (scores(agent.policy) != before).all()
    frozen.load_state_dict(agent.policy.state_dict())
    np.testing.assert_array_equal(scores(frozen), scores(agent.policy))


@pytest.mark.parametrize("algo", FAMILIES)
def test_learning_goes_on_after_load_from_vector(algo):
    other = new(algo, seed=1).policy
    by_vector = new(algo).learn(100)
    by_vector.policy.load_from_vector(other.parameters_to_vector())
    by_vector.learn(200)
    by_name = new(algo).learn(100)
    by_name.policy.load_state_dict(other.state_dict())
    by_name.learn(200)
    np.testing.assert_allclose(scores(by_vector.policy), scores(by_name.policy), atol=1e-5)


def test_kept_targets_go_with_the_weights_that_gave_them():
    agent, other = new("dqn", target_update_interval=160), new("dqn", seed=1)
    states = agent.traits.asked(EVERY_SET)
    changes = [
        lambda: agent.learn(160),
        lambda: agent.load_weights(other.weights()),
        lambda: agent.policy.load_from_vector(2 * other.policy.parameters_to_vector()),
    ]
    for change in changes:
        before = agent._next_values(states)
        change()
        best = agent.q_net_target.scores(states).max(axis=1)
        np.testing.assert_allclose(agent._next_values(states)[:, 0], best, atol=1e-6)
        assert (best != before[:, 0]).all()


@pytest.mark.parametrize("algo", FAMILIES)
def test_a_policy_saved_alone_keeps_its_masks_and_units(algo, tmp_path):
    policy = new(algo).policy
    policy.save(tmp_path / "policy")
    np.testing.assert_array_equal(type(policy).load(tmp_path / "policy").scores(EVERY_SET), policy.scores(EVERY_SET))


@pytest.mark.parametrize("algo", ["dqn", "reinforce", "ppo_var"])
def test_a_loaded_agent_logs_and_takes_fewer_environments(algo, tmp_path, capsys):
    (agent := new(algo, verbose=1).learn(300)).save(tmp_path / "agent")
    alone = type(agent).load(tmp_path / "agent")
    assert not EVERY_SET[range(31), alone.predict(EVERY_SET)[0]].any()
    capsys.readouterr()
    loaded = type(agent).load(tmp_path / "agent", BatchedPathways("doctors5", 3))
    assert loaded.learn(300, log_interval=1).updates > agent.updates
    assert "ep_rew_mean" in capsys.readouterr().out


class Noisy(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 7)
        self.layers = nn.Sequential(nn.Linear(5, 7), nn.BatchNorm1d(7), nn.Dropout(0.5))

    def forward(self, observations):
        return self.layers(observations)


@pytest.mark.parametrize("algo", ["qrdqn_var", "ppo", "ppo_var"])
def test_a_features_extractor_learns_and_is_in_training_mode_only_for_updates(algo):
    agent = new(algo, policy_kwargs={"features_extractor_class": Noisy})
    linear, norm, _ = next(each for each in agent.policy.modules() if isinstance(each, Noisy)).layers
    before = linear.weight.clone()
    agent.learn(300)
    assert (linear.weight != before).any()
    assert norm.num_batches_tracked == agent.updates * (1 if algo == "qrdqn_var" else 2)  # the actor's and critic's
    np.testing.assert_array_equal(scores(agent.policy), scores(agent.policy))


@pytest.mark.parametrize(
    "options", [{"optimizer_class": torch.optim.AdamW}, {"optimizer_kwargs": {"weight_decay": 0.1}}], ids=str
)
@pytest.mark.parametrize("algo", FAMILIES)
def test_torchs_optimisers_count_and_resume(algo, options):
    agent = new(algo, policy_kwargs=options).learn(600)
    assert agent.updates == int(agent.policy.optimizer.state_dict()["state"].popitem()[1]["step"])
    assert agent.policy.optimizer.param_groups[0]["weight_decay"] > 0
    state = copy.deepcopy(agent.snapshot())
    agent.learn(600, reset_num_timesteps=False)
    (resumed := new(algo, policy_kwargs=options)).restore(state)
    np.testing.assert_array_equal(scores(resumed.learn(600, reset_num_timesteps=False).policy), scores(agent.policy))


def test_the_learning_rate_falls_or_follows_a_schedule():
    falling = new("a2c", learning_rate=0.01, final_rate_share=0.2).learn(128)
    scheduled = new("a2c", learning_rate=lambda left: 0.003 + left).learn(128)
    assert [each.policy.optimizer.param_groups[0]["lr"] for each in (falling, scheduled)] == pytest.approx(
        [0.002, 0.003]
    )


def test_gamma_is_1_on_a_pathway_and_the_parents_elsewhere():
    assert VarianceQRDQN("MlpPolicy", "CartPole-v1", buffer_size=9).gamma == 0.99
    assert VarianceQRDQN("MlpPolicy", gymnasium.make("rarediag/Pathway-v0"), buffer_size=9).gamma == 1


def test_the_training_return_on_a_plain_environment():
    agent = make_agent("dqn", gymnasium.make("CartPole-v1", 6), seed=0)
    assert agent.training_return is None
    assert agent.learn(20).training_return == 6


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        (BarrierPPO, {"gamma": 0.9}),
        (BarrierPPO, {"target_kl": 0.1}),
        (BarrierPPO, {"clip_range_vf": 0.1}),
        (BarrierPPO, {"normalize_advantage": False}),
        (BarrierPPO, {"batch_size": 64}),
        (MaskedDQN, {"device": "cuda"}),
        (MaskedDQN, {"optimize_memory_usage": True}),
        (MaskedDQN, {"replay_buffer_class": DictReplayBuffer}),
        (VarianceQRDQN, {"risk": "var"}),
        (VarianceQRDQN, {"eta": 0.1}),
        (VarianceQRDQN, {"net_arch": [9000], "n_quantiles": 9000}),
        (BarrierPPO, {"net_arch": [16_384] * 7}),
    ],
)
def test_what_would_not_work_is_refused(kind, settings):
    with pytest.raises(UserError, match=f"{next(iter(settings))}|CPU"):
        kind("MlpPolicy", PathwayEnv("doctors5"), **settings)


def test_a_table_predicts_for_a_batch_and_calls_back():
    stop = StopTrainingOnRewardThreshold(50_000)
    callback = EvalCallback(Monitor(TableEnv("riverswim")), stop, eval_freq=1000, n_eval_episodes=2, verbose=0)
    with pytest.warns(UserWarning, match="not of the same type"):
        agent = make_agent("wql_gaussian", TableEnv("riverswim"), seed=0).learn(50_000, callback)
    assert agent.num_timesteps in range(1000, 50_000, 1000)
    assert agent.predict(np.arange(6))[0].tolist() == [1] * 6
    on_scenario = make_agent("qlearning", load_scenario("doctors5"), seed=0).learn(1000)
    assert on_scenario.predict(EVERY_SET)[0].tolist() == [on_scenario.predict(row)[0] for row in EVERY_SET]


class Points:
    """A monitor that notes how many updates each point has seen."""

    def __init__(self, agent, steps):
        self.agent, self.steps, self.updates = agent, steps, []

    @property
    def due(self):
        return ([*self.steps, math.inf])[len(self.updates)]

    def measure_before(self, step):
        while self.due < step:
            self.updates.append(self.agent.updates)

    def pause(self):
        pass


@pytest.mark.parametrize(
    ("algo", "settings", "updates", "steps"),
    [("a2c", {}, [0, 1, 1, 2], 192), ("dqn", {"learning_starts": 50, "train_freq": 2}, [0, 1, 2, 3], 224)],
)
def test_no_step_is_taken_past_the_budget_or_credited_early(algo, settings, updates, steps):
    agent = new(algo, **settings)
    agent.learn_until(250, points := Points(agent, [63, 64, 127, 128]))
    assert (points.updates, agent.num_timesteps) == (updates, steps)


def test_learning_keeps_matrix_products_on_one_thread_and_then_lets_go():
    def threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    seen = []
    with threadpool_limits(2, user_api="blas"):
        MaskedDQN("MlpPolicy", BatchedPathways("doctors5", 2)).learn(2, lambda *_: seen.append(threads()))
        assert (seen, max(threads())) == ([{1}], 2)
