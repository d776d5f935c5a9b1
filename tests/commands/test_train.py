import errno
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from rarediag.commands import terminal
from rarediag.files import store
from rarediag.model import load_scenario
from rarediag.reports.blocks import Table
from rarediag.runs.loading import load_agent
from tests import truth

QUICK = "train env=doctors5 algo=dqn steps=1500 evaluation.points=5"


def test_what_a_run_writes_and_prints(rarediag, summary):
    printed = rarediag("train env=doctors5 algo=qrdqn_var alpha=0.5 steps=6400 out=run").out
    curves, result, scenario = pd.read_csv("run/curves.csv"), summary("run"), load_scenario("doctors5")
    assert (len(curves), curves["step"].iloc[-1], result["steps"], result["updates"]) == (500, 6400, 6400, 85)
    for moment in "mean", "variance":
        sampled = curves[f"reward_{moment}"]
        np.testing.assert_allclose(curves[f"reward_{moment}_smooth"], sampled.rolling(50, min_periods=1).mean())
        assert sampled.mean() == pytest.approx(curves[f"exact_reward_{moment}"].mean(), rel=0.04)
    mean, variance = truth.moments(
        np.arange(1, 6), truth.diagnosed_at(scenario, scenario.indices(result["order"])).sum(axis=0)
    )
    assert (result["cost"]["mean"], result["cost"]["variance"]) == pytest.approx((mean, variance))
    assert curves.iloc[-1][["exact_reward_mean", "exact_reward_variance"]].tolist() == pytest.approx([-mean, variance])
    assert result["regret"] == pytest.approx((mean + 0.5 * variance**0.5) / 4.005589 - 1, abs=1e-6)
    assert -5 < result["training_return"] < -3.2
    assert Path("run/curves.png").read_bytes().startswith(b"\x89PNG")
    assert all(text in printed for text in (" → ".join(result["order"]), "wandering", "4.065", "Regret", "Files: run"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("alpah=1", "did you mean 'alpha'"),
        ("+alpah=1", "did you mean 'alpha'"),
        ("algo=qrdqn_vr", "did you mean 'qrdqn_var'"),
        ("algo=ppo algo.kappa=1", "unknown key 'algo.kappa'"),
        ("algo.agent=os:system", "unknown key"),
        ("experiment=smok", "did you mean 'smoke'"),
        ("alpha=-1", "alpha must be a number from 0"),
        ("alpha=nan", "not nan"),
        ("alpha=0,5", "add -m"),
        ("alpha", "not key=value"),
        ("alpha=", "no value"),
        ("alpha=${nope}", "nope"),
        ("steps=0.5", "steps must be a whole number"),
        ("seed=true", "seed must be a whole number"),
        ("algo.net_arch=[64,-1]", "layer widths"),
        ("algo.learning_rate=0", "positive"),
        ("env=clinic.yaml", "no scenario file at clinic.yaml"),
        ("env=doctor10", "did you mean 'doctors10'"),
        ("env=CartPole-v1", "env=gym env.id=CartPole-v1"),
        ("algo=sac", "choose from a2c, c51"),
        ("env=choice(doctors5,doctors10)", "add -m"),
        ("env.draw=never", "per_visit or once"),
        ("hydra.run.dir=x", "out="),
        ("hydra/launcher=nope", "nope"),
        ("--alpha 1", "key=value"),
        ("-m alpha=0,1,-2", "not -2"),
        ("-m seed=range(1000000000)", "at most 10,000 jobs"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(refusal, tmp_path, arguments, cause):
    assert cause in refusal(f"train {arguments}")
    assert not list(tmp_path.iterdir())


def test_nothing_is_overwritten(rarediag, refusal, tmp_path):
    shutil.copy(Path(__file__).parents[2] / "conf/env/doctors5.yaml", "clinic.yaml")
    assert "cannot write to clinic.yaml/x" in refusal(f"{QUICK} out=clinic.yaml/x")
    assert "already holds other files" in refusal(f"{QUICK} out=.")
    line = f"{QUICK} env=clinic.yaml out=run"
    rarediag(line)
    before = {path: path.read_bytes() for path in Path("run").iterdir()}
    assert "nothing was trained" in rarediag(line).err
    assert "started with algo.batch_size=256, not 64" in refusal(f"{line} algo.batch_size=64")
    assert "already holds" in refusal("solve out=run")
    assert "already holds" in refusal(f"{line} -m seed=0,1")
    with store.holding(tmp_path / "run"):
        assert "in use by another" in refusal(line)
    Path("clinic.yaml").write_text(Path("clinic.yaml").read_text().replace("0.8", "0.7"))
    assert "clinic.yaml has changed" in refusal(line)
    assert {path: path.read_bytes() for path in Path("run").iterdir()} == before


@pytest.mark.usefixtures("unrendered")
def test_default_folders_differ_and_paths_are_taken_as_typed(rarediag):
    rarediag(QUICK)
    rarediag(QUICK)
    assert len(list(Path("outputs").glob("*/summary.json"))) == 2
    assert "[red]é ${x}, 007" in rarediag(QUICK + " 'out=[red]é ${x}, 007'").out
    assert Path("[red]é ${x}, 007/summary.json").exists()


def test_an_ignored_alpha_is_mentioned(rarediag, summary):
    assert "dqn ignores alpha" in rarediag(f"{QUICK} alpha=2 out=run").err
    assert summary("run")["objective"]["name"] == "mean"


def test_help_and_cfg(rarediag):
    assert "n_quantiles" in rarediag("train --help algo=qrdqn").out
    config = yaml.safe_load(rarediag("train algo=ppo --cfg job steps=1e5 algo.batch_size=${n_envs}").out)
    assert (config["steps"], config["algo"]["batch_size"], config["env"]["name"]) == (100_000, 64, "doctors10")
    jobs = list(yaml.safe_load_all(rarediag("train experiment=thesis_algorithms seed=3 --cfg job").out))
    assert [job["algo"].get("target_update_interval") for job in jobs] == [200, 200, 200, None, None]


def test_a_users_own_preset(rarediag, refusal):
    Path("mine/experiment").mkdir(parents=True)
    preset = "# @package _global_\ndefaults: [{override /algo: ppo}]\nenv: doctors5\nalgo: {n_epochs: 9}\n"
    Path("mine/experiment/nine.yaml").write_text(preset)
    config = yaml.safe_load(rarediag("train --config-dir mine experiment=nine --cfg job").out)
    assert (config["algo"]["n_epochs"], config["env"]["name"]) == (9, "doctors5")
    Path("mine/experiment/nine.yaml").write_text(preset.replace("n_epochs", "n_epoch"))
    assert "did you mean 'n_epochs'" in refusal("train --config-dir mine experiment=nine")
    Path("mine/experiment/nine.yaml").write_text(preset + "hydra: {run: {dir: elsewhere}}")
    assert "hydra.run.dir has no effect" in refusal("train --config-dir mine experiment=nine")


@pytest.mark.parametrize("algo", ["dqn", "ppo"])
def test_divergence_is_an_error_and_no_result(rarediag, algo):
    assert "diverged" in rarediag(f"{QUICK} algo={algo} steps=5000 algo.learning_rate=1e38 out=run", ok=False).err
    assert not Path("run/summary.json").exists()


def test_a_full_disk_and_a_damaged_checkpoint(rarediag, monkeypatch):
    write_bytes = Path.write_bytes

    def fill_up(path, content):
        if "curves.png" in path.name:
            write_bytes(path, content[:10])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write_bytes(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", fill_up)
        assert "cannot write run/curves.png: No space left" in rarediag(f"{QUICK} out=run", ok=False).err
    assert not list(Path("run").glob("*.png*"))
    curves = Path("run/curves.csv").read_bytes()
    Path("run/checkpoint.safetensors").write_bytes(b"half a checkpoint")
    assert "checkpoint.safetensors is damaged; delete it" in rarediag(f"{QUICK} out=run", ok=False).err
    Path("run/checkpoint.safetensors").unlink()
    rarediag(f"{QUICK} out=run")
    assert Path("run/curves.csv").read_bytes() == curves


@pytest.mark.usefixtures("unrendered")
def test_alpha_changes_what_is_learned(rarediag, summary):
    # Seeing `gamble` first costs 1 or 11, for a mean of 5 and a deviation of 4.9. Seeing `sure` first costs 10.
    rules = "[{seen: [gamble], chance: 0.6}, {seen: [sure], chance: 1}]"
    diseases = f"diseases: [{{name: d, prevalence: 1, rules: {rules}}}]"
    Path("c.yaml").write_text(f"specialists: [gamble, sure]\ncosts: {{gamble: 1, sure: 10}}\n{diseases}")
    for alpha, first, score in (0, "gamble", 5), (3, "sure", 10):
        rarediag(f"train env=c.yaml alpha={alpha} algo.n_quantiles=10 steps=16000 evaluation.points=2 out={alpha}")
        result = summary(str(alpha))
        assert (result["order"][0], result["score"], result["regret"]) == (first, pytest.approx(score), 0)


def test_hyperparameters_reach_the_agent(rarediag):
    rarediag(f"{QUICK} n_envs=3 seed=11 algo.batch_size=7 algo.gamma=0.5 out=run")
    agent = load_agent("run")
    assert (agent.n_envs, agent.seed, agent.batch_size, agent.gamma) == (3, 11, 7, 0.5)


def test_a_run_with_no_update_is_not_called_learned(rarediag):
    refused = rarediag(f"{QUICK} steps=128 out=run", ok=False)
    assert "before the first update" in refused.err
    assert "Learned" not in refused.out


@pytest.mark.parametrize(("given", "window"), [("", 3), ("evaluation.window=7", 7), ("evaluation.window=99", 30)])
@pytest.mark.usefixtures("unrendered")
def test_the_window_follows_the_points(rarediag, given, window):
    rarediag(f"train env=doctors5 algo=sarsa steps=3000 evaluation.points=30 {given} out=run")
    curves = pd.read_csv("run/curves.csv")
    assert curves["step"].tolist() == list(range(100, 3001, 100))
    np.testing.assert_allclose(curves["reward_mean_smooth"], curves["reward_mean"].rolling(window, 1).mean())


def test_a_choice_of_scenarios(rarediag):
    jobs = yaml.safe_load_all(rarediag("""train -m 'env=choice(doctors5, "a, b.yaml")' --cfg job""").out)
    assert [job["env"]["name"] for job in jobs] == ["doctors5", "a, b.yaml"]


def test_closed_standard_streams(tmp_path, summary):
    line = f"'{sys.executable}' -m rarediag recommend env=doctors5 out=advice >&- 2>&-"
    subprocess.run(line, shell=True, cwd=tmp_path, check=True)
    assert len(summary(tmp_path / "advice")["next"]) == 5


@pytest.mark.parametrize("width", [24, 40, 200])
def test_no_number_is_split_in_a_narrow_terminal(width, capsys, monkeypatch):
    numbers = [f"{1234567 * k:,}" for k in range(1, 7)]
    monkeypatch.setattr(terminal, "_console", lambda: terminal._Console(width=width))
    terminal.show(Table("Costs", ["", *["worst 10%"] * 6], [["most needed first", *numbers]]))
    printed = capsys.readouterr().out
    assert set(numbers) <= set(printed.split())
    assert max(map(len, printed.splitlines())) <= width
