"""One update of each agent, against its unmodified parent's from the same weights and the same batch."""

import copy

import gymnasium
import numpy as np
import pytest
import torch
from sb3_contrib import QRDQN, TRPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.buffers import NStepReplayBuffer, RolloutBuffer
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv, VecMonitor, VecNormalize

from rarediag.agents.choices import explore
from rarediag.agents.dqn import MaskedDQN
from rarediag.agents.policy.a2c import MaskedA2C
from rarediag.agents.policy.actor_critic import MaskedActorCritic
from rarediag.agents.policy.ppo import MaskedPPO
from rarediag.agents.policy.trpo import MaskedTRPO
from rarediag.agents.qrdqn import MaskedQRDQN, VarianceQRDQN
from rarediag.agents.traits import Traits
from rarediag.envs.batched import BatchedPathways
from rarediag.model.sets import members


def stock_layout(network):
    """A `ValueNetwork`'s parameters as those of SB3's one linear head."""
    weight, bias = network.weight.permute(2, 0, 1).flatten(0, 1), network.bias.permute(2, 0, 1).flatten()
    return [*network.trunk.parameters(), weight, bias]


def update(agent, *arguments):
    agent.set_logger(Logger(None, []))
    np.random.seed(1)
    agent.train(*arguments)


def as_we_draw(low, high, size):
    """For SB3's two draws from a buffer of one environment: of the rows, and then of that environment."""
    return (np.random.random(size) * high).astype(int) if high > 1 else np.zeros(size, dtype=int)


@pytest.mark.parametrize("n_steps", [1, 3])
@pytest.mark.parametrize(
    ("ours", "own", "parent", "policy_kwargs"),
    [(MaskedDQN, {"huber": True}, DQN, {}), (MaskedQRDQN, {"kappa": 1}, QRDQN, {"n_quantiles": 7})],
)
def test_value_updates(ours, own, parent, policy_kwargs, n_steps, monkeypatch):
    shared = {"gamma": 0.9, "learning_rate": 0.01, "learning_starts": 10**6, "buffer_size": 70, "n_steps": n_steps}
    agent = ours(
        "MlpPolicy", gymnasium.make("CartPole-v1", 14), policy_kwargs=policy_kwargs, seed=0, **own, **shared
    ).learn(300)
    stock = parent("MlpPolicy", "CartPole-v1", policy_kwargs=dict(policy_kwargs), **shared)
    for name in "observations", "next_observations", "actions", "rewards", "dones", "timeouts", "pos", "full":
        setattr(stock.replay_buffer, name, copy.copy(getattr(agent.replay_buffer, name)))
    assert agent.replay_buffer.full and agent.replay_buffer.timeouts.any()
    stock_networks = list(stock.policy.children())
    with torch.no_grad():
        agent.policy.networks[1].weight.mul_(-3)  # so that the two networks disagree
        for network, stock_network in zip(agent.policy.networks, stock_networks, strict=True):
            for source, target in zip(stock_layout(network), stock_network.parameters(), strict=True):
                target.copy_(source)
    update(agent, 3, 24)
    monkeypatch.setattr(np.random, "randint", as_we_draw)
    update(stock, 3, 24)
    for found, expected in zip(stock_layout(agent.policy.networks[0]), stock_networks[0].parameters(), strict=True):
        torch.testing.assert_close(found, expected, atol=2e-5, rtol=0)


def short_cartpoles(wrap):
    return wrap(DummyVecEnv([lambda: gymnasium.make("CartPole-v1", 14)] * 3))


@pytest.mark.parametrize("wrap", [VecMonitor, VecNormalize])
def test_the_stored_transitions_are_sb3s(wrap):
    settings = {"learning_starts": 30, "buffer_size": 210, "train_freq": 2, "exploration_final_eps": 0.7, "seed": 0}
    agent, taken = MaskedDQN("MlpPolicy", short_cartpoles(wrap), **settings), []
    agent.learn(300, lambda names, _: taken.append(names["actions"]) or True)
    stock = DQN("MlpPolicy", short_cartpoles(wrap), **settings)
    stock._sample_action = lambda *_: [taken.pop(0)] * 2
    stock.set_logger(Logger(None, []))
    stock.learn(300)
    assert 0 < stock.replay_buffer.timeouts.sum() < stock.replay_buffer.dones.sum()
    for name in "observations", "next_observations", "actions", "rewards", "dones", "timeouts", "pos", "full":
        np.testing.assert_array_equal(getattr(agent.replay_buffer, name), getattr(stock.replay_buffer, name))


@pytest.mark.parametrize(("n_envs", "train_freq"), [(3, 2), (1, (2, "episode"))])
def test_callbacks_and_the_logger_see_what_sb3s_loop_shows_them(n_envs, train_freq):
    class Stock(MaskedDQN):
        collect_rollouts = DQN.collect_rollouts

    def seen_with(kind):
        def callback(names, _):
            seen.append([names[name] for name in ("actions", "new_obs", "rewards", "dones", "num_collected_steps")])
            return len(seen) < 70

        seen, env = [], VecMonitor(BatchedPathways("doctors5", n_envs))
        agent = kind("MlpPolicy", env, train_freq=train_freq, gradient_steps=-1, learning_starts=9, seed=0)
        agent.dump_logs = lambda: seen.append([agent._episode_num, [each["r"] for each in agent.ep_info_buffer]])
        return agent.learn(900, callback, log_interval=2).weights(), agent.num_timesteps, seen

    np.testing.assert_equal(seen_with(MaskedDQN), seen_with(Stock))


@pytest.mark.parametrize("steps", [120, 300])
def test_a_draw_of_every_step_is_sb3s(steps, monkeypatch):
    """From a buffer that is not yet full, and from one that has wrapped around."""
    agent = MaskedDQN("MlpPolicy", short_cartpoles(VecNormalize), buffer_size=210, seed=0).learn(steps)
    replay, env = agent.replay_buffer, agent.env
    stock = NStepReplayBuffer(210, env.observation_space, env.action_space, n_envs=3, n_steps=4, gamma=0.9)
    vars(stock).update(vars(replay))
    places = np.arange(3 * replay.size())
    monkeypatch.setattr(np.random, "random", lambda size: (places + 0.5) / size)
    monkeypatch.setattr(np.random, "randint", lambda *_, size: places % 3)
    found, expected = replay.draw(len(places), 0.9, 4, env), stock._get_samples(places // 3, env)
    expected = expected._replace(actions=expected.actions[:, 0], discounts=expected.discounts * (1 - expected.dones))
    for name in "observations", "actions", "rewards", "discounts", "next_observations":
        np.testing.assert_allclose(getattr(found, name), getattr(expected, name), rtol=1e-6)


def test_the_stored_rollout_and_its_advantages_are_sb3s():
    env = short_cartpoles(VecMonitor)
    agent = MaskedPPO("MlpPolicy", env, n_steps=40, batch_size=120, gamma=0.9, gae_lambda=0.7, seed=0)
    stock = RolloutBuffer(40, env.observation_space, env.action_space, gae_lambda=0.7, gamma=0.9, n_envs=3)
    for name in "add", "compute_returns_and_advantage":
        both = getattr(agent.rollout_buffer, name), getattr(stock, name)
        setattr(agent.rollout_buffer, name, lambda *given, both=both: [each(*given) for each in both])
    agent.learn(120)
    assert stock.episode_starts[1:].any()
    for name in "observations", "actions", "episode_starts", "log_probs", "advantages", "returns", "full":
        np.testing.assert_allclose(getattr(agent.rollout_buffer, name), getattr(stock, name), atol=1e-5)


@pytest.mark.parametrize("tau", [1.0, 0.3])
def test_the_target_network_and_epsilon_move_as_sb3s(tau):
    class Stock(MaskedDQN):
        _on_step = DQN._on_step

    settings = {"tau": tau, "target_update_interval": 20, "learning_starts": 9, "learning_rate": 0.01, "seed": 0}
    agent, stock = (kind("MlpPolicy", short_cartpoles(VecMonitor), **settings).learn(90) for kind in (MaskedDQN, Stock))
    torch.testing.assert_close(agent.policy.state_dict(), stock.policy.state_dict())
    assert agent.exploration_rate == stock.exploration_rate


def test_exploring_is_even_among_the_legal_actions():
    actions, masks = np.full(1000, 3), np.tile([False, True, False, True, True], (1000, 1))
    explore(actions, masks, 0.3, (np.arange(1000) + 0.5) / 1000)
    assert np.bincount(actions).tolist() == [0, 100, 0, 800, 100]


@pytest.mark.parametrize(
    ("ours", "parent", "settings"),
    [
        (MaskedPPO, PPO, {"n_steps": 48, "batch_size": 16, "n_epochs": 2, "learning_rate": 0.01}),
        (MaskedPPO, PPO, {"n_steps": 48, "batch_size": 16, "learning_rate": 0.01, "clip_range_vf": 0.05}),
        (MaskedPPO, PPO, {"n_steps": 48, "batch_size": 16, "learning_rate": 0.01, "target_kl": 0.01}),
        (MaskedTRPO, TRPO, {"n_steps": 48, "batch_size": 16, "n_critic_updates": 2}),
        (MaskedA2C, A2C, {"n_steps": 12}),
        (MaskedA2C, A2C, {"n_steps": 12, "use_rms_prop": False, "normalize_advantage": True}),
    ],
)
def test_on_policy_updates(ours, parent, settings):
    settings = settings | {"gamma": 0.9} | ({} if parent is TRPO else {"ent_coef": 0.1})
    agent, stock = ours("MlpPolicy", "CartPole-v1", seed=0, **settings), parent("MlpPolicy", "CartPole-v1", **settings)
    stock.policy.load_state_dict(agent.policy.state_dict())
    _, callback = agent._setup_learn(1000)
    agent.collect_rollouts(agent.env, callback, agent.rollout_buffer, agent.n_steps)
    vars(stock.rollout_buffer).update(copy.deepcopy(vars(agent.rollout_buffer)))
    update(agent)
    update(stock)
    torch.testing.assert_close(agent.policy.state_dict(), stock.policy.state_dict(), atol=2e-5, rtol=0)


def test_masked_ppos_update_over_repeated_states_is_the_parents():
    settings = {"n_steps": 8, "batch_size": 64, "n_epochs": 3, "learning_rate": 0.02, "ent_coef": 0.1, "seed": 0}
    agents = [MaskedPPO("MlpPolicy", BatchedPathways("doctors5", 16), **settings) for _ in range(2)]
    for agent, train in zip(agents, (MaskedPPO.train, PPO.train), strict=True):
        np.random.seed(1)
        agent.collect_rollouts(agent.env, agent._setup_learn(1000)[1], agent.rollout_buffer, agent.n_steps)
        train(agent)
    torch.testing.assert_close(*(agent.policy.state_dict() for agent in agents), atol=1e-4, rtol=0)


def test_the_masked_policy_is_sb3_contribs():
    env = BatchedPathways("doctors5", 1)
    spaces = env.observation_space, env.action_space, lambda _: 0.1
    ours, stock = MaskedActorCritic(*spaces, traits=Traits.of(env, spaces[0], 5)), MaskableActorCriticPolicy(*spaces)
    with torch.no_grad():
        ours.action_net.weight.mul_(100)
    stock.load_state_dict(ours.state_dict())
    seen = members(np.arange(31), 5)
    observations = torch.tensor(seen, dtype=torch.int8)
    actions, *_ = ours(observations)
    torch.testing.assert_close(
        ours.evaluate_actions(observations, actions), stock.evaluate_actions(observations, actions, ~seen)
    )
    torch.testing.assert_close(ours(observations, deterministic=True), stock(observations, True, ~seen))
    drawn = np.bincount(ours(observations[[5] * 20_000])[0], minlength=5) / 20_000
    np.testing.assert_allclose(drawn, ours.probabilities(observations.numpy())[5], atol=0.015)


@pytest.mark.parametrize("double_q", [False, True])
def test_the_penalised_rule_picks_the_targets_action_among_the_unseen(double_q):
    agent = VarianceQRDQN(
        "MlpPolicy", BatchedPathways("doctors5", 1), alpha=2.0, n_quantiles=7, double_q=double_q, seed=0
    )
    observations = members(np.arange(31).repeat(2), 5).view(np.int8)
    with torch.no_grad():
        agent.quantile_net_target.weight.normal_()
        online, target = (network(torch.tensor(observations)).numpy() for network in agent.policy.networks)
    judge = online if double_q else target
    actions = np.where(observations, -np.inf, judge.mean(axis=1) - 2 * judge.std(axis=1)).argmax(axis=1)
    states = agent.traits.asked(observations)
    for _ in range(2):  # the second time from the cache
        np.testing.assert_allclose(agent._next_values(states), np.sort(target[range(62), :, actions]), atol=1e-5)
