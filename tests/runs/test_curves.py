"""The measuring of a run, apart from what it learns."""

from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from rarediag.api.jobs import running
from rarediag.api.jobs.preparing import prepare
from rarediag.config.compose import request
from rarediag.errors import Stopped
from rarediag.files.arrays import read_arrays, write_arrays
from rarediag.runs.curves import Curves
from rarediag.runs.folder import Settings
from rarediag.runs.tasks.task import Measurement

pytestmark = pytest.mark.usefixtures("unrendered")


def measured(scores, seed=0):
    """The curves of a task that gives these scores, and the random numbers that it was handed."""
    remaining, draws = iter(scores), []

    def measure(agent, rng, hint):
        draws.append(rng.random())
        return Measurement(np.array([1.0, 2, 6]), score=next(remaining)), None

    settings = Settings.of(seed=seed, steps=10 * len(scores), evaluation={"points": len(scores)})
    curves = Curves(SimpleNamespace(settings=settings, measure=measure, aimed=lambda agent: agent), None)
    for seconds in range(len(scores)):
        curves.measure(seconds)
    return curves, draws


def test_the_optimum_is_reached_only_once_it_is_kept():
    assert measured([3, 4, 3, 3])[0].reached(3) == {"step": 30, "seconds": 2}
    assert measured([3, 3, 3, 4])[0].reached(3) is None


def test_a_point_has_the_samples_mean_and_unbiased_variance():
    columns = measured([3])[0].columns()
    assert (columns["reward_mean"][0], columns["reward_variance"][0]) == (3, 7)


def test_each_point_and_each_seed_samples_other_patients():
    assert len({*measured([3, 3])[1], *measured([3, 3], seed=1)[1]}) == 4


@pytest.mark.parametrize(
    ("keys", "steps"),
    [("algo=dqn", 128_000), ("env=11.yaml", 256_000), ("algo=sarsa", 4_000_000), ("algo=sarsa env=chain", 100_000)],
)
def test_default_steps(rarediag, keys, steps):
    disease = "{name: d, prevalence: 1, rules: [{seen: [a], chance: 1}]}"
    Path("11.yaml").write_text(f"specialists: [{', '.join('abcdefghijk')}]\ndiseases: [{disease}]")
    assert prepare(request("train", keys.split(), multirun=False).jobs).jobs[0].steps == steps


def test_a_resumed_run_counts_its_earlier_seconds(rarediag, summary):
    rarediag(line := "train env=doctors5 algo=sarsa steps=2000 evaluation.points=2 out=run")
    Path("run/summary.json").unlink()
    with pytest.raises(Stopped):
        running.complete(Path("run"), lambda steps: False, tensorboard=False)
    checkpoint = Path("run/checkpoint.safetensors")
    write_arrays(checkpoint, read_arrays(checkpoint) | {"seconds": 9000.0})
    rarediag(line)
    assert summary("run")["train_seconds"] > 9000
