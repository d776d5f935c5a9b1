"""simulate, fit and estimators, and the other commands on a fitted folder."""

import json
from pathlib import Path

import pandas as pd
import pytest

ORDER = ["oncologist", "cardiologist", "neurologist", "dermatologist", "radiologist"]
SIMULATE = "simulate env=doctors5 patients=3000 dropout=0.1"


def test_the_same_patients_in_any_layout_give_the_same_result_and_leave_no_id(rarediag, summary):
    rarediag(f"{SIMULATE} out=long")
    rarediag(f"{SIMULATE} layout=table out=wide")
    log = pd.read_csv("long/visits.csv", parse_dates=["date"]).sample(frac=1, random_state=0)
    log["patient"] = "SECRET-" + (log["patient"] * 7 % 3001).astype(str)
    log.rename(columns={"patient": "N° dossier"}).to_csv("saved.csv", sep=";", date_format="%d/%m/%Y")
    printed = rarediag("fit log=saved.csv 'columns.patient=N° dossier' out=a").out
    rarediag("fit log=long/visits.csv out=b")
    rarediag("fit log=wide/visits.csv out=c")
    assert summary("a") == summary("b") == summary("c")
    assert [summary("a")[key] for key in ("patients", "diagnosed")] == [3000, summary("long")["diagnosed"]]
    assert summary("a")["gain"]["estimate"] == pytest.approx(
        summary("a")["current_practice"]["mean"] - summary("a")["plan"]["mean"]
    )
    assert all(text in printed for text in ("Cohort flow", "Kaplan–Meier", "no confounding", "patients who took it"))
    for content in printed.encode(), *(path.read_bytes() for path in Path("a").iterdir()):
        assert b"SECRET" not in content
        assert b"2020-" not in content


def test_every_command_shows_the_held_out_estimate_first(rarediag, summary):
    rarediag(f"{SIMULATE} out=log")
    rarediag("fit log=log/visits.csv out=fit")
    plan = summary("fit")
    for name, line in {
        "solve": "",
        "evaluate": f"order=[{','.join(plan['order'])}]",
        "train": "algo=ppo steps=20480",
    }.items():
        printed = rarediag(f"{name} env=fit {line} out={name}").out
        assert printed.index("held-out estimate") < printed.index("in the network")
    for name in "solve", "evaluate":
        assert summary(name)["cost"]["mean"] == plan["plan"]["mean"] != summary(name)["network_cost"]["mean"]
    rarediag("report run=train")
    assert "held-out estimate" in Path("train/report.html").read_text()

    log = pd.read_csv("log/visits.csv").groupby("patient")["specialist"].agg(tuple)
    for row in json.loads(rarediag("recommend env=fit seen=[radiologist] json=true").out)["next"]:
        assert row["patients"] == sum(visits[:2] == ("radiologist", row["specialist"]) for visits in log)
    assert "patients behind it" in rarediag("recommend run=train").out
    rarediag("simulate env=fit patients=50")


def test_a_prior_and_groups(rarediag, refusal, summary):
    rarediag("simulate env=doctors5 patients=60 diseases=none out=log")
    assert "cannot tell" in rarediag("fit log=log/visits.csv prior=doctors5 prior_patients=1000 out=a").out
    assert summary("a")["plan"]["network_mean"] == pytest.approx(3.2672, abs=0.01)
    rarediag("solve env=a")
    rarediag("fit log=log/visits.csv 'groups={skin & scans: [dermatologist, radiologist]}' exclude=[neurologist] out=b")
    assert sorted(summary("b")["order"]) == ["cardiologist", "oncologist", "skin & scans"]
    assert "did you mean 'neurologist'" in refusal("fit log=log/visits.csv exclude=[nuerologist]")
    assert "no file at nowhere.csv" in refusal("fit log=nowhere.csv")
    assert "was fitted" in refusal("solve env=a env.draw=once")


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
