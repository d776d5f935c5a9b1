import logging
import random
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import hydra
import numpy as np
import pytest
import torch

import rarediag as api
from rarediag.runs.training import Training

pytestmark = pytest.mark.usefixtures("unrendered")

SHORT = {"steps": 2048, "evaluation": {"points": 4}}
SERIAL = {"hydra/launcher": "basic", "env": "doctors5", **SHORT}


@pytest.mark.parametrize(
    "keys",
    [
        {"algo": "qrdqn_var", "env": "doctors5", "alpha": 0.5},
        {"algo": "frontier_q", "env": "doctors5"},
        {"algo": "sarsa", "env": "chain"},
        {"algo": "sarsa", "env": {"name": "gym", "id": "FrozenLake-v1"}},
    ],
)
def test_a_runs_attributes_are_its_summary(rarediag, summary, capsys, keys):
    run = api.train(**keys, **SHORT, out=Path("run"))
    assert capsys.readouterr() == ("", "")
    assert run.record() == {key: value for key, value in summary("run").items() if key not in ("format", "checksum")}
    assert run.tables.curves["step"].tolist() == run.tables.progress["step"].tolist() == [512, 1024, 1536, 2048]
    assert run.regret is None or run.tables.progress["regret"].iloc[-1] == pytest.approx(run.regret)
    assert keys["algo"] in repr(run)
    assert "<table" in run._repr_html_()


def test_python_and_the_command_give_one_result(rarediag):
    def train(seed):
        return api.train(algo={"name": "ppo", "net_arch": [8]}, seed=seed, **SHORT)

    with ThreadPoolExecutor() as pool:
        run, _ = pool.map(train, np.array([3, 4]))
    rarediag("train algo=ppo algo.net_arch=[8] seed=3 steps=2048 evaluation.points=4 out=run")
    assert (run.folder / "curves.csv").read_bytes() == Path("run/curves.csv").read_bytes()
    assert api.train(init=run).earlier_steps == 2048


def test_lists_and_ranges_sweep_inside_another_hydra_program(rarediag):
    logger = logging.getLogger("the caller's")
    with hydra.initialize(version_base=None), pytest.warns(UserWarning, match="a2c ignores alpha"):
        api.train(
            algo="a2c", alpha=np.array([0, 1]), seed=range(2), **{"algo.net_arch": [[4], [4, 4]]}, **SERIAL, out="s"
        )
    assert len(list(Path("s").glob("net_arch-*_seed-[01]/summary.json"))) == 4
    assert not logger.disabled


def test_a_failed_job_raises_once_the_others_are_reported(rarediag):
    with pytest.warns(UserWarning, match="diverged"), pytest.raises(api.UserError, match="1 of 2 jobs") as raised:
        api.train(algo={"name": "dqn", "learning_rate": [1e38, 0.01]}, **SERIAL)
    assert list(raised.value.report.missing) == ["learning_rate-1e-38"]
    with pytest.raises(api.UserError, match="gives no value"):
        api.train(seed=[])


def test_the_callers_generators_are_left_as_they_were(rarediag):
    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    before = states()
    api.train(init=api.train(algo="dqn", env="doctors5", **SHORT)).agent()
    api.tune(algo="a2c", env="doctors5", steps=2048, trials=1, repeats=1, confirm=6, workers=1)
    assert states() == before


@pytest.mark.parametrize("step", ["learn", "conclude"])
@pytest.mark.parametrize("seed", [0, [0, 1]])
def test_ctrl_c_reaches_the_caller(rarediag, monkeypatch, step, seed):
    original, handler = getattr(Training, step), signal.getsignal(signal.SIGINT)

    def interrupted(*arguments):
        signal.raise_signal(signal.SIGINT)
        return original(*arguments)

    monkeypatch.setattr(Training, step, interrupted)
    with pytest.raises(KeyboardInterrupt, match="repeat the command with out=s"):
        api.train(algo="sarsa", seed=seed, **SERIAL, out="s")
    assert signal.getsignal(signal.SIGINT) is handler


def test_a_result_keeps_its_folder_when_the_program_moves(rarediag, monkeypatch):
    runs = []
    for algo in "sarsa", "qlearning":
        Path(algo).mkdir()
        monkeypatch.chdir(algo)
        runs.append(api.train(algo=algo, env="doctors5", **SHORT, out="run"))
    assert [api.recommend(run=run).ranked_by for run in runs] == ["sarsa", "qlearning"]
