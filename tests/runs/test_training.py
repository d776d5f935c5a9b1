import shutil

import numpy as np
import pytest

from rarediag.algorithms import algorithm_names, describe_algorithm
from rarediag.api.jobs import running
from rarediag.errors import Stopped, UserError
from rarediag.files.arrays import read_arrays, write_arrays
from rarediag.model.patients import quiet_path
from rarediag.runs import training
from rarediag.runs.loading import load_policy
from rarediag.stats import bootstrap_interval, trailing_mean

pytestmark = pytest.mark.usefixtures("unrendered")


def results(folder):
    return [(folder / name).read_bytes() for name in ("curves.csv", "policy.safetensors")]


@pytest.mark.parametrize("algo", [name for name in algorithm_names() if not describe_algorithm(name).is_continuous])
def test_a_run_stopped_again_and_again_equals_an_unbroken_one(algo, rarediag, summary, tmp_path, monkeypatch):
    rarediag(f"train env=doctors5 algo={algo} alpha=1 steps=5120 evaluation.points=25 out=whole")
    broken = tmp_path / "broken"
    broken.mkdir()
    for name in "config.yaml", "scenario.yaml":
        shutil.copy(tmp_path / "whole" / name, broken)
    monkeypatch.setattr(training, "WATCH_SECONDS", 0)
    for stop_at in 0, 700, 2500:
        with pytest.raises(Stopped):
            running.complete(broken, lambda steps, stop_at=stop_at: steps < stop_at, tensorboard=False)
    running.complete(broken, lambda _: True, tensorboard=False)
    assert results(broken) == results(tmp_path / "whole")
    assert summary(broken)["resumed_from_step"] >= 2500
    for key in "steps", "updates", "training_return":
        assert summary(broken)[key] == summary("whole")[key]
    assert not (broken / "checkpoint.safetensors").exists()


@pytest.mark.parametrize("algo", ["qrdqn_var", "ppo"])
def test_measuring_changes_no_weight_and_the_seed_does(algo, rarediag, tmp_path):
    line = f"train env=doctors5 algo={algo} steps=3000 evaluation.points=3"
    rarediag(f"{line} out=rarely")
    rarediag(f"{line} evaluation.points=60 evaluation.patients=7 evaluation.stochastic=true tensorboard=true out=often")
    rarediag(f"{line} seed=1 out=other")
    rarely, often, other = (results(tmp_path / name)[1] for name in ("rarely", "often", "other"))
    assert rarely == often != other
    assert list((tmp_path / "often" / "tensorboard").glob("events.*"))


@pytest.mark.parametrize("algo", ["qrdqn_var", "ppo"])
def test_a_stored_policy_gives_its_order_with_no_unpickling(algo, trained, summary, monkeypatch):
    folder = trained(algo)
    for name in "torch.load", "cloudpickle.loads":
        monkeypatch.setattr(name, None)
    policy, scenario = load_policy(folder)
    assert scenario.names(quiet_path(scenario, policy)) == summary(folder)["order"]


def test_an_array_file_reads_back_and_notices_any_damage(tmp_path):
    path = tmp_path / "state.safetensors"
    write_arrays(path, {"a": {"rows": np.arange(6.0).reshape(2, 3).T, "none": None}, "big": 2**100, "x": np.float32(2)})
    record = read_arrays(path)
    assert (record["a"]["rows"].tolist(), record["big"], record["x"]) == ([[0, 3], [1, 4], [2, 5]], 2**100, 2)
    whole = path.read_bytes()
    for damaged in (
        b"",
        whole[:-9],
        whole[:-1] + b"\x01",
        whole.replace(b"1267", b"1268"),
        whole.replace(b"F64", b"I64"),
    ):
        path.write_bytes(damaged)
        with pytest.raises(UserError, match="damaged"):
            read_arrays(path)


def test_smoothing_and_intervals():
    assert trailing_mean(np.array([1.0, 3, 8, 1]), 3).tolist() == [1, 2, 4, 4]
    sample = np.random.default_rng(0).normal(size=400)
    half_width = 1.96 * sample.std() / 20
    assert bootstrap_interval(sample) == pytest.approx(sample.mean() + np.array([-half_width, half_width]), abs=0.01)
    assert np.isnan(bootstrap_interval(sample[:1])).all()
