"""Our agents beside the stock ones, on one core, with equal networks, batch sizes and numbers of updates."""

import cProfile
import json
import os
import pstats
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from statistics import median
from typing import Any

import gymnasium
import numpy as np
import torch
from common import command, run_parts, table
from sb3_contrib import QRDQN, MaskablePPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger
from stable_baselines3.common.vec_env import DummyVecEnv

from rarediag.agents import make_agent
from rarediag.agents.dqn import MaskedDQN
from rarediag.agents.policy.a2c import MaskedA2C
from rarediag.agents.policy.ppo import MaskedPPO
from rarediag.agents.qrdqn import MaskedQRDQN, VarianceQRDQN
from rarediag.envs.batched import BatchedPathways
from rarediag.evaluation.evaluate import evaluate
from rarediag.model import History, Policy, load_scenario
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.model.policy import certain
from rarediag.model.sets import members
from rarediag.planning.orders.planner import OrderPlanner

DOCTORS10 = load_scenario("doctors10")
REPEATS = 5
REPLAY = {"batch_size": 32, "train_freq": 1, "exploration_initial_eps": 0.05, "exploration_final_eps": 0.05}
ROLLOUTS = {"n_steps": 32, "batch_size": 512, "n_epochs": 4}


class PlainEnv(gymnasium.Env):
    """`doctors10` as one would write it for the stock libraries, in plain Python, which for one patient is fastest."""

    observation_space, action_space = gymnasium.spaces.Box(0, 1, (10,)), gymnasium.spaces.Discrete(10)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self.rules = DOCTORS10.entries[int(self.np_random.random() * 5)].rules
        self.seen, self.flags, self.steps = 0, np.zeros(10, dtype=np.float32), 0
        return self.flags.copy(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        is_new, self.flags[action], self.steps = not self.flags[action], 1, self.steps + 1
        self.seen |= 1 << int(action)
        chance = 1.0 if self.seen == 1023 else max(rule.chance * (rule.seen & ~self.seen == 0) for rule in self.rules)
        return self.flags.copy(), -1.0, is_new and self.np_random.random() < chance, self.steps >= 100, {}

    def action_masks(self) -> np.ndarray:
        return self.flags == 0


def ours(algorithm: type, n_envs: int, **settings: Any) -> Any:
    return algorithm("MlpPolicy", BatchedPathways(DOCTORS10, n_envs), **{"seed": 0, **settings})


def stock(algorithm: type, n_envs: int, **settings: Any) -> Any:
    agent = algorithm("MlpPolicy", DummyVecEnv([PlainEnv] * n_envs), **{"seed": 0, "gamma": 1.0, **settings})
    agent.set_logger(Logger(None, []))
    return agent


def on_cartpole(algorithm: type, **settings: Any) -> Any:
    """Ours and the stock agents get the same eight environments, in SB3's own vector."""
    agent = algorithm("MlpPolicy", DummyVecEnv([lambda: gymnasium.make("CartPole-v1")] * 8), seed=0, **settings)
    agent.set_logger(Logger(None, []))
    return agent


def rate_of(agent: Any, steps: int, clock: Callable[[], float] = time.process_time) -> float:
    before, started = agent.num_timesteps, clock()
    agent.learn(steps, log_interval=None, reset_num_timesteps=False)
    return (agent.num_timesteps - before) / (clock() - started)


def compared(*contenders: tuple[str, Any, int]) -> Iterator[list[str]]:
    """Each (name, agent, steps) against the first. They take turns, after a round that compiles."""
    rounds = [[rate_of(agent, steps) for _, agent, steps in contenders] for _ in range(1 + REPEATS)]
    rates = np.median(rounds[1:], axis=0)
    for (name, _, _), rate in zip(contenders, rates, strict=True):
        yield [name, f"{rate:,.0f}", f"{rate / rates[0]:.1f}×"]


def networks() -> None:
    sbx = import_module("sbx") if find_spec("sbx") else None
    layers = {"policy_kwargs": {"net_arch": [64, 64]}}

    def rows() -> Iterator[list[str]]:
        yield from compared(
            ("sb3-contrib QR-DQN", stock(QRDQN, 4, **REPLAY), 300),
            ("`qrdqn`", ours(MaskedQRDQN, 4, **REPLAY), 4000),
            ("`qrdqn_var`, α = 1", ours(VarianceQRDQN, 4, alpha=1, **REPLAY), 4000),
            ("`qrdqn`, κ = 1", ours(MaskedQRDQN, 4, kappa=1, **REPLAY), 4000),
            ("`qrdqn_var`, α = 1, κ = 1", ours(VarianceQRDQN, 4, alpha=1, kappa=1, **REPLAY), 4000),
        )
        yield from compared(
            ("SB3 DQN", stock(DQN, 4, **REPLAY), 2000),
            ("`dqn`, clipping as SB3 does", ours(MaskedDQN, 4, **REPLAY), 4000),
            *([("SBX DQN", stock(sbx.DQN, 4, **REPLAY, **layers), 2000)] if sbx else []),
        )
        yield from compared(("SB3 A2C", stock(A2C, 1), 1000), ("`a2c`", ours(MaskedA2C, 1), 2000))
        yield from compared(
            ("MaskablePPO", stock(MaskablePPO, 64, **ROLLOUTS), 10_240),
            ("`ppo`", ours(MaskedPPO, 64, **ROLLOUTS), 40_960),
            *([("SBX PPO", stock(sbx.PPO, 64, **ROLLOUTS, **layers), 40_960)] if sbx else []),
        )

    table("Steps a second on doctors10", ["agent", "steps a second", "against stock"], rows())


def cartpole() -> None:
    def rows() -> Iterator[list[str]]:
        yield from compared(
            ("sb3-contrib QR-DQN", on_cartpole(QRDQN, **REPLAY), 400),
            ("`qrdqn`", on_cartpole(MaskedQRDQN, **REPLAY), 8000),
        )
        yield from compared(
            ("SB3 DQN", on_cartpole(DQN, **REPLAY), 4000), ("`dqn`", on_cartpole(MaskedDQN, **REPLAY), 8000)
        )
        yield from compared(
            ("SB3 PPO", on_cartpole(PPO, **ROLLOUTS), 4096), ("`ppo`", on_cartpole(MaskedPPO, **ROLLOUTS), 12_288)
        )

    table("Steps a second on CartPole-v1", ["agent", "steps a second", "against stock"], rows())


def train() -> None:
    """The command at the settings of `networks`, which beyond `REPLAY` are the stock agents' defaults."""
    shared = REPLAY | {"learning_starts": 100, "target_update_interval": 10_000, "buffer_size": 10**6}
    short, long = 8000, 88_000

    def row(algo: str, peer: type, **own: float) -> list[str]:
        keys = " ".join(f"algo.{key}={value}" for key, value in (shared | own | {"final_rate_share": 1}).items())
        agent = stock(peer, 4, **REPLAY).learn(200)
        rounds = []
        for _ in range(3):
            with tempfile.TemporaryDirectory() as folder:
                line = f"train algo={algo} n_envs=4 {keys}"
                short_seconds, _ = command(f"{line} steps={short} out=short", folder)
                long_seconds, _ = command(f"{line} steps={long} out=long", folder)
                learning = json.loads(Path(folder, "long/summary.json").read_bytes())["train_seconds"]
            slope = (long - short) / (long_seconds - short_seconds)
            stock_rate = rate_of(agent, 400 if peer is QRDQN else 8000, time.perf_counter)
            rounds.append([stock_rate, long / learning, slope])
        stock_rate, *rates = np.median(rounds, axis=0)
        return [f"`{algo}`", f"{stock_rate:,.0f}", *(f"{rate:,.0f} ({rate / stock_rate:.1f}×)" for rate in rates)]

    def rows() -> Iterator[list[str]]:
        yield row("qrdqn", QRDQN, n_quantiles=200, learning_rate=5e-5)
        yield row("dqn", DQN, max_grad_norm=10, learning_rate=1e-4)

    header = ["algorithm", "stock", "by train_seconds", "by the slope of wall time"]
    table("Steps a second through `rarediag train`", header, rows())


def profile() -> None:
    """Where `qrdqn` spends its time, at the settings of `networks`."""
    agent = ours(MaskedQRDQN, 4, **REPLAY).learn(4000)
    profiler = cProfile.Profile()
    profiler.runcall(agent.learn, 40_000, reset_num_timesteps=False)
    pstats.Stats(profiler).strip_dirs().sort_stats("cumulative").print_stats(25)


class _Greedy(Policy):
    def __init__(self, scores: Callable[[np.ndarray], np.ndarray]) -> None:
        self._scores = scores

    def referrals(self, history: History) -> np.ndarray:
        return certain(self._scores(history.seen).argmax(axis=1), DOCTORS10.n)


class _Streak(BaseCallback):
    """The seconds of learning after which the greedy order is optimal at every look, one each 1,024 steps."""

    def __init__(self, scores: Callable[[np.ndarray], np.ndarray]) -> None:
        super().__init__()
        self._policy, self._best, self._looked = _Greedy(scores), OrderPlanner(DOCTORS10).solve().score, 0
        self.since, self._seconds, self._started = np.inf, 0.0, time.perf_counter()

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self._looked + 1024:
            self._on_training_end()

    def _on_training_end(self) -> None:
        self._seconds += time.perf_counter() - self._started
        is_best = evaluate(DOCTORS10, self._policy).cost.mean < self._best + 1e-9
        self.since = min(self.since, self._seconds) if is_best else np.inf
        self._looked, self._started = self.model.num_timesteps, time.perf_counter()

    def _on_step(self) -> bool:
        return True


def optimum() -> None:
    def seconds(agent: Any, scores: Callable[[np.ndarray], np.ndarray]) -> float:
        agent.learn(64_000, streak := _Streak(scores), log_interval=None)
        return streak.since

    tuned = {"n_steps": 16, "batch_size": 512, "n_epochs": 4, "gae_lambda": 0.9, "ent_coef": 0.03, "clip_range": 0.2}

    def own(algo: str, seed: int, **settings: Any) -> float:
        agent = make_agent(algo, BatchedPathways(DOCTORS10, 64), seed=seed, **settings)
        return seconds(agent, lambda seen: agent.policy.scores(members(seen, 10).view(np.int8)))

    def masked_ppo(seed: int) -> float:
        agent = stock(MaskablePPO, 64, seed=seed, learning_rate=lambda left: 0.003 * max(left, 0.02), **tuned)

        def scores(seen: np.ndarray) -> np.ndarray:
            flags = members(seen, 10)
            return np.eye(10)[agent.predict(flags.astype(np.float32), deterministic=True, action_masks=~flags)[0]]

        return seconds(agent, scores)

    def row(name: str, run: Callable[[int], float]) -> list[str]:
        found = [run(seed) for seed in range(10)]
        return [name, f"{median(found):.2f}", f"{np.isfinite(found).sum()}/10"]

    runs = {
        "MaskablePPO, tuned for this": masked_ppo,
        "`ppo`, the same settings": lambda seed: own("ppo", seed, learning_rate=0.003, **tuned),
        "`ppo`, defaults": lambda seed: own("ppo", seed),
    }
    title = "Seconds of learning until the optimum of doctors10 is reached and kept"
    table(title, ["agent", "median", "seeds"], (row(*item) for item in runs.items()))


def plain_q_learning(steps: int) -> None:
    """ε-greedy Q-learning as a plain loop over a NumPy table."""
    env, rng = PlainEnv(), np.random.default_rng(0)
    q, visits = np.where(members(np.arange(1024), 10), -np.inf, 0), np.zeros((1024, 10))
    env.reset(seed=0)
    for _ in range(steps):
        state = env.seen
        action = rng.choice(np.flatnonzero(env.action_masks())) if rng.random() < 0.1 else q[state].argmax()
        _, reward, done, *_ = env.step(action)
        visits[state, action] += 1
        q[state, action] += visits[state, action] ** -0.7 * (
            reward + (0 if done else q[env.seen].max()) - q[state, action]
        )
        if done:
            env.reset()


def tables() -> None:
    def rate(learn: Callable[[int], Any], steps: int) -> str:
        learn(10)
        started = time.perf_counter()
        learn(steps)
        return f"{steps / (time.perf_counter() - started) / 1e6:.2f}"

    def rows() -> Any:
        yield ["a plain Python loop", rate(plain_q_learning, 100_000), *[""] * (len(envs) - 1)]
        for algo in "qlearning", "sarsa", "wql_gaussian", "wql_particle":
            yield [f"`{algo}`", *(rate(make_agent(algo, env, seed=0).learn, 4_000_000) for env in envs.values())]
        for algo in "wql_gaussian", "wql_particle":
            agents = (
                make_agent(algo, env, seed=0, estimator="posterior", exploration="posterior") for env in envs.values()
            )
            yield [f"`{algo}`, posterior", *(rate(agent.learn, 100_000) for agent in agents)]

    envs = {name: load_scenario(name) for name in ("doctors10", "doctors5")} | {
        name: make() for name, make in BENCHMARKS.items()
    }
    table("Millions of steps a second", ["learner", *envs], rows())


if hasattr(os, "sched_setaffinity"):  # JAX has no switch for one thread
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
torch.set_num_threads(1)
torch.set_flush_denormal(True)  # for the stock agents too
warnings.simplefilter("ignore")
run_parts(networks, cartpole, train, optimum, tables, profile)
