"""simulate, fit and estimators, and the other commands on a fitted folder."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rarediag.model import load_scenario

ORDER = ["oncologist", "cardiologist", "neurologist", "dermatologist", "radiologist"]
SIMULATE = "simulate env=doctors5 patients=3000 dropout=0.1"


def test_the_same_patients_in_any_layout_give_the_same_result_and_leave_no_id(rarediag, summary):
    rarediag(f"{SIMULATE} out=long")
    rarediag(f"{SIMULATE} layout=table out=wide")
    log = pd.read_csv("long/visits.csv", parse_dates=["date"]).sample(frac=1, random_state=0)
    log["patient"] = "SECRET-" + (log["patient"] * 7 % 3001).astype(str)
    log.rename(columns={"patient": "N° dossier"}).to_csv("saved.csv", sep=";", date_format="%d/%m/%Y")
    printed = rarediag("fit log=saved.csv 'columns.patient=N° dossier' out=a").out
    rarediag("fit log=long/visits.csv seed=3 out=b")
    rarediag("fit log=wide/visits.csv out=c")
    assert summary("a") == summary("b")
    assert all(summary("b")[key] == summary("c")[key] for key in ("order", "plan", "gain", "verdict", "flow"))
    assert [summary("a")[key] for key in ("patients", "diagnosed")] == [3000, summary("long")["diagnosed"]]
    assert summary("a")["gain"]["estimate"] == pytest.approx(
        summary("a")["current_practice"]["mean"] - summary("a")["plan"]["mean"]
    )
    assert all(text in printed for text in ("Cohort flow", "Adjusted for", "no confounding", "patients who took it"))
    for content in printed.encode(), *(path.read_bytes() for path in Path("a").iterdir()):
        assert b"SECRET" not in content
        assert b"2020-" not in content


def test_every_command_carries_the_verdict(rarediag, summary):
    rarediag(f"{SIMULATE} out=log")
    log = pd.read_csv("log/visits.csv", parse_dates=["date"])
    log["date"] += pd.to_timedelta(log.index % 3, unit="D")
    log.to_csv("log/visits.csv", index=False)
    rarediag("fit log=log/visits.csv out=fit")
    fit = summary("fit")
    page, verdict = Path("fit/report.html").read_text(), fit["verdict"]
    assert (fit["finding"], fit["minimise"]) == ("gain", "days")
    assert all(
        text in page for text in (verdict, "Numbers at risk", "Cohort flow", "commonest pathways", "Assumptions")
    )
    for name, line in {
        "solve": "",
        "evaluate": f"order=[{','.join(fit['order'])}]",
        "train": "algo=qlearning steps=20000",
        "recommend": "",
    }.items():
        printed = rarediag(f"{name} env=fit {line} out={name}").out
        assert verdict in printed
        assert "falls for" not in printed
        assert summary(name)["verdict"] == verdict
    assert summary("evaluate")["cost"]["mean"] == pytest.approx(fit["plan"]["network_mean"])
    assert summary("recommend")["next"][0]["specialist"] == fit["plan"]["opening"][0]
    for line in "report run=train", "report run=fit", "recommend run=train", "simulate env=fit patients=50":
        assert verdict in rarediag(line).out
    assert verdict in Path("train/report.html").read_text()
    assert Path("fit/report.html").read_text() == page

    log = pd.read_csv("log/visits.csv").groupby("patient")["specialist"].agg(tuple)
    for row in json.loads(rarediag("recommend env=fit seen=[radiologist] json=true").out)["next"]:
        assert row["patients"] == sum(visits[:2] == ("radiologist", row["specialist"]) for visits in log)


def test_recommend_follows_the_adjusted_evidence_and_names_stay_text(rarediag, summary):
    # Easy cases go to <b>, who therefore looks best, though <i> does better with either kind of patient.
    rng, rows = np.random.default_rng(0), []
    for patient in range(3000):
        easy = patient % 2
        for k, name in enumerate(["<b>", "<i>"][:: 1 if rng.random() < 0.1 + 0.8 * easy else -1]):
            rows.append((patient, k, name, rng.random() < 0.05 + 0.6 * easy + 0.25 * (name == "<i>"), easy))
    pd.DataFrame(rows, columns=["patient", "date", "specialist", "diagnosed", "<u>"]).to_csv("log.csv", index=False)
    rarediag("fit log=log.csv by=<u> out=fit")
    assert not any(tag in Path("fit/report.html").read_text() for tag in ("<b>", "<i>", "<u>"))
    assert "opens as the plan does" in rarediag("solve env=fit out=solve").out
    assert summary("solve")["order"] == summary("fit")["order"] == ["<i>", "<b>"]
    assert summary("solve")["optimum"]["order"] == ["<b>", "<i>"]
    assert "does not speak for this one" in rarediag("evaluate env=fit order=[<b>,<i>]").out
    assert "1. <i>" in rarediag("recommend env=fit").out


def test_a_prior_and_groups(rarediag, refusal, summary):
    rarediag("simulate env=doctors5 patients=60 diseases=none out=log")
    assert "cannot tell" in rarediag("fit log=log/visits.csv prior=doctors5 prior_patients=1000 out=a").out
    assert summary("a")["plan"]["network_mean"] == pytest.approx(3.2672, abs=0.01)
    rarediag("solve env=a")
    rarediag("fit log=log/visits.csv 'groups={skin & scans: [dermatologist, radiologist]}' exclude=[neurologist] out=b")
    assert sorted(summary("b")["order"]) == ["cardiologist", "oncologist", "skin & scans"]
    assert "did you mean 'neurologist'" in refusal("fit log=log/visits.csv exclude=[nuerologist]")
    assert "no file at nowhere.csv" in refusal("fit log=nowhere.csv")
    assert "written as rules" in refusal("solve env=a env.draw=once")


def test_the_specialist_who_diagnoses_at_a_return_visit_gets_the_credit(rarediag, summary):
    rng, rows = np.random.default_rng(0), []
    for patient in range(400):
        order = rng.permutation(["eye", "genetics", "heart", "skin"]).tolist()
        visits = [*order[: order.index("genetics") + 2], "genetics"]  # one more while the test is under way
        rows += [(patient, k, name, k == len(visits) - 1) for k, name in enumerate(visits)]
    log = pd.DataFrame(rows, columns=["patient", "date", "specialist", "diagnosed"])
    log.to_csv("log.csv", index=False)
    rarediag("fit log=log.csv out=a")
    found, network = summary("a"), load_scenario("a")
    assert (found["order"][0], found["flow"]["at_return_visit"]) == ("genetics", 400)
    assert network.demand().tolist() == [0, 400, 0, 0]
    assert network.hazards(np.array([0]), np.array([1]))[0, 0] > 0.95
    # Those seen in between still cost a visit, under the plan as today.
    assert found["current_practice"]["mean"] == pytest.approx(log.groupby("patient")["specialist"].nunique().mean())
    assert found["plan"]["mean"] == pytest.approx(2, abs=0.05)


@pytest.mark.parametrize("layout", ["long", "table"])
def test_names_that_look_like_nothing_survive_a_log(rarediag, layout):
    Path("s.yaml").write_text(
        """specialists: ["NA", "0", "=sum", "'t Hart", "'NA"]
diseases:
  - {name: "None", prevalence: 2, rules: [{seen: ["NA"], chance: 0.9}]}
  - {name: "null", prevalence: 1, rules: [{seen: ["0"], chance: 0.6}]}
"""
    )
    rarediag(f"simulate env=s.yaml patients=200 layout={layout} out=log")
    rarediag("fit log=log/visits.csv out=fit")
    written, fitted = load_scenario("s.yaml"), load_scenario("fit")
    assert (set(fitted.specialists), fitted.diseases) == (set(written.specialists), written.diseases)


def test_the_keys_that_settle_a_reading(rarediag, refusal, summary):
    Path("v.csv").write_text("patient,date,specialist,stay\n1,01.02.21,a,7\n1,02.01.21,b,8\n2,03.01.21,a,9\n")
    Path("d.csv").write_text("patient,encounter\n1,8\n2,\n3,4\n4,5\n5,6\n")
    line = "fit log=v.csv diagnoses=d.csv columns.visit=stay diagnosis_columns.visit=encounter"
    rarediag(f"{line} dates=%d.%m.%y undated=ignore accept=[unmatched] out=a")
    assert [summary("a")["flow"][key] for key in ("after_diagnosis", "at_first_visit", "censored")] == [1, 1, 1]
    assert "no pattern" in refusal(f"{line} dates=%Q")
    assert "dates must be dayfirst" in refusal(f"{line} dates=ddmmyy")
    assert "needs diagnoses=" in refusal("fit log=v.csv columns.visit=stay")


def test_simulating_a_given_order(rarediag):
    rarediag(f"simulate env=doctors5 patients=40000 order=[{','.join(ORDER)}] out=a")
    log = pd.read_csv("a/visits.csv")
    assert (log["specialist"] == log.groupby("patient").cumcount().map(ORDER.__getitem__)).all()
    assert (len(log) / 40_000, log["diagnosed"].sum()) == (pytest.approx(3.2672, rel=0.01), 40_000)


def test_parameter_error_falls_as_the_root_of_the_sample(rarediag):
    rarediag("estimators sizes=[3000,48000] repeats=2 out=a")
    errors = pd.read_csv("a/errors.csv").groupby(["estimator", "patients"])["transition_error"].mean().unstack()
    assert (errors[3000] / errors[48000]).between(2.5, 6).all()
    assert Path("a/errors.png").exists()
