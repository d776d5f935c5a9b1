"""The commands on a scenario of real diseases."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rarediag.model import load_scenario
from rarediag.model.phenotypes.patient import OnePatient
from tests.knowledge.world import BUILD, BUILD_OMIM, packet

pytestmark = pytest.mark.usefixtures("scenario")
SECRET = "Jane-Doe-1984"


@pytest.fixture
def advice(rarediag):
    return lambda keys: json.loads(rarediag(f"recommend env=built json=true {keys}").out)


def test_advice_by_name_id_synonym_or_phenopacket(advice):
    typed = advice("'signs=[shaking, hp_40]' absent=[SCAR] seen=[skin]")
    assert (typed["signs"], typed["absent"]) == (["Tremor", "Heart"], ["Scar"])
    first, *_ = typed["diseases"]
    assert (first["id"], first["disease"], first["signs_for"][0]) == ("OMIM:6", "Beta 2 (OMIM:6)", "Tremor")
    assert sum(disease["probability"] for disease in typed["diseases"]) == pytest.approx(1)
    assert sorted(row["specialist"] for row in typed["next"]) == ["eye", "heart", "neuro"]
    assert (typed["next"][0]["specialist"], typed["next"][0]["look_for"][0]) == ("neuro", "Hand tremor")
    assert typed["next"][0]["remaining"]["error"] > 0

    text = packet(SECRET, "OMIM:8", [50, 40, 40, 777], absent=[32, 10])  # obsolete, repeated, unknown; contradicted
    snake = text.replace("phenotypicFeatures", "phenotypic_features").replace("excluded", "negated")
    for content in text.encode(), text.encode("utf-8-sig"), snake.encode("utf-16"):
        Path("p.json").write_bytes(content)
        read = advice("patient=p.json seen=[skin]")
        assert "unknown sign 'HP:0000777'" in read["passed_over"][0]
        assert read | {"passed_over": []} == typed


def test_signs_against_and_the_page(rarediag):
    Path("p.json").write_text(packet(SECRET, "OMIM:8", [12, 20], absent=[32]))
    rarediag(f"{BUILD_OMIM} shortlist=4 out=wide")
    printed = rarediag("recommend env=wide patient=p.json out=page figure=true")
    page = Path("page/patient.html").read_text()
    assert "&lt;b&gt;Zeta" in page
    assert "Scar (absent); Optic nerve loss (unexplained)" in page
    assert "More consultations are unlikely to help" in page
    assert SECRET not in page + printed.out + printed.err + Path("page/summary.json").read_text()


def test_more_visits_help_until_everyone_is_seen(advice):
    assert advice("signs=[Fatigue]")["prospects"]["more_visits_help"]
    done = advice("signs=[Heart] seen=[neuro,eye,skin,heart]")
    assert (done["next"], done["prospects"]["more_visits_help"]) == ([], False)


def test_a_name_with_a_comma_needs_no_quotes(rarediag, advice):
    Path("hp.obo").write_text(Path("hp.obo").read_text().replace("Hand tremor", "Tremor, of a hand"))
    shutil.rmtree("built")
    rarediag(f"{BUILD_OMIM} out=built")
    assert advice("'signs=[Rash, tremor,of a hand, Scar]'")["signs"] == ["Rash", "Tremor, of a hand", "Scar"]


@pytest.mark.parametrize(
    ("line", "content", "cause"),
    [
        ("recommend signs=[tremmor]", "", "did you mean 'Tremor'"),
        ("recommend absent=[HP:0000050]", "", "obsolete in HPO 2030-01-01; use HP:0000011"),
        ("recommend signs=[HP:0000013] absent=[Nerves]", "", "since 'Hand tremor' is a kind of it"),
        ("recommend patient=none.json", "", "none.json cannot be read: No such file"),
        ("recommend patient=p.json", '{"id": ', "p.json is not valid JSON"),
        ("recommend patient=p.json", "[1]", "is no phenopacket"),
        ("recommend patient=p.json", '{"id": "x", "members": []}', "a cohort or a family"),
        ("recommend patient=p.json", '{"phenotypicFeatures": [{"type": "Rash"}]}', "phenotypicFeatures.0.type is"),
        ("recommend patient=p.json", packet("x", "OMIM:5", [], [31]), "has no sign that is present"),
        ("recommend patient=p.json", packet("x", "OMIM:5", [777]), "no usable sign: unknown sign 'HP:0000777'"),
        ("recommend patient=p.json env=doctors5", "", "needs a scenario of real diseases"),
        ("evaluate cases=p.json env=doctors5", "", "needs a scenario of real diseases"),
        ("evaluate cases=p.json", packet("x", "OMIM:99", [31]), "a disease that the scenario lacks"),
        ("evaluate cases=nowhere", "", "no file or folder"),
        ("evaluate cases=built/signs.csv", "", "is not valid JSON"),
        ("estimators sizes=[100] repeats=1 out=e", "", "which a scenario from `build` does not have"),
        ("train algo=qlearning", "", "use ppo or qrdqn"),
    ],
)
def test_a_fault_is_named(refusal, line, content, cause):
    Path("p.json").write_text(content)
    assert cause in refusal(line if "env=" in line else f"{line} env=built")
    assert not Path("outputs").exists()


@pytest.fixture
def cases():
    files = {
        "a/1.json": packet("=1", "OMIM:7", [12, 20]),
        "a/2.json": packet("2", "omim:7", [12, 777]),
        "a/3.JSON": packet("3", "OMIM:7", [32]),
        "b/4.json": packet("4", "OMIM:8", [32, 40]),
        "b/5.json": packet("5", "OMIM:6", [13], paper="PMID:6"),
        "b/cut.json": packet("6", "OMIM:6", [13])[:40],
        "b/empty.json": packet("7", "OMIM:6", []),
        "b/other.json": packet("8", "OMIM:99", [13]),
        "b/._4.json": "\0",
    }
    for name, content in files.items():
        (path := Path("cases", name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)


def test_replay_averages_over_diseases_and_counts_what_it_cannot_use(rarediag, refusal, summary, cases):
    printed = rarediag("evaluate env=built cases=cases order=[heart,skin,eye,neuro] out=a")
    assert "b/cut.json is not valid JSON" in printed.err
    assert "b/empty.json has no sign" in printed.err
    table, result = pd.read_csv("a/cases.csv"), summary("a")
    assert table["case"].tolist() == ["'=1", "2", "3", "4", "5"]
    assert table["cited"].tolist() == [False, False, False, False, True]
    assert (table["rank"] == 1).tolist() == table["consultations"].notna().tolist() == [True, True, False, True, True]
    assert (result["used"], sum(result["unused"].values()), result["unknown_terms"]) == (5, 3, 1)
    uncited = result["uncited"]
    assert (uncited["cases"], uncited["diseases"], result["cited"]["cases"]) == (4, 2, 1)
    assert uncited["first"]["estimate"] == pytest.approx((2 / 3 + 1) / 2)
    visits = table[:4].fillna(4).groupby("disease")["consultations"].mean().mean()
    assert uncited["policies"]["given_order"]["consultations"]["estimate"] == pytest.approx(visits)
    assert list(uncited["policies"]) == ["given_order", "planner", "best_order", "wandering"]

    shutil.make_archive("store", "zip", "cases")
    rarediag("evaluate env=built cases=store.zip order=[heart,skin,eye,neuro] out=b")
    assert summary("b") == result
    rarediag(f"{BUILD} out=orpha")
    assert "build with catalogue=omim" in refusal("evaluate env=orpha cases=cases")


def test_solve_and_simulate_agree(rarediag, summary):
    assert "stay undiagnosed" in rarediag("solve env=built out=plan").out
    plan = summary("plan")
    assert (plan["proven"], plan["cost"]["exact"]) == (False, False)
    assert plan["cost"]["mean"] <= plan["best_order"]["cost"]["mean"] < plan["wandering"]["cost"]["mean"]
    assert plan["undiagnosed_share"] > 0
    diseases = pd.read_csv("plan/diseases.csv")
    assert (diseases["error"] > plan["cost"]["error"]).all()

    rarediag("simulate env=built patients=5000 seed=4 out=log")
    log = pd.read_csv("log/visits.csv")
    assert len(log) / 5000 == pytest.approx(plan["wandering"]["cost"]["mean"], abs=0.06)
    assert set(log.query("specialist == 'heart'")["signs"].dropna()) == {"Heart"}


def test_an_agent_learns_and_serves_another_build(rarediag, refusal, summary, advice, cases):
    assert "the presenting sign" in rarediag("train env=built algo=ppo steps=12800 evaluation.points=4 out=agent").out
    learned = summary("agent")
    assert learned["cost"]["mean"] < learned["wandering"]["cost"]["mean"] - 3 * learned["cost"]["error"]
    rarediag("evaluate run=agent cases=cases out=replayed")
    assert summary("replayed")["uncited"]["policies"]["agent"]["ever"]["estimate"] > 0.5
    assert advice("run=agent signs=[Rash]")["diseases"] == advice("signs=[Rash]")["diseases"]

    rarediag(f"{BUILD} shortlist=1 signs=[Skin] out=skin")
    rarediag("evaluate run=agent env=skin out=moved")
    assert summary("moved")["cost"]["error"] > 0
    Path("rules.yaml").write_text(
        "specialists: [neuro, eye, skin, heart]\ndiseases: "
        "[{name: a, prevalence: 1, rules: [{seen: [eye], chance: 1}]}]"
    )
    assert "needs a scenario from `rarediag build`" in refusal("evaluate run=agent env=rules.yaml")


def test_marfan_and_fabry_among_all_of_orphanet(rarediag):
    rarediag("build out=all")
    scenario = load_scenario("all")
    stories = {
        "ORPHA:558": ("tall stature, arachnodactyly, ectopia lentis, migraine", "rheumatology"),
        "ORPHA:324": ("angiokeratoma, acroparesthesia, hypohidrosis, proteinuria, myopia", "cardiology"),
    }
    for disease, (signs, specialty) in stories.items():
        patient = OnePatient(scenario, [], scenario.terms.find_all(signs.split(", ")), [])
        assert patient.ranks(patient.blank(), np.array([scenario.catalogue.ids.index(disease)])) <= 5
        assert scenario.specialists[patient.own_policy.referrals(patient.blank()).argmax()].startswith(specialty)
