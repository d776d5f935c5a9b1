import json
import os
import shlex
from pathlib import Path
from typing import NamedTuple

os.environ.setdefault("OMP_NUM_THREADS", "1")

import pytest

from rarediag.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    """So that no test writes into the checkout."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def rarediag(capsys):
    """Run a command line in this process."""

    def run(line, ok=True):
        capsys.readouterr()
        outcome = Outcome(main(shlex.split(line)), *capsys.readouterr())
        assert (outcome.status == 0) == ok, outcome.err
        return outcome

    return run


@pytest.fixture
def refusal(rarediag):
    """The one line with which a command line is refused."""

    def run(line):
        outcome = rarediag(line, ok=False)
        assert outcome.err.startswith("rarediag: error: ")
        assert outcome.err.count("\n") == 1
        return outcome.err

    return run


@pytest.fixture
def unrendered(monkeypatch):
    """Figures are laid out but their files are empty. Rendering takes most of the time of a short run."""
    from rarediag.reports import drawing

    for kind in drawing.Canvas, drawing.PaperCanvas:
        monkeypatch.setattr(kind, "finish", lambda canvas: None)


@pytest.fixture
def summary():
    return lambda folder: json.loads((Path(folder) / "summary.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """The folder of a short run on doctors5, by algorithm. Tests must leave it as it is."""
    root = tmp_path_factory.mktemp("trained")

    def folder(algo):
        if not (root / algo).exists():
            assert (
                main(
                    [
                        "train",
                        "env=doctors5",
                        f"algo={algo}",
                        "steps=25600",
                        "evaluation.points=20",
                        f"out={root / algo}",
                    ]
                )
                == 0
            )
        return root / algo

    return folder
