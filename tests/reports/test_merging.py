"""Which runs pool, what they are called, and where a merged report goes."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rarediag as api
from rarediag.files import store
from rarediag.runs.folder import Settings
from rarediag.runs.grouping import setting_labels
from rarediag.runs.results import read_results

FORMAT1 = Path(__file__).parents[1] / "stored" / "format1"

pytestmark = pytest.mark.usefixtures("sheets")


def seeds_of(*sources):
    studies = read_results(*map(Path, sources)).studies
    return {(s.name, g.label): [run.settings.seed for run in g.runs] for s in studies for g in s.groups}


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_seeds_pool_across_sweeps_and_a_job_counts_once(runs, rarediag, summary):
    before = contents("two") | contents("more")
    printed = rarediag("report run=[more,two,./two/,more/seed-3]").out
    (folder,) = Path("outputs").iterdir()
    jobs = pd.read_csv(folder / "results.csv").query("scenario == 'doctors5' and setting == 'sarsa'")
    assert jobs["seed"].tolist() == [0, 1, 2, 3, 4]
    pooled = pd.read_csv(folder / "results_by_setting.csv").iloc[0]
    assert pooled["regret"] == pytest.approx(np.mean([summary(job)["regret"] for job in jobs["job"]]))
    assert (pooled["seeds"], pooled["regret_interval"]) == (5, "95% bootstrap interval")
    assert "Counted once" in printed and "seed-2 (as more/seed-2)" in printed
    assert "differ in more" not in printed
    assert contents("two") | contents("more") == before


def test_all_curves_holds_each_jobs_own(runs):
    curves = api.report(run=["long", "more"], out="r").tables.all_curves
    for job, rows in curves.groupby("job"):
        own = pd.read_csv(f"{job}/curves.csv")
        pd.testing.assert_frame_equal(rows[own.columns].reset_index(drop=True), own)
    assert curves.groupby("steps").size().to_dict() == {60: 12, 600: 4}


def test_runs_that_differ_never_pool_and_the_report_says_how(runs, rarediag):
    versions = store.read_record(Path("long/seed-0/versions.json"))
    store.write_record(Path("long/seed-0/versions.json"), versions | {"numpy": "0.9"})
    printed = rarediag("report run=[more,eager,long] out=r").out
    usual = Settings.read(Path("long/seed-0")).algo.epsilon
    assert pd.read_csv("r/results_by_setting.csv")[["setting", "seeds"]].values.tolist() == [
        [f"sarsa epsilon={usual:g} steps=60", 3],
        ["sarsa epsilon=0.75 steps=60", 1],
        [f"sarsa epsilon={usual:g} steps=600", 1],
    ]
    for line in "; 0.75 in eager", "steps: 60 in more, eager; 600 in long", "in more, eager; 0.9 in long":
        assert line in printed and line in Path("r/report.html").read_text()


def test_a_run_that_went_on_is_told_by_the_policy_that_it_started_from(runs, rarediag):
    for out, start, name, seed in ("p", 2, "x", 0), ("q", 2, "y", 1), ("r", 3, "x", 2):
        shutil.rmtree(name, ignore_errors=True)
        shutil.copytree(f"more/seed-{start}", name)
        rarediag(f"train init={name} seed={seed} out={out}")
    found = {
        label.partition("#")[0] + "#" * ("#" in label): seeds for (_, label), seeds in seeds_of(*"pqr", "more").items()
    }
    assert found == {"sarsa init=x": [0, 1], "sarsa init=x#": [2], "sarsa": [2, 3, 4]}


def labels(*jobs):
    settings = [Settings.of({"steps": 100} | job) for job in jobs]
    return setting_labels([(each.env_label, each) for each in settings])


def test_labels_tell_what_matters_and_no_more():
    assert (
        labels({"algo": "ppo"}, {"algo": "ppo", "env": "chain", "steps": 7}, {"algo": "ppo", "seed": 1}) == ["ppo"] * 3
    )
    assert labels({"algo": "dqn"}, {"algo": "dqn", "evaluation.window": 2}) == ["dqn"] * 2
    assert len(set(labels({"algo": "ppo"}, {"algo": "ppo", "env": "doctors5", "algo.gamma": 0.5}))) == 2
    assert len(set(labels({"alpha": 0.12345671}, {"alpha": 0.12345672}))) == 2
    tail = {"algo": "iqn", "algo.risk": "cvar"}
    assert labels(tail, tail | {"algo.eta": 0.1}) == ["iqn cvar η=0.1"] * 2
    assert (
        labels({"algo": "ppo"}, {"algo": "ppo", "evaluation.stochastic": True})[1] == "ppo evaluation.stochastic=true"
    )


def test_scenarios_are_told_by_their_content(runs, refusal):
    assert seeds_of("two", "moved")["clinic.yaml", "sarsa"] == [0, 1, 2, 7]
    assert seeds_of("moved", "edited") == {("copy.yaml", "sarsa"): [7], ("clinic.yaml", "sarsa"): [0]}
    assert "different scenarios that are both called clinic.yaml" in refusal("report run=[two,edited] out=r")
    assert not Path("r").exists()


def test_one_file_drawn_in_two_ways_is_two_scenarios(rarediag):
    rarediag("train -m hydra/launcher=basic algo=sarsa steps=9 env=doctors5 env.draw=once,per_visit out=s")
    assert [name for name, _ in seeds_of("s")] == ["doctors5 draw=once", "doctors5 draw=per_visit"]


def test_a_parent_is_searched_at_any_depth_and_keeps_the_users_files(runs, rarediag, refusal):
    Path("all/deep/er").mkdir(parents=True)
    shutil.move("more", "all/deep/er")
    shutil.move("moved", "all")
    shutil.copytree("long", "all/search/best")
    Path("all/search/trials.json").write_text("{}")
    shutil.copytree(FORMAT1 / "fit", "all/fit")
    Path("all/deep/config.yaml").write_text("mine: [")
    Path("all/deep/loop").symlink_to("..")
    rarediag("solve env=doctors5 out=all/solved")
    rarediag("report run=all/moved out=all/earlier")
    before = contents("all")
    for _ in range(2):
        rarediag("report run=all")
    assert pd.read_csv("all/results.csv")["job"].tolist() == [*(f"deep/er/more/seed-{n}" for n in (2, 3, 4)), "moved"]
    assert before.items() <= contents("all").items()

    Path("all/results.tex").write_text("my own table")
    before = contents("all")
    assert "results.tex is not as a report left it" in refusal("report run=all labels={sarsa:S}")
    assert contents("all") == before
    assert "already holds other files" in refusal("report run=[two,long] out=two")


def test_format_1_merges_with_regret_from_its_moments_and_no_seconds(runs, sheets, summary):
    shutil.copytree(FORMAT1, "old")
    report = api.report(run=["old", "more"], out="r")
    assert (report.scenarios, report.runs, len(report.missing)) == (["doctors5"], 9, 4)
    curves = report.tables.regret_curves
    old = curves[curves["setting"].str.startswith("qrdqn_var")]
    own, best = pd.read_csv("old/qrdqn_var/curves.csv"), summary("old/qrdqn_var")["optimum"]["score"]
    scores = 0.5 * own["exact_reward_variance"] ** 0.5 - own["exact_reward_mean"]
    assert old["regret"].tolist() == pytest.approx((scores / best - 1).tolist())
    assert old["regret"].iloc[-1] == pytest.approx(summary("old/qrdqn_var")["regret"])
    assert old["seconds"].isna().all()
    assert [label.split()[0] for label in sheets["Regret on doctors5, by seconds"]] == ["sarsa"]


@pytest.mark.parametrize("keys", ["algo=sarsa env=chain", "algo=frontier_q env=doctors5 alpha=2"])
def test_regret_from_the_moments_is_the_one_that_was_recorded(rarediag, keys):
    rarediag(f"train {keys} steps=400 evaluation.points=8 out=run")
    (run,) = read_results(Path("run")).studies[0].runs
    assert run.progress.regret.any()
    np.testing.assert_allclose(run._regret_from_moments(), run.progress.regret, atol=1e-9)


def test_the_function_prints_nothing_and_names_its_results(runs, capsys):
    report = api.report(run=[Path("two"), "long"], labels={"qlearning": "<b>Q</b>"}, out="r")
    assert capsys.readouterr() == ("", "")
    assert (report.folder, report.runs, report.scenarios) == (Path("r"), 13, ["doctors5", "clinic.yaml"])
    assert report.differences == {"steps": {"60": ["two"], "600": ["long"]}}
    aggregates = report.tables.aggregates.set_index("setting")
    regrets = report.tables.results.query("setting == 'sarsa steps=60'")["regret"].sort_values()
    assert aggregates.loc["sarsa steps=60", "iqm"] == pytest.approx(regrets[1:-1].mean())
    assert aggregates["iqm"].isna().tolist() == [False, False, True]
    html = report._repr_html_()
    assert "&lt;b&gt;Q" in html and "too few for an interval" in html and "lacks a scenario" in html


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("run=[two,gone]", "no run at gone"),
        ("run=[]", "run must be a folder, or a list"),
        ("run=[two", "run must be a folder, or a list"),
        ("run=empty", "empty does not hold a training run or a sweep"),
        ("run=two curves=[sarsa,ppo]", "unknown name 'ppo'; choose from 'sarsa', 'qlearning'"),
        ("run=two labels={ppo:P}", "choose from 'sarsa', 'qlearning', 'doctors5', 'clinic.yaml'"),
        ("run=two labels={sarsa:qlearning}", "two things would be called 'qlearning'"),
        ("run=two labels=SARSA", "labels must be pairs of names"),
        ("run=two figures=eps", "png or pdf or svg"),
        ("run=two width=0.5", "column, full, or inches"),
    ],
)
def test_refusals(runs, refusal, keys, cause):
    Path("empty").mkdir()
    assert cause in refusal(f"report {keys}")
    assert not Path("outputs").exists()
