import shutil
from pathlib import Path

import pytest

from rarediag.api.jobs import running
from rarediag.cli import main
from rarediag.reports import drawing

SWEEP = "train -m hydra/launcher=basic evaluation.points=4 steps=60"
CLINIC = """specialists: [a, b, c, d]
diseases:
  - {name: x, prevalence: 5, rules: [{seen: [d], chance: 0.9}]}
  - {name: y, prevalence: 2, rules: [{seen: [b, c], chance: %s}]}
"""


@pytest.fixture(scope="session")
def stock(tmp_path_factory):
    """Short runs, each trained from the folder that holds it, so that clinic.yaml is one name for several files."""
    root = tmp_path_factory.mktemp("stock")
    lines = {
        "two": f"{SWEEP} env=doctors5,clinic.yaml algo=sarsa,qlearning seed=0,1,2",
        "more": f"{SWEEP} env=doctors5 algo=sarsa seed=2,3,4",
        "eager": f"{SWEEP} env=doctors5 algo=sarsa algo.epsilon=0.75",
        "long": f"{SWEEP} env=doctors5 algo=sarsa steps=600",
        "moved": "train evaluation.points=4 steps=60 env=copy.yaml algo=sarsa seed=7",
        "edited": "train evaluation.points=4 steps=60 env=clinic.yaml algo=sarsa",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(drawing.Canvas, "finish", lambda sheet: None)
        patch.setattr(running, "draw_curves", lambda *_: None)
        patch.chdir(root)
        for name, line in lines.items():
            Path("clinic.yaml").write_text(CLINIC % (0.3 if name == "edited" else 0.6))
            Path("copy.yaml").write_text("# the same, written otherwise\n" + CLINIC % "0.60")
            assert main([*line.split(), f"out={name}"]) == 0
    return root


@pytest.fixture
def runs(stock, rarediag):
    """Copies of them, in the working folder."""
    shutil.copytree(stock, ".", dirs_exist_ok=True)


@pytest.fixture
def sheets(monkeypatch):
    """Each figure's lines by their labels, under its title. Nothing is rendered, which takes most of the time."""
    drawn = {}

    def keep(sheet):
        drawn[sheet._title] = {line.get_label(): line for line in sheet.panels[0].lines}

    monkeypatch.setattr(drawing.Canvas, "finish", keep)
    return drawn
