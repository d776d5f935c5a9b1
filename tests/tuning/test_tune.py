import json
import os
import shutil
import signal
import subprocess
import sys
import time
from importlib.resources import files
from pathlib import Path

import pandas as pd
import pytest
import yaml

import rarediag as api

QUICK = "tune algo=qlearning env=doctors5 steps=400 confirm=6 repeats=2 evaluation.points=4 workers=1"
NETWORK = "env=doctors5 steps=512 n_envs=16 confirm=6 repeats=1 evaluation.points=2 workers=1"


def printed_command(outcome):
    return next(line for line in outcome.out.splitlines() if line.startswith("rarediag train")).partition(" ")[2]


def test_the_confirmation_is_what_train_gives_from_any_folder(rarediag, summary, monkeypatch):
    shutil.copy(files("rarediag.conf") / "env/doctors5.yaml", "my ${clinic}.yaml")
    line = f"{QUICK} 'env=my ${{clinic}}.yaml' trials=14 space.epsilon=0.01..0.5 'out=a search'"
    command, found = printed_command(rarediag(line)), summary("a search")
    trials = pd.read_csv("a search/trials.csv")
    winner = trials[trials["state"] == "complete"].sort_values(["score", "curve_mean"]).iloc[0]
    assert trials["trial"].tolist() == list(range(14))
    assert found["best"]["settings"] == winner[["rate_exponent", "epsilon", "epsilon_exponent"]].to_dict()
    assert found["best"]["score"] == pytest.approx(sum(found["best"]["scores"]) / 6)

    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    seed = found["seeds"][4]
    rarediag(f"{command} seed={seed} out=best")
    rarediag(f"train algo=qlearning env=doctors5 steps=400 seed={seed} out=default")
    assert yaml.safe_load(Path("best/config.yaml").read_text())["algo"].items() >= found["best"]["settings"].items()
    for side in "best", "default":
        assert summary(side)["score"] == pytest.approx(found[side]["scores"][4])
        assert found[side]["regret"] == pytest.approx(found[side]["score"] / summary(side)["optimum"]["score"] - 1)


def test_a_search_is_extended_but_not_changed(rarediag, refusal, summary):
    shutil.copy(files("rarediag.conf") / "env/doctors5.yaml", "mine.yaml")
    line = f"{QUICK} env=mine.yaml"
    rarediag(f"{line} trials=3 out=grown")
    for change in "steps=500", "seed=1", "repeats=1", "space.rate_exponent=0.2..1", "algo.epsilon=0.5":
        assert f"was started with {change.partition('=')[0]}=" in refusal(f"{line} {change} out=grown")
    assert "does not hold a training run" in refusal("train algo=qlearning out=grown")
    for out in "grown", "whole":
        rarediag(f"{line} trials=18 confirm=7 out={out}")
    rarediag(f"{line} trials=2 confirm=7 env=./mine.yaml out=grown")
    assert summary("grown") == summary("whole")
    assert Path("grown/trials.csv").read_text() == Path("whole/trials.csv").read_text()

    Path("grown/trials.json").write_text(Path("grown/trials.json").read_text().replace("complete", "pruned", 1))
    assert "trials.json is damaged; delete it" in refusal(f"{line} out=grown")
    Path("mine.yaml").write_text(Path("mine.yaml").read_text() + "adherence: 0.9\n")
    assert "mine.yaml has changed" in refusal(f"{line} out=whole")


def test_failed_trials_are_recorded_and_the_search_goes_on(rarediag, refusal, summary):
    line = f"tune algo=a2c {NETWORK} only=[] space.n_steps=4,1000"
    assert "no trial beat the defaults" in rarediag(f"{line} space.learning_rate=0.005,1e29 out=some").out
    errors = pd.read_csv("some/trials.csv").set_index(["n_steps", "learning_rate"])["error"]
    assert "diverged" in errors[4, 1e29] and "an update takes" in errors[1000, 0.005]
    assert summary("some")["trials"] == {"complete": 1, "pruned": 0, "failed": 3}
    assert summary("some")["verdict"] == "no difference shown"
    assert "all 2 trials failed; the first: steps=512 is less" in refusal(f"{line} space.n_steps=500,1000 out=all")
    assert pd.read_csv("all/trials.csv")["state"].tolist() == ["failed", "failed"]


def test_on_a_benchmark_the_score_is_an_exact_reward(tmp_path, capsys):
    found = api.tune(env="chain", algo="qlearning", steps=300, trials=4, confirm=6, workers=1, out=tmp_path)
    trials = found.tables.trials
    assert capsys.readouterr() == ("", "")
    assert trials["score"][found.winner] == trials["score"].max() > trials["score"].min() > 0
    assert found.gain.estimate == pytest.approx(found.best.score - found.default.score)
    assert found.exact and found.best.regret == pytest.approx(1 - found.best.score / found.optimum.score)
    assert "higher is better" in found._repr_html_()


def test_on_gymnasium_the_score_is_a_sampled_reward(rarediag, summary):
    env = "env=gym env.id=CartPole-v1 env.kwargs.max_episode_steps=3"
    command = printed_command(rarediag(f"tune algo=a2c {NETWORK} {env} steps=64 trials=1 out=t"))
    assert (summary("t")["best"]["score"], summary("t")["best"]["regret"], summary("t")["exact"]) == (3, None, False)
    assert "max_episode_steps: 3" in rarediag(f"{command} --cfg job").out


def test_a_searched_objective_does_not_move_the_yardstick(rarediag, summary):
    keys = f"algo=qrdqn algo.learning_starts=0 algo.n_quantiles=5 algo.batch_size=8 {NETWORK} steps=64"
    rarediag(f"tune {keys} only=[] space.risk=mean,cvar out=t")
    rarediag(f"train {keys.partition(' confirm')[0]} steps=64 algo.risk=cvar seed=1000 evaluation.points=1 out=run")
    score = pd.read_csv("t/trials.csv").set_index("risk")["score"]["cvar"]
    assert score == pytest.approx(summary("run")["cost"]["mean"]) != summary("run")["score"]


def test_a_users_algorithm_is_tuned_by_workers_and_survives_one_that_dies(rarediag, summary):
    Path("mine/algo").mkdir(parents=True)
    Path("mine/algo/frail.yaml").write_text("defaults: [qlearning, _self_]\nabout: {agent: 'frail:Frail'}\n")
    Path("mine/frail.py").write_text(
        "import os\n"
        "from rarediag.agents.tabular.classical import QLearning\n"
        "class Frail(QLearning):\n"
        "    def __init__(self, *arguments, **settings):\n"
        "        if settings['epsilon'] == 0.5:\n"
        "            os._exit(1)\n"
        "        super().__init__(*arguments, **settings)\n"
    )
    keys = "algo=frail workers=2 only=[] space.epsilon=0.5,0.25"
    command = printed_command(rarediag(f"{QUICK} --config-dir mine {keys} 'out=a search'"))
    assert "killed" in pd.read_csv("a search/trials.csv").set_index("epsilon")["error"][0.5]
    rarediag(f"{command} seed=1100 out=run")
    assert summary("run")["score"] == pytest.approx(summary("a search")["best"]["scores"][0])
    assert yaml.safe_load(Path("run/config.yaml").read_text())["algo"]["epsilon"] == 0.25


def test_several_algorithms_are_tuned_in_turn(rarediag, summary):
    assert "#1: algo=qlearning\n" in rarediag(f"{QUICK} -m algo=sarsa,qlearning trials=2 out=t").err
    assert [summary(f"t/{number}")["algo"] for number in range(2)] == ["sarsa", "qlearning"]


def test_a_search_survives_signals_and_gives_the_unbroken_result(rarediag, refusal, summary):
    line = f"{QUICK} trials=40"

    def started(trials):
        command = [sys.executable, "-m", "rarediag", *line.split(), "workers=2", "out=broken"]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, start_new_session=True)
        ledger = Path("broken/trials.json")
        while not ledger.exists() or len(json.loads(ledger.read_text())["trials"]) < trials:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.002)
        process.send_signal(signal.SIGSTOP)  # or it might finish first
        return process

    process = started(3)
    assert "in use by another" in refusal(f"{line} out=broken")
    os.killpg(process.pid, signal.SIGINT)
    process.send_signal(signal.SIGCONT)
    assert process.communicate()[1] == "rarediag: stopped; to go on, repeat the command with out=broken\n"
    assert process.returncode == 130

    process = started(14)
    process.kill()
    process.communicate()  # returns once the workers, which share its pipe, have gone too
    assert not Path("broken/summary.json").exists()

    for out in "broken", "whole":
        rarediag(f"{line} out={out}")
    assert Path("broken/trials.json").read_text() == Path("whole/trials.json").read_text()
    assert summary("broken")["trials"]["pruned"] > 0
