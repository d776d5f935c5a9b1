"""train beyond the scenarios, and the objectives beyond mean + α·std."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

from rarediag.commands import job
from rarediag.errors import Stopped
from rarediag.model.generate import random_scenario
from rarediag.model.scenario_file import scenario_text
from rarediag.runs import training
from rarediag.runs.loading import load_agent

CARTPOLE = "env=gym env.id=CartPole-v1"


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
    assert load_agent("a").predict([0, 0, 0, 0], deterministic=True)[0] in (0, 1)


@pytest.mark.parametrize(
    "line",
    [
        f"{CARTPOLE} algo=iqn algo.learning_starts=100 algo.batch_size=8",
        f"{CARTPOLE} algo=reinforce",
        "env=gym env.id=FrozenLake-v1 algo=sarsa",
        "env=sixarms algo=pdqn algo.exploration=posterior algo.learning_starts=100 algo.batch_size=8",
        "env=chain algo=ppo algo.batch_size=64 evaluation.stochastic=true",
        "env=doctors5 algo=ppo_var algo.max_variance=1 n_envs=8",
    ],
)
def test_a_run_resumes_exactly(rarediag, monkeypatch, line):
    rarediag(f"train {line} steps=1024 evaluation.points=4 evaluation.patients=3 out=whole")
    shutil.copytree(
        "whole", broken := Path("broken"), ignore=shutil.ignore_patterns("*.json", "*.csv", "*.safetensors")
    )
    monkeypatch.setattr(training, "WATCH_SECONDS", 0)
    with pytest.raises(Stopped):
        job.complete(broken, lambda steps: steps < 400, tensorboard=False)
    job.complete(broken, lambda _: True, tensorboard=False)
    for name in "curves.csv", "policy.safetensors":
        assert (broken / name).read_bytes() == Path("whole", name).read_bytes()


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
        ("env=gym env.id=Pendulum-v1", "need discrete ones"),
        ("env=gym env.id=CartPol-v1", "Did you mean"),
        ("env=gym", "go together"),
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
