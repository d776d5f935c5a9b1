"""A damaged file gets one line that says what to do, doing that works, and meanwhile no other file changes."""

import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("unrendered")

TRAIN = "train env=doctors5 algo=sarsa steps=2000 evaluation.points=10 out=run"
SWEEP = "train -m hydra/launcher=basic env=doctors5 algo=sarsa steps=2000 evaluation.points=4 seed=0,1 out=s"
READERS = ["evaluate run=run", "recommend run=run", "simulate run=run", "report run=run", TRAIN]
OPENED_BY = {
    "config.yaml": READERS,
    "summary.json": READERS,
    "scenario.yaml": [*READERS, "solve env=run", "solve env=run/scenario.yaml", "train env=run"],
    "curves.csv": ["report run=run", TRAIN],
    "policy.safetensors": ["recommend run=run", TRAIN],
}


def damaged(content):
    """Emptied, cut inside a line, cut at a line's end, and with one digit changed."""
    at = content.rindex(b"0")
    return [b"", content[:-3], content[: content.rfind(b"\n", 0, -1) + 1], content[:at] + b"7" + content[at + 1 :]]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", OPENED_BY)
def test_damage_to_a_run(rarediag, refusal, name):
    rarediag(TRAIN)
    path = Path("run", name)
    whole = {kept: Path("run", kept).read_bytes() for kept in ("scenario.yaml", "curves.csv", "policy.safetensors")}
    for content in damaged(path.read_bytes()):
        path.write_bytes(content)
        before = contents("run")
        for line in OPENED_BY[name]:
            advice = refusal(line)
            assert f"{path} is damaged; delete " in advice, line
        assert contents("run") == before

    named = advice.partition("; delete ")[2].split()[0]
    if named == "run":
        shutil.rmtree("run")
    else:
        Path(path if named == "it" else named).unlink()
    rarediag(TRAIN)
    assert {kept: Path("run", kept).read_bytes() for kept in whole} == whole


@pytest.mark.parametrize("name", ["summary.json", "curves.csv", "policy.safetensors"])
def test_a_whole_file_of_another_run(rarediag, refusal, name):
    rarediag(TRAIN)
    rarediag(f"{TRAIN} seed=1 out=other")
    shutil.copy(Path("other", name), "run")
    assert f"{name} is damaged" in refusal(TRAIN)


def test_a_missing_copy_is_not_replaced_by_another_scenario(rarediag, refusal):
    rarediag(TRAIN)
    Path("run/scenario.yaml").rename("clinic.yaml")
    rarediag(line := f"{TRAIN} env=clinic.yaml out=second")
    Path("second/scenario.yaml").unlink()
    Path("clinic.yaml").write_text(Path("clinic.yaml").read_text().replace("0.8", "0.7"))
    assert "has changed" in refusal(line)


def test_other_line_ends_and_a_users_own_files_are_no_damage(rarediag):
    rarediag(TRAIN)
    for name in "config.yaml", "scenario.yaml", "curves.csv", "summary.json":
        Path("run", name).write_bytes(Path("run", name).read_bytes().replace(b"\n", b"\r\n"))
    rarediag("report run=run")
    rarediag(TRAIN)
    Path("scenario.yaml").write_text(Path("run/scenario.yaml").read_text().replace("0.8", "0.7"))
    Path("config.yaml").write_text("format: 1\nfiles: [mine]")
    rarediag("recommend env=scenario.yaml")


def test_damage_to_a_sweep(rarediag, refusal):
    rarediag(SWEEP)
    whole = contents("s")
    for content in damaged(whole[Path("s/sweep.json")]):
        Path("s/sweep.json").write_bytes(content)
        assert "sweep.json is damaged; repeat" in refusal("report run=s")
    assert "started with steps=2000" in refusal(f"{SWEEP} steps=9")
    rarediag(SWEEP)
    assert contents("s") == whole

    Path("s/seed-1/summary.json").write_bytes(b"")
    for line in "report run=s", SWEEP:
        assert "delete s/seed-1/summary.json" in refusal(line)
    assert contents("s") == whole | {Path("s/seed-1/summary.json"): b""}


def test_another_programs_sweep_file_is_kept(refusal):
    Path("s").mkdir()
    Path("s/sweep.json").write_text('{"method": "grid"}')
    assert "already holds other files" in refusal(SWEEP)
