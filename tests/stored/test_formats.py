"""What a release stored must open in every later one. These folders were written once, and are never written again."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from rarediag.files import store, versions
from rarediag.files.arrays import read_arrays
from rarediag.model import load_scenario
from rarediag.model.patients import quiet_path
from rarediag.runs.loading import load_policy

STORED = Path(__file__).parent / "format1"
FORMAT2 = Path(__file__).parent / "format2"
BEGUN = "train env=doctors5 steps=3072 evaluation.points=6"


@pytest.mark.parametrize("algo", ["qrdqn_var", "ppo", "qlearning"])
def test_a_stored_run_opens(rarediag, summary, algo):
    shutil.copytree(STORED / algo, "run")
    policy, scenario = load_policy("run")
    assert scenario.names(quiet_path(scenario, policy)) == summary("run")["order"]
    rarediag("evaluate run=run out=again")
    assert summary("again")["cost"] == pytest.approx(summary("run")["cost"] | {"exact": True})
    assert "Final policies" in rarediag("report run=run").out


def test_a_stored_network_opens(rarediag, summary):
    fit = summary(STORED / "fit")
    rarediag(f"evaluate 'env={STORED / 'fit'}' order=[{','.join(fit['order'])}] out=again")
    assert summary("again")["cost"]["mean"] == pytest.approx(fit["plan"]["mean"])
    assert summary("again")["network_cost"]["mean"] == pytest.approx(fit["plan"]["network_mean"])
    assert "Run fit again" in rarediag(f"recommend 'env={STORED / 'fit'}'").out


def test_a_later_format_asks_for_an_upgrade(refusal, summary):
    shutil.copytree(STORED / "ppo", "run")
    Path("run/summary.json").write_text(json.dumps(summary("run") | {"format": versions.FORMAT + 1}))
    assert "upgrade rarediag" in refusal("evaluate run=run")


@pytest.mark.parametrize(
    ("algo", "keys"),
    [
        ("qrdqn_var", "alpha=0.5 algo.net_arch=[8] algo.n_quantiles=5 algo.buffer_size=512"),
        ("ppo", "algo.net_arch=[8]"),
        ("qlearning", ""),
    ],
)
def test_an_unfinished_run_goes_on_with_the_command_that_began_it(rarediag, summary, algo, keys):
    shutil.copytree(STORED / f"unfinished_{algo}", "run")
    measured = read_arrays(Path("run/checkpoint.safetensors"))["curves"]["rows"][:, 0]
    rarediag(f"{BEGUN} algo={algo} {keys} out=run")
    assert 1500 <= summary("run")["resumed_from_step"] < summary("run")["steps"] == 3072
    assert pd.read_csv("run/curves.csv")["reward_mean"][: len(measured)].tolist() == pytest.approx(measured)
    assert "Final policies" in rarediag("report run=run").out


def test_an_unfinished_sweep_reports_and_goes_on(rarediag, summary):
    shutil.copytree(STORED / "sweep", "s")
    assert "Missing: algo-a2c_seed-1: not finished" in rarediag("report run=s").out
    line = f"{BEGUN} -m hydra/launcher=basic algo=a2c,qlearning seed=0,1 algo.net_arch=[8] out=s"
    assert "3 of 4 jobs have finished" in rarediag(line).err
    assert summary("s/algo-a2c_seed-1")["resumed_from_step"] >= 1500
    assert pd.read_csv("s/results_by_setting.csv")["seeds"].tolist() == [2, 2]
    for path in (STORED / "sweep").glob("*_seed-0/*"):
        assert Path("s", path.parent.name, path.name).read_bytes() == path.read_bytes()


@pytest.mark.parametrize("name", ["scenario.yaml", "config.yaml", "curves.csv", "summary.json"])
def test_a_file_with_no_checksum_that_is_cut_at_a_lines_end_is_noticed(refusal, name):
    shutil.copytree(STORED / "ppo", "run")
    lines = Path("run", name).read_text().splitlines(keepends=True)
    for kept in range(0, len(lines), 1 + len(lines) // 50):
        Path("run", name).write_text("".join(lines[:kept]))
        assert f"{name} is damaged" in refusal("report run=run")


def test_migrations_run_in_turn(monkeypatch):
    monkeypatch.setattr(versions, "FORMAT", 3)
    steps = {n: lambda name, record, n=n: record | {"python": f"{record['python']} {name}:{n}"} for n in (1, 2)}
    monkeypatch.setattr(versions, "MIGRATIONS", steps)
    assert store.read_record(STORED / "ppo/versions.json")["python"].endswith(" versions.json:1 versions.json:2")


@pytest.mark.parametrize("name", ["tree", "frontier"])
def test_a_run_of_format_2_opens(rarediag, summary, name):
    shutil.copytree(FORMAT2 / name, "run")
    rarediag("evaluate run=run out=again")
    assert summary("again")["cost"] == pytest.approx(summary("run")["cost"])
    assert "Final policies" in rarediag("report run=run").out


def test_scenarios_of_format_2_open(rarediag, summary):
    rarediag(f"solve 'env={FORMAT2 / 'fit'}' out=plan")
    assert summary("plan")["verdict"] == summary(FORMAT2 / "fit")["verdict"]
    assert len(load_scenario(FORMAT2 / "built").diseases) == summary(FORMAT2 / "built")["diseases"]
