from pathlib import Path

import numpy as np
import pytest
import yaml

from rarediag import algorithms
from rarediag.config import SETTINGS, FitSettings, RecommendSettings, SolveSettings, TrainSettings
from rarediag.config.hyperparameters import hyperparameters_of
from rarediag.config.training import BENCHMARK_NAMES
from rarediag.errors import UserError
from rarediag.model.benchmarks import BENCHMARKS


def test_keywords_give_what_the_command_line_does(rarediag):
    printed = rarediag("train env=chain algo=ppo algo.n_epochs=2 steps=1e3 evaluation.patients=5 out=a,b --cfg job").out
    keywords = TrainSettings.of(
        {"algo.n_epochs": np.int64(2)}, env="chain", algo="ppo", steps=1e3, evaluation={"patients": 5}, out=Path("a,b")
    )
    assert yaml.safe_load(printed) == keywords.plain()
    assert (keywords.algo.n_epochs, keywords.steps, keywords.out) == (2, 1000, "a,b")
    assert (type(keywords.steps), type(SolveSettings.of(alpha=1).alpha)) == (int, float)


def test_defaults_follow_the_kind_of_environment():
    kinds = {"env": "doctors5"}, {"env": "chain"}, {"env": "gym", "env.id": "CartPole-v1"}
    found = [(job.n_envs, job.evaluation.points, job.algo.gamma) for job in map(TrainSettings.of, kinds)]
    assert found == [(64, 500, 1), (8, 500, 0.99), (8, 50, 0.99)]
    assert set(BENCHMARK_NAMES) == set(BENCHMARKS)


@pytest.mark.parametrize(
    ("keys", "given", "message"),
    [
        (SolveSettings, {"cvar": 0}, "cvar must be a share above 0 and at most 1, such as 0.1, not 0"),
        (SolveSettings, {"alpha": None}, "alpha must be a number from 0 to 1e12, not null"),
        (SolveSettings, {"alpha": "1"}, "alpha must be a number from 0 to 1e12, not the text '1'"),
        (SolveSettings, {"env.drw": "once"}, "unknown key 'env.drw'; did you mean 'env.draw'?"),
        (SolveSettings, {"env": ["a"]}, "env must be text, not [a]"),
        (RecommendSettings, {"spent": -1}, "spent must be a number from 0 to 1e12, not -1"),
        (RecommendSettings, {"json": 1}, "json must be true or false, not 1"),
        (RecommendSettings, {"seen": "abc"}, "seen must be a list of names, not abc"),
        (FitSettings, {"columns.patient": []}, "columns.patient must be a name, or a list of names, not []"),
        (TrainSettings, {"algo.tau": 2}, "algo.tau must be a share above 0 and at most 1, such as 0.1, not 2"),
        (TrainSettings, {"algo.kapa": 2}, "unknown setting of qrdqn_var 'kapa'; did you mean 'kappa'?"),
    ],
)
def test_a_refusal_names_the_key_and_what_it_takes(keys, given, message):
    with pytest.raises(UserError) as refused:
        keys.of(given)
    assert str(refused.value) == message


@pytest.mark.parametrize("command", SETTINGS)
def test_help_lists_every_key_with_its_default(rarediag, command):
    shown = yaml.safe_load(rarediag(f"{command} --help").out.split("\n\n")[3])
    defaults = yaml.safe_load(rarediag(f"{command} --cfg job").out)
    assert list(shown) == list(defaults)
    assert all(shown[key] == defaults[key] for key in shown.keys() - {"algo", "n_envs", "evaluation"})


def test_help_on_several_algorithms_and_a_users_presets(rarediag):
    Path("mine/experiment").mkdir(parents=True)
    Path("mine/experiment/nine.yaml").write_text("# @package _global_\nseed: 9")
    printed = rarediag("train -m algo=ppo,dqn --config-dir mine --help").out
    assert all(text in printed for text in ("n_epochs: 4", "huber: false", "nine, risk"))


def test_findings_are_names(rarediag):
    config = yaml.safe_load(rarediag("recommend 'signs=[no, HP:1, 007]' 'absent=a b' spent=0 --cfg job").out)
    assert (config["signs"], config["absent"], config["spent"]) == (["no", "HP:1", "007"], ["a b"], 0)


def test_a_preset_under_the_command_line(rarediag):
    Path("mine/experiment").mkdir(parents=True)
    preset = (
        "defaults: [{override /algo: ppo}]\nalgo: {n_steps: 9}\nseed: ${algo.n_steps}\nn_envs: {gym: 2, elsewhere: 3}"
    )
    Path("mine/experiment/p.yaml").write_text(f"# @package _global_\n{preset}")
    line = "train --config-dir mine experiment=p algo=dqn,ppo 'out=${x}' --cfg job"
    dqn, ppo = yaml.safe_load_all(rarediag(line).out)
    assert (dqn["algo"]["name"], dqn["algo"]["batch_size"], ppo["algo"]["batch_size"]) == ("dqn", 256, 512)
    assert (dqn["algo"]["n_steps"], dqn["seed"], dqn["n_envs"], dqn["out"]) == (9, 9, 3, "${x}")


def test_an_algorithms_own_key_is_checked_by_the_type_of_its_default():
    defaults = {"scale": 5.0, "heads": 0, "twin": False, "widths": [3, 4], "cap": None, "delta": 1.0}
    keys = hyperparameters_of(algorithms.Algorithm("mine", defaults, "module:Class"), "pathways")
    assert keys.of(scale=2, cap=7, delta=3).for_agent() == defaults | {"scale": 2.0, "cap": 7, "delta": 3.0}
    for key, value in ("scale", "big"), ("heads", 0.5), ("twin", 1):
        with pytest.raises(UserError, match=f"algo.{key} must be"):
            keys.of({key: value})
