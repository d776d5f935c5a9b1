"""train beyond the scenarios, and the objectives beyond mean + α·std."""

import shutil
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
import pytest

from rarediag.agents import make_agent
from rarediag.api.jobs import running
from rarediag.envs.making import Recipe
from rarediag.envs.replayable_vector import ReplayableVector
from rarediag.errors import Stopped
from rarediag.model.generate import random_scenario
from rarediag.model.scenario_file import scenario_text
from rarediag.runs import training
from rarediag.runs.loading import load_agent

CARTPOLE = "env=gym env.id=CartPole-v1"
PENDULUM = "env=gym env.id=Pendulum-v1 env.kwargs.max_episode_steps=30"
TAXI = "env=gym env.id=" + next(name for name in gymnasium.registry if name.startswith("Taxi"))


def test_a_benchmark_is_measured_exactly(rarediag, summary):
    rarediag("train env=riverswim algo=wql_gaussian evaluation.points=40 out=a")
    result, curves = summary("a"), pd.read_csv("a/curves.csv")
    assert (result["steps"], result["regret"], result["reward"]["mean"]) == (100_000, 0, pytest.approx(59_337.091))
    assert result["training_return"] > 55_000
    assert curves["reward_mean"].mean() == pytest.approx(curves["exact_reward_mean"].mean(), rel=0.1)
    assert "59,337.091" in rarediag("solve env=riverswim").out


def test_nothing_exact_is_claimed_of_a_gymnasium_environment(rarediag, summary):
    rarediag(f"train {CARTPOLE} algo=a2c steps=640 evaluation.points=2 out=a")
    rarediag("report run=a")
    assert pd.read_csv("a/curves.csv")[["exact_reward_mean", "exact_reward_variance"]].isna().all(axis=None)
    assert summary("a")["regret"] is None
    seeds = np.random.SeedSequence(0, spawn_key=(0,)).spawn(8)
    trained = make_agent("a2c", ReplayableVector(Recipe("CartPole-v1").make, seeds), seed=0).learn(640)
    observations = np.random.default_rng(0).normal(size=(50, 4)).astype(np.float32)
    np.testing.assert_array_equal(load_agent("a").policy.scores(observations), trained.policy.scores(observations))


@pytest.mark.parametrize(
    "line",
    [
        f"{CARTPOLE} algo=iqn algo.learning_starts=100 algo.batch_size=8",
        f"{CARTPOLE} algo=reinforce",
        f"{CARTPOLE} algo=frontier_dqn alpha=1",
        "env=gym env.id=FrozenLake-v1 env.kwargs.map_name=8x8 algo=frontier_q cvar=0.5",
        f"{PENDULUM} algo=tqc_var alpha=1 algo.learning_starts=200 algo.batch_size=8 algo.gradient_steps=1",
        "env=gym env.id=FrozenLake-v1 algo=sarsa",
        f"{TAXI} algo=dqn algo.learning_starts=100 algo.batch_size=8",
        f"{TAXI} algo=qlearning",
        "env=sixarms algo=pdqn algo.exploration=posterior algo.learning_starts=100 algo.batch_size=8",
        "env=chain algo=ppo algo.batch_size=64 evaluation.stochastic=true",
        "env=doctors5 algo=ppo_var algo.max_variance=1 n_envs=8",
    ],
)
@pytest.mark.usefixtures("unrendered")
def test_a_run_resumes_exactly(rarediag, monkeypatch, line):
    rarediag(f"train {line} steps=1024 evaluation.points=4 evaluation.patients=3 out=whole")
    shutil.copytree(
        "whole", broken := Path("broken"), ignore=shutil.ignore_patterns("*.json", "*.csv", "*.safetensors")
    )
    monkeypatch.setattr(training, "WATCH_SECONDS", 0)
    with pytest.raises(Stopped):
        running.complete(broken, lambda steps: steps < 400, tensorboard=False)
    running.complete(broken, lambda _: True, tensorboard=False)
    for name in "curves.csv", "policy.safetensors":
        assert (broken / name).read_bytes() == Path("whole", name).read_bytes()


@pytest.mark.parametrize("algo", ["dqn", "ppo", "qlearning"])
@pytest.mark.usefixtures("unrendered")
def test_taxis_masks_hold_in_training_and_in_measuring(rarediag, summary, algo):
    """Only a masked pick-up or drop-off costs more than 1, and an episode has at most 200 steps."""
    line = f"train {TAXI} algo={algo} steps=2048 evaluation.points=2 evaluation.patients=4 evaluation.stochastic=true"
    rarediag(f"{line} out=a")
    assert summary("a")["training_return"] >= -200
    assert pd.read_csv("a/curves.csv")["reward_mean"].min() >= -200


def test_a_table_learns_blackjack(rarediag):
    rarediag(
        "train env=gym env.id=Blackjack-v1 algo=qlearning algo.rate_exponent=1 steps=8000 evaluation.points=1 out=a"
    )
    stick, hit = 0, 1
    assert load_agent("a").predict((20, 10, 0))[0] == stick
    assert load_agent("a").predict([(9, 10, 0), (20, 10, 0)])[0].tolist() == [hit, stick]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("algo", ["ppo", "trpo"])
def test_the_defaults_draw_no_warning_from_sb3(rarediag, summary, algo):
    rarediag(f"train {CARTPOLE} algo={algo} steps=640 evaluation.points=1 evaluation.patients=2 out=a")
    assert summary("a")["steps"] == 640


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("algo=ppo n_envs=4096 steps=10000", "less than the 65,536 that an update takes"),
        ("algo=dqn steps=1000", "comes at step 1,024"),
        ("algo=dqn algo.gradient_steps=0", "no update"),
        ("env=chain algo=reinforce steps=64", "no episode ended"),
        ("algo=trpo algo.learning_rate=1e20 steps=7680", "lower algo.learning_rate"),
        ("algo=ppo_var algo.max_variance=2 algo.learning_rate=1e30 steps=3072", "lower algo.learning_rate"),
        ("env=doctors5 algo=dqn algo.learning_rate=1e30 steps=7680", "lower algo.learning_rate"),
        ("algo=c51 algo.learning_rate=1e30 steps=1280", "lower algo.learning_rate"),
        ("algo=pdqn algo.estimator=posterior algo.learning_rate=1e30 steps=2560", "lower algo.learning_rate"),
        ("env=loop algo=sarsa algo.trace_decay=1 algo.rate_exponent=0", "lower algo.trace_decay"),
    ],
)
def test_a_run_that_cannot_learn_ends_in_one_line(rarediag, line, cause):
    *progress, error = rarediag(f"train {line} evaluation.points=2 out=a", ok=False).err.splitlines()
    assert error.startswith("rarediag: error: ") and cause in error
    assert all("%" in each for each in progress)
    assert not Path("a/summary.json").exists()


def test_a_preset_of_variants_over_several_environments(rarediag):
    rarediag("train experiment=exploration env=loop,chain algo=qlearning seed=0 steps=2000 hydra/launcher=basic out=s")
    assert pd.read_csv("s/results.csv")[["env", "algo.optimistic"]].values.tolist() == [
        [env, optimistic] for env in ("loop", "chain") for optimistic in (False, True)
    ]


def test_the_bound_holds_for_the_order_handed_over_or_the_run_says_so(rarediag, summary):
    rarediag("train env=doctors5 algo=ppo_var algo.max_variance=1.7 steps=30720 out=a")
    assert summary("a")["cost"]["variance"] <= 1.7
    assert summary("a")["optimum"]["score"] == pytest.approx(3.3952)
    printed = rarediag("train env=doctors5 algo=ppo_var algo.max_variance=0.01 steps=2048").out
    assert "No feasible policy was found" in printed


def test_a_cvar_rule_is_judged_by_its_cvar(rarediag, summary):
    rarediag("train env=doctors5 algo=c51 algo.risk=cvar algo.eta=0.25 steps=1280 evaluation.points=2 out=a")
    assert summary("a")["optimum"]["score"] == pytest.approx(4.898133)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{CARTPOLE} algo=qlearning", "not countable"),
        (f"{CARTPOLE} algo=c51", "needs algo.q_min and algo.q_max"),
        (f"{CARTPOLE} algo=ppo_var", "needs a scenario of specialists"),
        ("env=gym env.id=Pendulum-v1", "needs discrete ones from 0; algo=tqc_var"),
        ("env=gym env.id=CartPol-v1", "Did you mean"),
        ("env=gym", "go together"),
        (f"{CARTPOLE} algo=tqc_var", "needs continuous ones"),
        ("algo=tqc_var", "needs continuous actions"),
        (f"{CARTPOLE} algo=frontier_q", "not countable"),
        ("env=chain algo=frontier_q", "needs episodes that end"),
        ("env=big.yaml algo=frontier_q", "at most 16 specialists"),
        ("algo=frontier_dqn algo.trial_share=0.95", "less than 1"),
        ("algo=frontier_dqn alpha=1 cvar=0.1", "two different objectives"),
        ("algo=iqn algo.risk=wang cvar=0.1", "give it or those"),
        ("env.kwargs.g=3", "are for env=gym"),
        (f"{CARTPOLE} env.kwargs.colour=red", "colour"),
        (f"{CARTPOLE} env.wrappers=ClipReward", "must be a list"),
        (f"{CARTPOLE} env.wrappers=[ClipRewad]", "did you mean 'ClipReward'"),
        (f"{CARTPOLE} env.wrappers=[TimeLimit]", "max_episode_steps"),
        (f"{CARTPOLE} env.wrappers=[fractions.Fraction]", "not a subclass"),
        (f"{CARTPOLE} env.wrappers=[NormalizeObservation]", "keeps statistics"),
        (f"algo.net_arch=[{','.join(['16384'] * 7)}]", "the limit is 100,000,000"),
        ("env=big.yaml algo=sarsa", "at most 16 specialists"),
        ("algo=iqn algo.risk=cvar algo.eta=10", "at most 1"),
        ("algo=iqn algo.eta=0.1", "needs algo.risk"),
        ("algo=wql_gaussian algo.pac_steps=100", "gamma below 1"),
        ("algo=wql_particle algo.q_min=5", "must be below"),
    ],
)
def test_what_does_not_fit_is_refused_in_one_line(refusal, line, cause):
    Path("big.yaml").write_text(scenario_text(random_scenario(0, 17, 2)))
    assert cause in refusal(f"train {line}")
    assert not Path("outputs").exists()
