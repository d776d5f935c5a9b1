"""Presets and algorithms' files, as people save them."""

from pathlib import Path

import pytest

PRESET = "# @package _global_\nenv: doctors5\nvariants:\n  - algo=sarsa algo.epsilon=0.1,0.7\n"
ALGORITHM = "defaults: [sarsa, _self_]\nepsilon: 0.7\n"


def save(name, content):
    path = Path("mine", name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


@pytest.mark.parametrize(("group", "text"), [("experiment", PRESET), ("algo", ALGORITHM)])
def test_a_file_means_the_same_however_it_was_saved(rarediag, refusal, group, text):
    line = f"train --config-dir mine {group}=own --cfg job"
    for suffix in "yml", "YAML":
        save(f"{group}/own.{suffix}", text)
        assert f"own.{suffix} in --config-dir must end in .yaml" in refusal(line)
        Path(f"mine/{group}/own.{suffix}").unlink()
    save(f"{group}/own.yaml", "")
    assert "is empty" in refusal(line)
    save(f"{group}/own.yaml", text)
    clean = rarediag(line).out
    assert "epsilon: 0.7" in clean
    for saved in f"\ufeff{text}", text.replace("\n", "\r\n"), f"# A title\n{text}", text.replace("# @", "# "):
        save(f"{group}/own.yaml", saved)
        assert rarediag(line).out == clean
    save(f"{group}/own.yaml", text.encode("utf-16"))
    assert f"{group}/own.yaml: not readable as text" in refusal(line)


@pytest.mark.parametrize(
    ("name", "line", "message"),
    [
        ("own", "algo=dqn algo.batchsize=3", "did you mean 'algo.batch_size'"),
        ("own", 'algo="dqn', "quotation mark"),
        ("own", "algo=dqn out=elsewhere", "out is for a whole sweep"),
        ("own", "tensorboard=true,false", "tensorboard is for a whole sweep"),
        ("own", "algo=dqn\nsteps: '300'", "not the text '300'"),
        ("smoke", "algo=dqn", "name of a shipped preset"),
    ],
)
def test_a_preset_that_would_not_do_what_it_says_is_refused(refusal, name, line, message):
    save(f"experiment/{name}.yaml", f"{PRESET}  - {line}")
    assert message in refusal(f"train --config-dir mine experiment={name} --cfg job")


def test_another_algorithm_passes_over_a_variants_hyperparameters(rarediag):
    save("experiment/own.yaml", PRESET)
    assert "name: ppo" in rarediag("train --config-dir mine experiment=own algo=ppo --cfg job").out
