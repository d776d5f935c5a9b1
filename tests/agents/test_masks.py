"""Masks on any environment and through any wrapper, and what a time limit's last step is worth."""

import copy

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium import spaces
from gymnasium.wrappers import TimeAwareObservation, TimeLimit, TransformObservation
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecMonitor, VecNormalize

from rarediag.agents import make_agent
from rarediag.agents.repeats import CACHE_SLOTS, StateCache
from rarediag.algorithms import algorithm_names, describe_algorithm
from rarediag.envs import PathwayEnv
from rarediag.envs.batched import BatchedPathways
from rarediag.envs.masks import VectorMasks
from rarediag.envs.tables import TableEnv
from rarediag.errors import UserError
from rarediag.model import Disease, Rule, RuleScenario

# The frontier learners take no vector of environments, and have a test of their own.
ALL = [
    each.name for each in map(describe_algorithm, algorithm_names()) if not (each.is_continuous or each.learns_frontier)
]
TABULAR = [name for name in ALL if describe_algorithm(name).is_tabular]
VALUE = [name for name in ALL if "buffer_size" in describe_algorithm(name).settings]
ON_POLICY = [name for name in ALL if name not in TABULAR + VALUE]
COSTLY = RuleScenario(["a", "b", "c"], [10, 50, 30], [Disease("d", 1, (Rule(0b001, 0.3), Rule(0b110, 0.8)))], "once")


def small(algo, env, **settings):
    """An agent that starts to learn at once."""
    own = describe_algorithm(algo).settings
    quick = {"learning_starts": 20, "batch_size": 16, "net_arch": [8], "n_steps": 1 if algo in VALUE else 16}
    return make_agent(algo, env, seed=0, **{key: value for key, value in (quick | settings).items() if key in own})


class Forbidden(gymnasium.Env):
    """Two states in turn. A forbidden action, drawn anew at each step, would pay best. The mask is in `info`."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe()

    def step(self, action):
        assert self.mask[action]
        self.steps += 1
        observation, info = self.observe()
        return observation, 1.0, self.steps == 3 and action == 0, self.steps == 5, info

    def observe(self):
        self.mask = np.arange(3) != self.np_random.integers(3)
        return self.steps % 2, {"action_mask": self.mask.astype(np.int8)}


class ByMethod(Forbidden):
    def observe(self):
        return super().observe()[0], {}

    def action_masks(self):
        return self.mask


@pytest.mark.parametrize("kind", [Forbidden, ByMethod])
@pytest.mark.parametrize("algo", ALL)
def test_no_masked_action_is_taken(algo, kind):
    env = kind() if algo in TABULAR else DummyVecEnv([kind] * 3)
    agent = small(algo, env, q_min=0, q_max=5, planning_steps=2, exploration_fraction=0.3).learn(300)
    assert agent.updates
    observations, masks = np.array([0, 1, 0, 1]), np.eye(3, dtype=bool)[[2, 0, 1, 1]]
    for deterministic in True, False:
        assert agent.predict(observations, deterministic=deterministic, action_masks=masks)[0].tolist() == [2, 0, 1, 1]
        assert agent.predict(1, deterministic=deterministic, action_masks=masks[0])[0] == 2


@pytest.mark.parametrize("algo", ON_POLICY)
def test_an_update_knows_the_masks(algo):
    """With one legal action there is no choice to improve, and so the actor stays as it is."""

    class NoChoice(Forbidden):
        def observe(self):
            self.mask = np.arange(3) == self.np_random.integers(3)
            return self.steps % 2, {"action_mask": self.mask}

    agent, everything = small(algo, DummyVecEnv([NoChoice] * 3)), np.ones((2, 3), dtype=bool)
    before = agent.policy.scores(np.arange(2), everything)
    assert agent.learn(96).updates
    np.testing.assert_allclose(agent.policy.scores(np.arange(2), everything), before, atol=1e-5)  # a step is 1e-3


class OneStep(gymnasium.Env):
    """Its one step pays 2 and meets a time limit, or the end. Only action 0 is legal, and after it only action 1."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(3)

    def __init__(self, terminates):
        self.terminates = terminates

    def reset(self, *, seed=None, options=None):
        self.state = 0
        return 0, {}

    def step(self, action):
        self.state = 1
        return 1, 2.0, self.terminates, True, {}

    def action_masks(self):
        return np.arange(3) == self.state


@pytest.mark.parametrize(("terminates", "target"), [(False, 2 + 0.5 * 4), (True, 2)])
@pytest.mark.parametrize("algo", VALUE)
def test_a_time_limits_target_is_the_best_legal_value_there(algo, terminates, target):
    """The target network values the three actions at 9, 4 and 7."""
    agent = small(algo, OneStep(terminates), gamma=0.5, q_min=0, q_max=10, n_atoms=11).learn(8)
    network, values, seen = agent.policy.networks[1], torch.tensor([9, 4, 7]), []
    with torch.no_grad():
        network.weight.zero_()
        network.bias[:, 0] = 50 * torch.eye(11)[values] if algo == "c51" else values[:, None]
    agent.loss_gradient = lambda predicted, targets: seen.append(targets) or 0 * predicted
    agent.train(1, 5)
    np.testing.assert_allclose(seen[0] @ np.arange(11) if algo == "c51" else seen[0], target, atol=1e-5)


@pytest.mark.parametrize(("terminates", "target"), [(False, 2 + 0.5 * 4), (True, 2)])
@pytest.mark.parametrize("algo", TABULAR)
def test_a_tables_target_at_a_time_limit(algo, terminates, target):
    agent = small(algo, OneStep(terminates), gamma=0.5, q_min=0, q_max=10)
    cells = agent.weights()["cells"].copy()
    cells[1] = np.array([9, 4, 7])[:, None] * agent.rule.shift
    agent.load_weights({"cells": cells})
    assert agent.learn(1).scores(np.array([0]))[0].tolist() == [pytest.approx(target), -np.inf, -np.inf]


@pytest.mark.parametrize("algo", ON_POLICY)
def test_a_time_limits_step_stores_its_reward_and_the_critics_value_in_one_unit(algo):
    """Costs average 30, and the critic says 5 of those units. Seeing `b` costs 50, and diagnoses no one."""

    class OnlyB(gymnasium.Wrapper):
        def action_masks(self):
            return np.arange(3) == 1

    agent = small(algo, OnlyB(TimeLimit(PathwayEnv(COSTLY), 1)), gamma=0.9)
    with torch.no_grad():
        agent.policy.value_net.weight.zero_()
        agent.policy.value_net.bias.fill_(5)
    agent.collect_rollouts(agent.env, agent._setup_learn(16)[1], agent.rollout_buffer, 16)
    np.testing.assert_allclose(agent.rollout_buffer.rewards, -50 / 30 + (5 if algo == "ppo_var" else 4.5), rtol=1e-6)


def test_a_benchmarks_reward_unit_is_its_largest_reward():
    assert make_agent("ppo", TimeLimit(TableEnv("riverswim"), 5)).traits.reward_unit == 10_000


class Watched(PathwayEnv):
    def step(self, action):
        assert self.action_masks()[action]
        return super().step(action)


def changed(change, space=None):
    env = Watched(COSTLY)
    return TransformObservation(env, change, space or env.observation_space)


WRAPPED = {
    "a clock": lambda: TimeAwareObservation(TimeLimit(Watched(COSTLY), 9)),
    "flipped flags": lambda: changed(lambda flags: 1 - flags),
    "stacked frames": lambda: VecFrameStack(
        DummyVecEnv([lambda: changed(np.float32, spaces.Box(0, 1, (3,)))] * 2), n_stack=2
    ),
    "normalised": lambda: VecNormalize(
        DummyVecEnv([lambda: changed(np.float32, spaces.Box(0, 1, (3,)))] * 2), clip_obs=1e6
    ),
    "a monitored batch": lambda: VecMonitor(BatchedPathways(COSTLY, 2)),
}


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
@pytest.mark.parametrize("wrapped", WRAPPED)
@pytest.mark.parametrize("algo", ["c51", "ppo", "trpo", "reinforce"])
def test_a_wrapper_changes_neither_the_masks_nor_the_defaults(algo, wrapped):
    agent = small(algo, WRAPPED[wrapped]()).learn(100)
    assert (agent.gamma, agent.traits.reward_unit, agent.traits.q_range) == (1, 30, (-90, 0))
    assert agent.traits.is_plain == (wrapped == "a monitored batch")


def test_a_table_follows_a_wrapped_pathway():
    agent = make_agent("wql_gaussian", WRAPPED["flipped flags"](), seed=0).learn(300)
    assert (agent.rule.gamma, agent.q_range) == (1, (-90, 0))
    loaded = make_agent("wql_gaussian", WRAPPED["flipped flags"]())
    loaded.load_weights(agent.weights())
    assert loaded.predict([0, 1, 0])[0] == 1
    with pytest.raises(UserError, match="not a vector"):
        make_agent("qlearning", WRAPPED["normalised"]())


def test_masks_may_be_left_out_only_where_observations_show_them():
    with_clock = small("dqn", WRAPPED["a clock"]()).learn(50)
    assert with_clock.predict(np.array([[1, 0, 1, 2], [0, 1, 1, 2]]))[0].tolist() == [1, 0]
    with pytest.warns(UserWarning, match="pass action_masks="):
        small("dqn", WRAPPED["flipped flags"]()).learn(50).predict(np.array([0, 1, 0]))


@pytest.mark.parametrize("algo", ["dqn", "ppo"])
def test_equal_observations_with_other_masks_stay_apart(algo):
    agent, wanted = make_agent(algo, BatchedPathways(COSTLY, 64), seed=0), np.arange(30) % 3
    actions = agent.predict(np.zeros((30, 3), dtype=np.int8), deterministic=True, action_masks=np.eye(3)[wanted])[0]
    assert actions.tolist() == wanted.tolist()


def test_no_target_is_shared_by_states_that_a_wrapper_tells_apart():
    agent = small("dqn", WRAPPED["a clock"]())
    observations = np.array([[1, 0, 0, 1], [1, 0, 0, 7], [1, 0, 0, 7]])
    masks = np.array([[0, 1, 0], [0, 1, 0], [0, 0, 1]], dtype=bool)
    values = agent.q_net_target(torch.tensor(observations)).detach().numpy()[masks]
    np.testing.assert_allclose(agent._next_values(agent.traits.states(observations, masks))[:, 0], values, atol=1e-6)


def test_a_diagnosed_patients_state_spoils_no_kept_target():
    """Their observation is also that of patients who go on, but the mask that came with it is the next patient's."""
    agent = small("dqn", BatchedPathways(COSTLY, 4)).learn(100)
    agent.q_net_target.bias.data[0] = 50  # so that wrongly allowing `a` would show
    agent.policy.target_cache.clear()
    for _ in range(30):
        batch = agent.replay_buffer.draw(3, 1.0)
        found, going_on = agent._next_values(agent._next_states(batch)), batch.discounts[:, 0] > 0
        best = agent.q_net_target.scores(agent.traits.asked(batch.next_observations)).max(axis=1)
        np.testing.assert_allclose(found[going_on, 0], best[going_on], atol=1e-4)


def test_an_empty_cache_knows_no_key():
    keys = np.array([-1, 0, 1, CACHE_SLOTS, -(2**63)])
    rows = StateCache(1).lookup(keys, lambda missing: missing[:, None] + 10.0)
    assert rows.ravel().tolist() == [10, 11, 12, 13, 14]


def test_sb3_contribs_evaluation_callback():
    callback = MaskableEvalCallback(Monitor(Watched(COSTLY)), eval_freq=20, n_eval_episodes=3, verbose=0)
    small("qrdqn", Watched(COSTLY)).learn(40, callback)
    assert -90 <= callback.best_mean_reward <= -10


@pytest.mark.parametrize(("mask", "cause"), [([0, 0, 0], "allows no action"), ([1, 1], "2 entries")])
@pytest.mark.parametrize("algo", ["dqn", "a2c", "sarsa"])
def test_a_mask_that_cannot_be_is_refused(algo, mask, cause):
    env = ByMethod()
    env.action_masks = lambda: mask
    with pytest.raises(UserError, match=cause):
        small(algo, env).learn(10)


@pytest.mark.parametrize(("algo", "bias"), [("dqn", "q_net.bias"), ("ppo", "action_net.bias")])
def test_values_that_have_run_away_choose_no_masked_action(algo, bias):
    agent = small(algo, Watched(COSTLY))
    agent.policy.get_parameter(bias).data.fill_(-np.inf)
    with pytest.raises(UserError, match="diverged"):
        agent.predict(np.array([1, 0, 0]), deterministic=True)
    with pytest.raises(UserError, match="diverged"):
        agent.learn(200)


def test_a_lost_last_mask_is_not_guessed():
    with pytest.raises(UserError, match="MaskAtTimeLimit"):
        VectorMasks(DummyVecEnv([ByMethod])).at_time_limit({})


def test_trpos_shuffled_samples_keep_their_own_masks():
    agent = small("trpo", BatchedPathways(COSTLY, 3)).learn(48)
    states = next(agent.rollout_buffer.get(40)).observations[::2]
    np.testing.assert_array_equal(states.masks, states.observations == 0)


def test_the_replay_keeps_original_figures_under_normalisation():
    replay = small("dqn", WRAPPED["normalised"]()).learn(100).replay_buffer.filled()
    seen_after = replay["observations"] + np.eye(3)[replay["actions"][..., 0]]
    np.testing.assert_allclose(replay["next_observations"], seen_after, atol=1e-5)
    np.testing.assert_array_equal(replay["rewards"], -COSTLY.costs[replay["actions"][..., 0]])


def test_a_new_environments_wrapper_is_noticed():
    agent = small("dqn", PathwayEnv(COSTLY)).learn(30)
    agent.set_env(WRAPPED["flipped flags"]())
    replay = agent.learn(30).replay_buffer.filled()
    going_on = replay["dones"][30:] == 0
    np.testing.assert_array_equal(replay["next_masks"][30:][going_on], replay["next_observations"][30:][going_on])


@pytest.mark.parametrize(
    ("algo", "part", "masks"), [("dqn", "replay", "next_masks"), ("reinforce", "progress", "masks")]
)
def test_a_checkpoint_with_no_masks_goes_on_to_the_same_weights(algo, part, masks):
    agent = small(algo, BatchedPathways("doctors10", 4)).learn(64)
    state = copy.deepcopy(agent.snapshot())
    assert len(state[part].get("_waiting", state[part]).pop(masks))
    agent.learn(64, reset_num_timesteps=False)
    resumed = small(algo, BatchedPathways("doctors10", 4))
    resumed.restore(state)
    np.testing.assert_equal(resumed.learn(64, reset_num_timesteps=False).weights(), agent.weights())
