"""One run of a frontier learner, through the commands."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from rarediag.agents.frontier.agent import FrontierLearner
from rarediag.api.jobs import running
from rarediag.errors import Stopped, UserError
from rarediag.runs import training
from rarediag.runs.loading import load_agent

SHORT = "env=doctors5 algo=frontier_q steps=20000 evaluation.points=4"
# The worst tenth pays 10 if it starts with `quick`. After a wait of 9, only `sure` keeps the total from 16 or more.
WAITS = """
specialists: [first, quick, sure]
costs: {first: [1, 1, 1, 9], quick: 1, sure: 6}
draw: once
diseases:
  - name: only
    prevalence: 1
    rules: [{seen: [first, quick], chance: 0.7}, {seen: [first, sure], chance: 1}]
"""


def results(folder):
    return [Path(folder, name).read_bytes() for name in ("curves.csv", "policy.safetensors")]


def test_evaluate_and_recommend_take_any_objective(rarediag, summary):
    rarediag("train env=doctors5 algo=frontier_q alpha=2 steps=1000000 evaluation.points=2 out=run")
    for keys, best in ("", 5.609476), ("alpha=0", 3.2672), ("alpha=1", 4.658034), ("cvar=0.25", 4.898133):
        rarediag(f"evaluate run=run {keys} out=by{keys[-1:]}")
        assessed = summary(f"by{keys[-1:]}")
        assert assessed["score"] == pytest.approx(best, rel=0.003)
        first, second = assessed["order"][:2]
        advice = json.loads(rarediag(f"recommend run=run {keys} seen=[{first}] json=true").out)
        assert advice["next"][0]["specialist"] == second
    assert summary("by")["order"] == summary("run")["order"] != summary("by0")["order"]
    frontier = summary("run")["learned_frontier"]
    assert (frontier[0]["mean"], frontier[-1]["variance"]) == pytest.approx((3.2672, 0.21), abs=0.02)
    assert load_agent("run", alpha=0).aim != load_agent("run").aim


def test_its_advice_depends_on_the_cost_so_far(rarediag):
    Path("waits.yaml").write_text(WAITS)
    rarediag("train env=waits.yaml algo=frontier_q steps=200000 evaluation.points=2 out=run")

    def advised(spent):
        advice = rarediag(f"recommend run=run cvar=0.05 seen=[first] spent={spent} json=true").out
        return json.loads(advice)["next"][0]["specialist"]

    assert (advised(1), advised(9)) == ("quick", "sure")


def test_only_a_frontier_has_other_objectives(trained, refusal):
    assert "keeps its objective" in refusal(f"recommend run={trained('ppo')} alpha=1")
    with pytest.raises(UserError, match="only a frontier learner"):
        load_agent(trained("ppo"), cvar=0.1)


def test_a_sweep_over_alpha_trains_once_a_seed_and_equals_single_runs(rarediag, summary, monkeypatch):
    rarediag(f"train {SHORT} alpha=2 seed=1 out=single")
    trainings, learn = [], FrontierLearner.learn_until
    monkeypatch.setattr(FrontierLearner, "learn_until", lambda *given: trainings.append(learn(*given)))
    line = f"train -m {SHORT} alpha=0,2 seed=0,1 hydra/launcher=basic out=sweep"
    rarediag(line)
    assert len(trainings) == 2
    assert results("sweep/alpha-2_seed-1") == results("single")
    assert summary("sweep/alpha-2_seed-1")["trained_with"] == "alpha-0_seed-1"
    assert pd.read_csv("sweep/results_by_setting.csv")[["alpha", "seeds"]].values.tolist() == [[0, 2], [2, 2]]

    Path("sweep/alpha-2_seed-1/summary.json").unlink()
    rarediag(line)
    assert len(trainings) == 3 and results("sweep/alpha-2_seed-1") == results("single")


@pytest.mark.parametrize("joins_late", [False, True])
@pytest.mark.usefixtures("unrendered")
def test_runs_that_share_a_training_resume_together(rarediag, summary, monkeypatch, joins_late):
    for name, keys in ("a", "alpha=1"), ("b", "cvar=0.25"):
        rarediag(f"train {SHORT} {keys} out=whole_{name}")
        shutil.copytree(f"whole_{name}", name, ignore=shutil.ignore_patterns("*.json", "*.csv", "*.safetensors"))
    monkeypatch.setattr(training, "WATCH_SECONDS", 0)
    with pytest.raises(Stopped):
        running.complete(Path("a"), lambda steps: steps < 12_000, False, [] if joins_late else [Path("b")])
    running.complete(Path("a"), lambda _: True, False, [Path("b")])
    assert (summary("b")["resumed_from_step"] == 0) == joins_late
    assert results("a") + results("b") == results("whole_a") + results("whole_b")


@pytest.mark.usefixtures("unrendered")
def test_cvar_is_the_action_rule_of_the_agents_that_have_one(rarediag):
    line = "train env=doctors5 steps=1280 evaluation.points=2"
    rarediag(f"{line} algo=iqn cvar=0.25 out=short")
    rarediag(f"{line} algo=iqn algo.risk=cvar algo.eta=0.25 out=long")
    assert results("short") == results("long")
    assert "a2c ignores cvar" in rarediag(f"{line} algo=a2c cvar=0.25").err
