from pathlib import Path

import pytest

from rarediag.model import load_scenario
from tests.knowledge.world import BUILD_OMIM, GENES, HPOA, MAP, OBO, PREVALENCE


@pytest.fixture(autouse=True)
def sources(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"hp.obo": OBO, "p.hpoa": HPOA, "map.yaml": MAP, "genes.txt": GENES, "omim.csv": PREVALENCE}
    for name, content in files.items():
        Path(name).write_text(content)


@pytest.fixture
def scenario(rarediag):
    """Four diseases of OMIM and a shortlist of one, in the folder `built`."""
    rarediag(f"{BUILD_OMIM} out=built")
    return load_scenario("built")
