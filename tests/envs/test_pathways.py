import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env as gymnasium_check
from stable_baselines3.common.env_checker import check_env as sb3_check
from stable_baselines3.common.vec_env import DummyVecEnv

from rarediag.envs import PathwayEnv
from rarediag.envs.batched import BatchedPathways
from rarediag.envs.making import Recipe
from rarediag.envs.replayable_vector import ReplayableVector
from rarediag.model.generate import random_scenario, with_random_signs, with_random_waits
from tests import truth

SCENARIO = random_scenario(2, 5, 4)
ORDER = np.array([3, 0, 4, 2, 1])
MEAN = truth.moments(np.cumsum(SCENARIO.costs[ORDER]), truth.diagnosed_at(SCENARIO, ORDER).sum(axis=0))[0]


@pytest.mark.filterwarnings("error")
def test_both_checkers_pass():
    env = gymnasium.make("rarediag/Pathway-v0", scenario="doctors5", render_mode=None)
    gymnasium_check(env.unwrapped)
    sb3_check(env)
    assert env.reset(seed=0)[1]["action_mask"].tolist() == [1] * 5


def test_one_environment_gives_the_true_mean():
    env, total = PathwayEnv(SCENARIO), 0
    env.reset(seed=0)
    for _ in range(4000):
        env.reset()
        for specialist in ORDER:
            _, reward, diagnosed, *_ = env.step(specialist)
            total -= reward
            if diagnosed:
                break
    assert total / 4000 == pytest.approx(MEAN, rel=0.03)


def test_a_repeated_visit_is_paid_for_and_changes_nothing():
    env = PathwayEnv("doctors10")
    env.reset(seed=0)
    steps = [env.step(3) for _ in range(100)]
    assert {(seen.sum(), reward, diagnosed) for seen, reward, diagnosed, *_ in steps} == {(1, -1, False)}
    assert [step[3] for step in steps] == [False] * 99 + [True]


def rewards(seed, steps):
    env = BatchedPathways(SCENARIO, 50)
    env.seed(seed)
    seen, rows = env.reset(), []
    for _ in range(steps):
        seen, reward, *_ = env.step(ORDER[seen.sum(axis=1)])
        rows.append(reward)
    return env, np.array(rows)


def test_the_batched_twin_gives_the_true_mean():
    env, _ = rewards(0, 2000)
    assert -env.total_reward / env.episodes == pytest.approx(MEAN, rel=0.01)


def assert_same_steps(first, second, choose):
    np.testing.assert_array_equal(first.reset(), second.reset())
    for _ in range(60):
        actions = choose()
        np.testing.assert_equal(first.step(actions), second.step(actions))
        np.testing.assert_equal(first.snapshot(), second.snapshot())
    assert first.episodes > 5


@pytest.mark.parametrize("draw", ["per_visit", "once"])
def test_the_compiled_visit_is_the_scenarios_own(draw):
    compiled, general = (BatchedPathways(SCENARIO.changed(draw=draw), 7) for _ in range(2))
    general._branches = True
    compiled.seed(0), general.seed(0)
    rng = np.random.default_rng(0)
    assert_same_steps(compiled, general, lambda: (rng.random((7, 5)) * general.action_masks()).argmax(axis=1))


@pytest.mark.parametrize("name", ["CartPole-v1", "FrozenLake-v1"])
def test_a_replayable_vector_steps_as_sb3s(name):
    recipe = Recipe(name, {"max_episode_steps": 12})
    ours, stock = (ReplayableVector(recipe.make, np.random.SeedSequence(0).spawn(3)) for _ in range(2))
    stock.step_wait = lambda: DummyVecEnv.step_wait(stock)
    rng = np.random.default_rng(0)
    assert_same_steps(ours, stock, lambda: rng.integers(2, size=3))


def test_neighbouring_seeds_share_no_stream():
    streams = [{column.tobytes() for column in rewards(seed, 200)[1].T} for seed in (0, 0, 1)]
    assert streams[0] == streams[1]
    assert not streams[0] & streams[2]


@pytest.mark.parametrize("action", [1, -1, 10, 64])
def test_the_batched_twin_refuses_a_repeat_and_a_stranger(action):
    env = BatchedPathways("doctors10", 2)
    env.reset()
    env.step(np.array([0, 1]))
    with pytest.raises(ValueError, match="has not seen"):
        env.step(np.array([2, action]))


@pytest.mark.parametrize(("each", "observe_cost"), [(1, False), (1, True), (20, False)])
def test_keys_tell_observations_apart_in_any_batch(each, observe_cost):
    env = BatchedPathways(with_random_waits(with_random_signs(SCENARIO, 0, each), 0), 300, observe_cost)
    env.seed(0)
    env.reset()
    observations = np.concatenate([env.step(env.action_masks().argmax(axis=1))[0] for _ in range(6)])
    keys = env.encoder.keys(observations)
    assert len(set(keys)) == len(np.unique(observations, axis=0)) > 10
    assert env.encoder.keys(observations[::-7]).tolist() == keys[::-7].tolist()
    assert all(env.observation_space.contains(row) for row in observations[::50])
