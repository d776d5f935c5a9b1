"""Every command on scenarios with findings."""

import json
from pathlib import Path

import pandas as pd
import pytest

from rarediag.model import load_scenario
from rarediag.model.scenario_file import scenario_text
from tests import tree_truth

CLINIC = """\
specialists: [generalist, neurologist, cardiologist, geneticist]
costs: {generalist: 7, neurologist: 30, cardiologist: [20, 40], geneticist: [60, 60, 300]}
adherence: 0.9
draw: once
signs: {ataxia: [generalist, neurologist], <b>murmur: [generalist], rash: [geneticist]}
last_rule: false
diseases:
  - name: ataxic
    prevalence: 1
    signs: {ataxia: 0.9}
    rules: [{seen: [neurologist], chance: 0.9}]
  - name: cardiac
    prevalence: 2
    signs: {<b>murmur: 0.9, ataxia: 0.1}
    rules: [{seen: [cardiologist], chance: 0.8}]
  - name: genetic
    prevalence: 1
    signs: {rash: 0.5}
    rules: [{seen: [geneticist], chance: 0.95}]
"""


@pytest.fixture(autouse=True)
def clinic(rarediag):
    Path("clinic.yaml").write_text(CLINIC)
    return load_scenario("clinic.yaml")


def test_solve_shows_what_findings_are_worth(rarediag, summary):
    printed = rarediag("solve env=signs10 out=a").out
    result = summary("a")
    assert (result["cost"]["mean"], result["best_order"]["cost"]["mean"]) == pytest.approx((5.294365, 6.16))
    assert (result["proven"], result["cost"]["exact"], result["regret"]) == (True, True, 0)
    assert result["order"][:3] == ["dermatologist", "generalist", "gynecologist"]
    assert "no dermatologist sign → generalist (58.0% of patients" in printed
    assert "worth 14.1%" in printed


def test_the_page_unfolds_and_names_stay_text(rarediag, summary):
    rarediag("solve env=clinic.yaml out=a")
    page = Path("a/tree.html").read_text()
    assert "<details" in page
    assert "&lt;b&gt;murmur" in page
    assert "<b>" not in page
    undiagnosed = (0.1 + 2 * 0.2 + 0.05) / 4
    assert summary("a")["undiagnosed_share"] == pytest.approx(undiagnosed)
    assert pd.read_csv("a/diagnosed.csv")["the_plan"].iloc[-1] == pytest.approx(1 - undiagnosed)


@pytest.mark.parametrize(("algo", "steps"), [("ppo", 40_960), ("qrdqn_var", 64_000), ("qlearning", 400_000)])
def test_an_agent_learns_to_heed_signs(rarediag, summary, algo, steps):
    assert "Learned tree" in rarediag(f"train env=clinic.yaml algo={algo} steps={steps} evaluation.points=4 out=a").out
    result = summary("a")
    assert result["optimum"]["score"] <= result["score"] < result["best_order"]["score"]
    assert pd.read_csv("a/curves.csv")["exact_reward_mean"].iloc[-1] == pytest.approx(-result["cost"]["mean"])

    reordered = CLINIC.replace(
        "[generalist, neurologist, cardiologist, geneticist]", "[geneticist, generalist, neurologist, cardiologist]"
    )
    Path("other.yaml").write_text(reordered.replace("signs: {ataxia: [", "signs: {itch: [neurologist], Ataxia: ["))
    rarediag("evaluate run=a env=other.yaml out=b")
    assert summary("b")["cost"] == pytest.approx(result["cost"])
    advice = json.loads(rarediag("recommend run=a seen=[generalist] 'signs=[<b>murmur]' json=true").out)
    assert advice["next"][0]["specialist"] == "cardiologist"


def test_the_report_draws_an_agents_tree(rarediag, refusal):
    rarediag("train env=clinic.yaml algo=a2c steps=2560 evaluation.points=2 out=a")
    rarediag("report run=a")
    assert 'class="tree"' in Path("a/report.html").read_text()
    Path("fewer.yaml").write_text(CLINIC.replace("rash", "itch"))
    assert "the run's policy: unknown sign 'rash'" in refusal("evaluate run=a env=fewer.yaml")


def test_advice_agrees_with_brute_force(rarediag, clinic):
    line = "recommend env=clinic.yaml seen=[generalist] signs=[ATAXIA] absent=[rash] spent=7 json=true"
    advice = json.loads(rarediag(line).out)
    shares = clinic.prevalence * [0.9, 0.1 * 0.1, 0]
    shares /= shares.sum()
    best = tree_truth.least_loss(clinic, lambda total: total, ((0,), {0: True, 1: False, 2: False}, 0.0, shares))
    assert [row["probability"] for row in advice["diseases"]] == pytest.approx(shares[:2])
    assert (advice["next"][0]["specialist"], advice["absent"]) == ("neurologist", ["<b>murmur", "rash"])
    assert advice["next"][0]["remaining"]["mean"] == pytest.approx(best)
    assert advice["next"][0]["chance"] == pytest.approx((0.9 + 0.1 / 3) * 0.9 * shares[0] + 0.1 / 3 * 0.8 * shares[1])


def test_a_simulated_log_has_the_findings_and_the_costs(rarediag, summary):
    rarediag("simulate env=clinic.yaml patients=20000 order=[generalist,neurologist,cardiologist,geneticist] out=a")
    rarediag("evaluate env=clinic.yaml order=[generalist,neurologist,cardiologist,geneticist] out=b")
    log, exact = pd.read_csv("a/visits.csv"), summary("b")
    assert log["cost"].sum() / 20000 == pytest.approx(exact["cost"]["mean"], rel=0.02)
    assert summary("a")["censored"] / 20000 == pytest.approx(exact["undiagnosed_share"], abs=0.01)
    firsts = log.groupby("patient").head(1)
    assert (firsts["specialist"] == "generalist").mean() == pytest.approx(0.925, abs=0.01)
    found = firsts[firsts["specialist"] == "generalist"]["signs"].fillna("")
    assert found.str.contains("murmur").mean() == pytest.approx(0.45, abs=0.015)


def test_sampled_figures_show_their_error(rarediag, summary):
    names = [f"s{i}" for i in range(24)]
    rules = "".join(f"  - {{name: d{i}, prevalence: 1, rules: [{{seen: [s{i}], chance: 0.5}}]}}\n" for i in range(3))
    Path("wide.yaml").write_text(f"specialists: [{','.join(names)}]\nadherence: 0.7\ndiseases:\n{rules}")
    printed = rarediag(f"evaluate env=wide.yaml order=[{','.join(names)}] out=a").out
    cost = summary("a")["cost"]
    assert (cost["exact"], 0 < cost["error"] < 0.05) == (False, True)
    assert f"{cost['mean']:.3f} ± " in printed


def test_a_written_scenario_keeps_the_new_keys(clinic):
    Path("again.yaml").write_text(scenario_text(clinic.changed(background=0.25)))
    again = load_scenario("again.yaml")
    assert (again.adherence, again.last_rule, again.background) == (0.9, False, 0.25)
    assert again.visit_costs.listed[3].tolist() == [60, 60, 300]
    assert again.signs.finders.tolist() == [0b0011, 0b0001, 0b1000]
    assert again.signs.chances.tolist() == [[0.9, 0.1, 0.25], [0.25, 0.9, 0.25], [0.25, 0.25, 0.5]]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("rash: [geneticist]", "rash: []", "line 5: nobody can find the sign 'rash'"),
        ("rash: [geneticist]", "rash: [genetecist]", "line 5: unknown specialist 'genetecist'"),
        ("{rash: 0.5}", "{rahs: 0.5}", "line 18: unknown sign 'rahs'; did you mean 'rash'?"),
        ("{rash: 0.5}", "[rash]", "line 18: signs must be written as `key: value` pairs"),
        ("[20, 40]", "[]", "line 2: a list of costs takes 1 to 100 values, and this one has 0"),
        ("[20, 40]", str(list(range(1, 102))), "this one has 101"),
        ("signs: {ataxia: [", "signs: {" + "".join(f"s{i}: [generalist], " for i in range(248)) + "ataxia: [", "251"),
        ("adherence: 0.9", "adherence: 90", "line 3: adherence must be between 0 and 1, not 90; for 90% write 0.9"),
        ("last_rule: false", "last_rule: maybe", "line 6: last_rule must be true or false"),
        ("seen: [neurologist]", "seen: [neurologist, Neurologist]", "line 11: specialist 'Neurologist' is named twice"),
        ("draw: once", "draw: once\nnotes: &a [*a]", "nested without end"),
    ],
)
def test_a_faulty_file_gets_one_line(refusal, old, new, cause):
    Path("bad.yaml").write_text(CLINIC.replace(old, new))
    assert cause in refusal("solve env=bad.yaml")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("recommend env=clinic.yaml signs=[atxia]", "unknown sign 'atxia'; did you mean 'ataxia'?"),
        ("recommend signs=[ataxia]", "this scenario has no signs"),
        ("recommend env=clinic.yaml signs=[rash] absent=[Rash]", "both present and absent"),
        ("recommend env=clinic.yaml signs=[rash,ataxia]", "no disease of this scenario allows these findings"),
        ("train env=wide.yaml algo=sarsa", "too many signs for a tabular learner"),
    ],
)
def test_refusals(refusal, line, cause):
    many = "".join(f"s{i}: [generalist], " for i in range(70))
    Path("wide.yaml").write_text(CLINIC.replace("signs: {ataxia: [", f"signs: {{{many}ataxia: ["))
    assert cause in refusal(line)
