"""solve, evaluate and recommend."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.objective import Objective
from rarediag.model import load_scenario
from rarediag.model.scenario_file import scenario_text
from rarediag.planning.advice import Case, Option, better_option
from tests import truth

DOCTORS5 = load_scenario("doctors5")
ORDER = "[oncologist,cardiologist,neurologist,dermatologist,radiologist]"


@pytest.fixture
def shuffled(tmp_path):
    """doctors5 with its specialists listed in another order, and in capitals."""
    text = (Path(__file__).parents[2] / "conf/env/doctors5.yaml").read_text()
    roster = "[Dermatologist, Radiologist, Neurologist, Cardiologist, Oncologist]"
    (tmp_path / "shuffled.yaml").write_text(text.replace(f"[{', '.join(DOCTORS5.specialists)}]", roster))
    return "shuffled.yaml"


def test_solve_warns_of_a_dominated_optimum(rarediag, summary):
    printed = rarediag("solve alpha=1 out=a").out
    result = summary("a")
    assert (result["score"], result["lower_bound"]) == pytest.approx((8.015742, 8.015742))
    assert result["proven"] is True
    assert all(text in printed for text in ("stochastically dominated", "0.200 more", "cvar=", "greedy", "most needed"))
    assert len(pd.read_csv("a/frontier.csv")) == 21
    assert "stochastically" not in rarediag("solve env=doctors5 alpha=1").out


def test_solve_with_a_fixed_opening(rarediag, summary):
    printed = rarediag("solve env=doctors5 'first=[Radiologist, neurologist]' out=a").out
    best = min(truth.score(*order) for order in truth.every_order(DOCTORS5, [4, 0]))
    assert summary("a")["order"][:2] == ["radiologist", "neurologist"]
    assert (summary("a")["score"], summary("a")["optimum"]["score"]) == pytest.approx((best, 3.2672))
    assert f"Fixing the opening costs {best - 3.2672:.3f}" in printed


def test_solve_out_of_time_says_so(rarediag, summary):
    assert "Not proven" in rarediag("solve seconds=0 out=a").out
    assert summary("a")["proven"] is False
    assert summary("a")["lower_bound"] < 5.439583 <= summary("a")["score"] + 1e-6


def test_evaluate_a_typed_order(rarediag, summary):
    rarediag(f"evaluate env=doctors5 order={ORDER} cvar=0.25 out=a")
    assert summary("a")["cost"] == pytest.approx(
        {"mean": 3.2672, "variance": 2.180871, "std": 2.180871**0.5, "median": 4, "p90": 5, "cvar": 4.983467}
        | {"exact": True}
    )
    assert summary("a")["last_rule_share"] == pytest.approx((0.2**2 + 0.4**4 * 0.1 + 0.8**4) / 3)
    assert pd.read_csv("a/diseases.csv")["disease"].tolist() == list(DOCTORS5.diseases)


def test_evaluate_a_run_on_another_scenario(rarediag, summary, trained, shuffled):
    run = trained("ppo")
    rarediag(f"evaluate run={run} stochastic=true out=own")
    rarediag(f"evaluate run={run} stochastic=true env={shuffled} out=other")
    assert summary("own")["cost"] == summary(run)["cost"] == pytest.approx(summary("other")["cost"])
    assert summary("own")["sampling"]["cost"] == pytest.approx(summary("other")["sampling"]["cost"])
    assert summary("own")["sampling"]["cost"]["mean"] > summary("own")["cost"]["mean"]


@pytest.mark.parametrize("seen", [[0, 1], [3, 4], [4, 3], []])
def test_the_planners_advice_agrees_with_brute_force(rarediag, seen):
    advice = json.loads(rarediag(f"recommend env=doctors5 seen=[{','.join(DOCTORS5.names(seen))}] json=true").out)
    for row in advice["next"]:
        rests = [
            shares[len(seen) :]
            for _, shares in truth.every_order(DOCTORS5, [*seen, *DOCTORS5.indices([row["specialist"]])])
        ]
        best = min(rest @ np.arange(1, len(rest) + 1) / rest.sum() for rest in rests)
        assert (row["remaining"]["mean"], row["chance"]) == pytest.approx((best, rests[0][0] / rests[0].sum()))
    means = [round(row["remaining"]["mean"], 9) for row in advice["next"]]
    assert (means, len(means)) == (sorted(means), 5 - len(seen))
    left = DOCTORS5.prevalence - truth.diagnosed_at(DOCTORS5, seen).sum(axis=1)
    assert [row["probability"] for row in advice["diseases"]] == pytest.approx(sorted(left / left.sum(), reverse=True))
    assert not list(Path().iterdir())


@pytest.mark.parametrize("is_trained", [True, False])
def test_an_agents_advice_is_that_of_the_thesiss_figure_7(rarediag, summary, trained, shuffled, is_trained):
    """The stored PPO run has hardly learned, and prefers the oncologist."""
    run = trained("qrdqn_var") if is_trained else Path(__file__).parents[1] / "stored/format1/ppo"
    line = f"recommend 'run={run}' seen=[NEUROLOGIST,cardiologist]"
    printed = rarediag(f"{line} figure=true out=a").out
    assert ("agent's std" if is_trained else "agent's probability") in printed
    assert "not medical advice" in printed
    expected = ("dermatologist", None) if is_trained else ("oncologist", "dermatologist")
    assert (summary("a")["next"][0]["specialist"], summary("a")["better"]) == expected
    assert ("The agent errs" in printed) != is_trained
    assert Path("a/distributions.png").exists()
    rarediag(f"{line} env={shuffled} out=b")
    assert [row["agent"] for row in summary("b")["next"]] == [row["agent"] for row in summary("a")["next"]]


def test_several_objectives_in_one_command(rarediag, summary):
    rarediag("solve -m env=doctors5 cvar=0.25,0.5 out=a")
    assert [summary(f"a/{i}")["score"] for i in (0, 1)] == pytest.approx([4.898133, 4.449067])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("solve alpha=1 cvar=0.1", "two different objectives"),
        ("solve cvar=10", "at most 1"),
        ("solve first=[oncologist,Oncologist]", "named twice"),
        ("evaluate", "either run=DIR or order="),
        ("evaluate env=doctors5 order=[oncologist]", "lacks neurologist, cardiologist"),
        ("evaluate run=nowhere", "no run at nowhere"),
        ("recommend seen=[nuerologist]", "did you mean 'neurologist'"),
        ("recommend seen=[a,[b]", "takes a list"),
        (f"recommend env=doctors5 seen={ORDER}", "no one left"),
        ("report", "needs run="),
        ("slove", "did you mean 'solve'"),
    ],
)
def test_refusals(refusal, line, cause):
    assert cause in refusal(line)
    assert not list(Path().iterdir())


def test_a_policy_needs_its_own_specialists(refusal, trained):
    assert "lacks generalist" in refusal(f"evaluate run={trained('ppo')} env=doctors10")


def test_a_closed_pipe_loses_no_file(tmp_path, summary):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [sys.executable, "-m", "rarediag", "solve", f"out={tmp_path}"], stdout=writing, stderr=writing
    )
    os.close(writing)
    assert done.returncode == 0
    assert summary(tmp_path)["proven"]


def test_a_policy_is_shown_beside_the_heuristics(rarediag, summary):
    """Greedy takes b for its 0.6, then a; most patients need a, so that rule opens with it."""
    Path("s.yaml").write_text(
        "specialists: [a, b, c]\ndraw: once\ndiseases:\n"
        "  - {name: x, prevalence: 3, rules: [{seen: [a], chance: 0.1}]}\n"
        "  - {name: y, prevalence: 1, rules: [{seen: [b], chance: 0.6}]}\n"
    )
    printed = rarediag("evaluate env=s.yaml order=[c,b,a] out=e").out
    assert summary("e")["greedy"]["cost"]["mean"] == pytest.approx(1 + 0.85 + 0.775)
    assert summary("e")["most_needed_first"]["cost"]["mean"] == pytest.approx(1 + 0.925 + 0.775)
    assert "2.625" in printed
    assert "2.700" in printed


@pytest.mark.parametrize(
    ("objective", "better"), [(Objective(), 1), (Objective(max_variance=1.7), None), (Objective(max_variance=0.5), 2)]
)
def test_an_agent_errs_only_by_its_own_objective(objective, better):
    """The means are 3.4, 3.2 and 4, and the variances 1.44, 3.24 and 0."""
    costs = [Distribution.of(np.array(values)) for values in ([2.2, 4.6], [1.4, 5.0], [4.0])]
    options = [Option([i], cost, 0.0) for i, cost in enumerate(costs)]
    found = better_option(Case.of(DOCTORS5, [], [], [], None), options, objective)
    assert (found and found.order[0]) == better


def test_the_advice_to_plan_for_the_tail_names_the_users_scenario(rarediag):
    Path("my clinic.yaml").write_text(scenario_text(DOCTORS5))
    printed = rarediag("solve 'env=my clinic.yaml' env.draw=per_visit alpha=3").out
    assert "`rarediag solve 'env=my clinic.yaml' env.draw=per_visit cvar=0.1`" in printed


def test_a_run_with_a_penalty_and_cvar_is_judged_by_both(rarediag, summary):
    rarediag("train env=doctors5 algo=iqn alpha=1 algo.risk=cvar algo.eta=0.1 steps=1280 evaluation.points=1 out=a")
    result = summary("a")
    assert result["score"] == pytest.approx(result["cost"]["cvar"] + result["cost"]["std"])
