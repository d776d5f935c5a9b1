import shutil
from contextlib import chdir

import pytest

from rarediag.cli import main
from rarediag.model import load_scenario
from tests.knowledge.world import BUILD_OMIM, GENES, HPOA, MAP, OBO, PREVALENCE


def write_sources(folder):
    files = {"hp.obo": OBO, "p.hpoa": HPOA, "map.yaml": MAP, "genes.txt": GENES, "omim.csv": PREVALENCE}
    for name, content in files.items():
        (folder / name).write_text(content)


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sources(tmp_path)


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("built")
    write_sources(root)
    with chdir(root):
        assert main([*BUILD_OMIM.split(), "out=built"]) == 0
    return root / "built"


@pytest.fixture
def scenario(built, sources):
    """Four diseases of OMIM and a shortlist of one, in a copy of the folder `built`."""
    shutil.copytree(built, "built")
    return load_scenario("built")
