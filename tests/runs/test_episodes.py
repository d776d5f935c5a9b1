"""Risk outside scenarios: an environment's arguments and wrappers, and `evaluate` by sampled episodes."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rarediag.errors import UserError
from rarediag.evaluation.rewards import described
from rarediag.runs.loading import load_agent

LAKE = "env=gym env.id=FrozenLake-v1 evaluation.points=1"
MODULE = """
import gymnasium

class Bonus(gymnasium.RewardWrapper):
    def reward(self, reward):
        return reward + 100
"""


def test_figures_by_hand_and_errors_by_theory():
    rewards = np.repeat([-10.0, 1, 3], [200, 1000, 2800])
    figures = described(np.random.default_rng(0).permutation(rewards), 0.1)
    assert [figures[key] for key in ("mean", "cvar", "p1", "p10", "p50")] == pytest.approx([1.85, -4.5, -10, 1, 3])
    assert figures["variance"] == pytest.approx(rewards.var(ddof=1))
    assert figures["errors"]["mean"] == pytest.approx(rewards.std() / 4000**0.5, rel=0.15)
    assert figures["errors"]["cvar"] == pytest.approx(11 / 0.1 * (0.05 * 0.95 / 4000) ** 0.5, rel=0.15)
    assert figures["errors"]["p50"] == 0


def test_a_policy_learned_on_firm_ice_fails_on_slippery(rarediag, refusal, summary):
    rarediag(f"train {LAKE} env.kwargs.is_slippery=false algo=frontier_q steps=30000 out=run")
    rarediag("evaluate run=run episodes=70 out=firm")
    assert [summary("firm")["reward"][key] for key in ("mean", "variance", "cvar", "episodes")] == [1, 0, 1, 70]
    printed = rarediag("evaluate run=run episodes=500 cvar=0.5 env.kwargs.is_slippery=true out=slippery").out
    slippery = summary("slippery")["reward"]
    assert 0 < slippery["mean"] == pytest.approx(pd.read_csv("slippery/episodes.csv")["reward"].mean())
    assert slippery["mean"] < 0.15 and slippery["cvar"] == 0 and "worst 50%" in printed
    assert "other observations" in refusal("evaluate run=run env.kwargs.map_name=8x8")
    assert "can only be evaluated on" in refusal("evaluate run=run env=doctors5")
    assert "env.kwargs.is_slippery=false, not true" in refusal(
        f"train {LAKE} env.kwargs.is_slippery=true algo=frontier_q steps=30000 out=run"
    )


def test_a_sweep_tells_arguments_apart(rarediag):
    rarediag(f"train -m {LAKE} env.kwargs.is_slippery=true,false algo=qlearning steps=99 hydra/launcher=basic out=s")
    assert pd.read_csv("s/results_by_setting.csv")["env.kwargs.is_slippery"].tolist() == [True, False]


def test_a_benchmark_is_sampled_too_and_a_scenario_is_not(rarediag, refusal, summary, trained):
    rarediag("train env=riverswim algo=wql_gaussian steps=20000 evaluation.points=1 out=run")
    rarediag("evaluate run=run episodes=10000 out=sampled")
    sampled = summary("sampled")["reward"]
    assert sampled["mean"] == pytest.approx(summary("run")["reward"]["mean"], abs=4 * sampled["errors"]["mean"])
    assert "outside scenarios" in refusal(f"evaluate run={trained('ppo')} episodes=100")


def test_wrappers_apply_and_a_stored_run_imports_none_unasked(rarediag, refusal, summary, monkeypatch, tmp_path):
    Path("my_wrappers.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    wrappers = "[{TimeLimit:{max_episode_steps:1}},my_wrappers.Bonus]"
    rarediag(f"train {LAKE} env.wrappers={wrappers} algo=qlearning steps=50 out=run")
    assert summary("run")["reward"]["mean"] == 100
    del sys.modules["my_wrappers"]

    rarediag("report run=run")
    assert "my_wrappers.Bonus" in refusal("evaluate run=run")
    with pytest.raises(UserError, match="trust"):
        load_agent("run")
    assert "my_wrappers" not in sys.modules
    rarediag("evaluate run=run episodes=5 trust=true out=trusted")
    assert summary("trusted")["reward"]["mean"] == 100
    del sys.modules["my_wrappers"]


def test_an_agent_that_gives_up_is_reported(rarediag, summary):
    """At best three in four reach the goal, which at α = 3 scores less than a sure 0."""
    printed = rarediag(f"train {LAKE} algo=frontier_q alpha=3 steps=100000 out=run").out
    assert summary("run")["gave_up"] and "given up" in printed
    assert "given up" in rarediag("evaluate run=run episodes=100").out
    assert "given up" not in rarediag("evaluate run=run episodes=100 alpha=0.1 out=bold").out
    bold = summary("bold")
    assert 0.3 < bold["score"] == pytest.approx(bold["reward"]["mean"] - 0.1 * bold["reward"]["std"])
    assert "given up" not in rarediag("evaluate run=run episodes=100 alpha=0.1 env.kwargs.max_episode_steps=2").out
