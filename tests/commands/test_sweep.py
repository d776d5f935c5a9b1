import os
import signal
import subprocess
import sys
import time
from html.parser import HTMLParser
from pathlib import Path

import pandas as pd
import pytest

from rarediag.api.jobs import launching
from rarediag.runs.sweep import Launch

SERIAL = "train -m hydra/launcher=basic env=doctors5 steps=2048 evaluation.points=8"
LONG = "train -m env=doctors5 algo=dqn seed=0,1,2 steps=96000 evaluation.points=20"


def curves(folder):
    return {path.parent.name: path.read_bytes() for path in Path(folder).glob("*/curves.csv")}


def start(line):
    command = [sys.executable, "-m", "rarediag", *line.split()]
    return subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
    )


def wait_for(process, pattern):
    while not list(Path().glob(pattern)):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)


def test_a_sweep_its_tables_and_its_second_run(rarediag, summary):
    line = f"{SERIAL} algo=qrdqn_var,ppo alpha=0,2 seed=0,1 algo.n_quantiles=9 out=s"
    assert "run once" in rarediag(line).err
    jobs, settings = pd.read_csv("s/results.csv"), pd.read_csv("s/results_by_setting.csv")
    assert settings[["algo", "alpha", "seeds"]].values.tolist() == [
        ["qrdqn_var", 0, 2],
        ["qrdqn_var", 2, 2],
        ["ppo", 0, 2],
    ]
    assert jobs["regret"].tolist() == pytest.approx([summary(f"s/{name}")["regret"] for name in jobs["job"]])
    assert settings["regret"].tolist() == pytest.approx(jobs["regret"].to_numpy().reshape(3, 2).mean(axis=1))
    assert settings["share_reached"].tolist() == (jobs["regret"] == 0).to_numpy().reshape(3, 2).mean(axis=1).tolist()
    assert pd.read_csv("s/all_curves.csv").groupby("job").size().tolist() == [8] * 6

    written = {path: path.stat().st_mtime_ns for path in Path("s").glob("*/*.*") if path.name != ".lock"}
    assert "6 of 6 jobs have finished" in rarediag(line).err
    assert written == {path: path.stat().st_mtime_ns for path in written}
    assert "started with steps=2048, not 4096" in rarediag(f"{line} steps=4096", ok=False).err
    rarediag("report run=s out=again")
    for name in "report.html", "results.csv", "frontier.png", "curves_by_alpha.png":
        assert Path("again", name).read_bytes() == Path("s", name).read_bytes()


@pytest.mark.usefixtures("unrendered")
def test_a_failed_job_stops_no_other(rarediag):
    outcome = rarediag(f"{SERIAL} algo=dqn algo.learning_rate=1e38,0.01 out=s", ok=False)
    assert "Job learning_rate-1e-38 failed: training diverged" in outcome.err
    assert "1 of 2 jobs have no result" in outcome.err
    assert list(curves("s")) == ["learning_rate-0.01"]
    assert "training diverged" in Path("s/report.html").read_text()


def test_names_stay_text(rarediag):
    name, disease = "<script>alert(1)</script> $x^$", "=1+1 <img src=x>"
    rules = f"[{{seen: ['{name}'], chance: 0.5}}]"
    Path("c.yaml").write_text(
        f"specialists: ['{name}', b]\ndiseases: [{{name: '{disease}', prevalence: 1, rules: {rules}}}]"
    )
    rarediag("train env=c.yaml algo=a2c steps=256 out=run")
    rarediag("report run=run")
    rarediag("recommend env=c.yaml figure=true")
    rarediag("evaluate run=run out=e")
    tags, texts, parser = [], [], HTMLParser()
    parser.handle_starttag, parser.handle_data = lambda *tag: tags.append(tag), texts.append
    parser.feed(Path("run/report.html").read_text())
    assert {name, disease} <= set(texts)
    assert "script" not in dict(tags)
    assert all(
        value.startswith("data:") for _, attributes in tags for key, value in attributes if key in ("src", "href")
    )
    assert pd.read_csv("e/diseases.csv")["disease"][0] == "'" + disease


@pytest.mark.usefixtures("unrendered")
def test_a_sweep_survives_signals_and_gives_the_serial_results(rarediag, refusal):
    process = start(f"{LONG} out=broken")
    wait_for(process, "broken/*/checkpoint.safetensors")
    assert "in use by another" in refusal(f"{LONG} out=broken")
    os.killpg(process.pid, signal.SIGINT)
    stderr = process.communicate()[1]
    assert (process.returncode, "Traceback" in stderr, "out=broken" in stderr) == (130, False, True)

    process = start(f"{LONG} out=broken")
    wait_for(process, "broken/*/summary.json")
    process.kill()
    process.communicate()  # returns once the workers, which share its pipe, have gone too

    for folder in "broken", "whole":
        rarediag(f"{LONG} hydra/launcher=basic out={folder}")
    assert len(curves("whole")) == 3
    assert curves("broken") == curves("whole")


def test_sigterm_stops_a_run_at_a_checkpoint(rarediag):
    process = start("train algo=a2c steps=100000000 out=run")
    wait_for(process, "run/versions.json")
    process.terminate()
    assert "to go on, repeat the command with out=run" in process.communicate()[1]
    assert Path("run/checkpoint.safetensors").exists()


@pytest.mark.usefixtures("unrendered")
def test_through_submitit(rarediag):
    rarediag(f"{SERIAL} algo=sarsa seed=0,1 out=serial")
    rarediag(f"{SERIAL.replace('basic', 'submitit_local')} algo=sarsa seed=0,1 out=cluster")
    assert len(curves("serial")) == 2
    assert curves("cluster") == curves("serial")


@pytest.mark.parametrize("launcher", ["basic", "joblib"])
def test_ctrl_c_hands_the_launcher_no_more_jobs(launcher):
    process = start(f"train -m hydra/launcher={launcher} algo=sarsa env=doctors5 steps=100000000 seed=range(40) out=s")
    wait_for(process, "s/.launch-*")
    os.killpg(process.pid, signal.SIGINT)
    stderr = process.communicate()[1]
    assert (process.returncode, "Stopping" in stderr, "Traceback" in stderr) == (130, True, False)


def test_a_queue_runs_out_when_its_launch_closes(tmp_path):
    launch, taken = Launch.open(tmp_path), []
    for job in launching._Queue(["a", "b", "c"], launch):
        taken += job
        launch.close()
    assert taken == ["job='a'"]


def test_a_cluster_gets_arrays_of_a_size_that_it_takes(rarediag, monkeypatch):
    arrays = []
    monkeypatch.setattr(launching, "_ARRAY_SIZE", 2)
    monkeypatch.setattr(launching.Sweep, "_submit", lambda self, names: arrays.append(names))
    rarediag(f"{SERIAL.replace('basic', 'slurm')} algo=sarsa seed=range(5) out=s", ok=False)
    assert arrays == [["seed-0", "seed-1"], ["seed-2", "seed-3"], ["seed-4"]]
