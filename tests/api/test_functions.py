"""Each function against its command."""

import json
import os
import pickle
import random
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rarediag as api
from rarediag.nested import as_arguments
from tests.knowledge.world import GENES, HPOA, MAP, OBO, packet

STORED = Path(__file__).parents[1] / "stored"
ORDER = ("eye", "<b>skin", "007")
SCENARIO = """
specialists: [eye, <b>skin, "007"]
costs: {eye: 2, "007": 5}
signs: {rash: [<b>skin]}
diseases:
  - {name: =a, prevalence: 3, signs: {rash: 0.9}, rules: [{seen: [eye], chance: 0.6}]}
  - {name: NA, prevalence: 1, rules: [{seen: ["007"], chance: 0.8}]}
"""
SOURCES = {"ontology": "hp.obo", "annotations": "p.hpoa", "specialties": "map.yaml", "genes": "genes.txt"}
BUILT = STORED / "format2/built"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    contents = {"hp.obo": OBO, "p.hpoa": HPOA, "map.yaml": MAP, "genes.txt": GENES, "s.yaml": SCENARIO}
    for name, content in (contents | {"case.json": packet("1", "OMIM:7", [12, 20])}).items():
        Path(name).write_text(content)


def agrees(result, stored):
    """By attributes, wherever the summary has an object with keys of its own."""
    if isinstance(stored, dict):
        found = result.__getitem__ if isinstance(result, dict) else result.__getattribute__
        return all(agrees(found(key), value) for key, value in stored.items())
    if isinstance(stored, list):
        return all(agrees(*pair) for pair in zip(result, stored, strict=True))
    return result == stored


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("solve", {"env": "s.yaml", "cvar": 0.3}),
        ("solve", {"env": "chain"}),
        ("evaluate", {"env": "s.yaml", "order": list(ORDER), "alpha": 0.5}),
        ("evaluate", {"run": STORED / "format2/tree"}),
        ("evaluate", {"env": BUILT, "cases": "case.json"}),
        ("recommend", {"env": "s.yaml", "seen": "<b>skin", "signs": ["rash"]}),
        ("recommend", {"env": BUILT, "patient": "case.json"}),
        ("simulate", {"env": "s.yaml", "patients": 300, "dropout": 0.2}),
        ("build", SOURCES | {"shortlist": 1}),
        ("estimators", {"sizes": [50, 80], "repeats": 1}),
    ],
)
def test_a_result_holds_what_the_command_writes(rarediag, capsys, name, keys):
    printed = rarediag(f"{name} {as_arguments(keys)} out=typed").out
    result = getattr(api, name)(**keys)
    assert capsys.readouterr() == ("", "")
    assert (result.folder is None) == (name in ("solve", "evaluate", "recommend")) == (not Path("outputs").exists())

    if name != "estimators":
        stored = json.loads(Path("typed/summary.json").read_text(encoding="utf-8"))
        del stored["format"], stored["checksum"]
        assert agrees(result, stored)
        assert result.record() == stored
    for path in Path("typed").glob("*.csv"):
        table, written = result.tables[path.stem], pd.read_csv(path)
        assert (list(table), len(table)) == (list(written), len(written))
        numbers = list(written.dropna(axis=1, how="all").select_dtypes("number"))
        np.testing.assert_allclose(table[numbers].astype(float), written[numbers])
    assert len(repr(result)) < 200
    page = result._repr_html_()
    assert "<b>" not in page
    assert page.count("<table>") == sum(line.startswith("───") for line in printed.splitlines())


def test_results_are_passed_on(rarediag, summary):
    log = api.simulate(env=Path("s.yaml"), patients=np.int64(2000), out=Path("log"))
    visits = log.tables.visits
    assert (set(visits.specialist), set(visits.disease.dropna())) == (set(ORDER), {"=a", "NA"})
    assert (len(visits), visits.diagnosed.sum()) == (log.visits, log.diagnosed)

    fitted = api.fit(log=log, groups={"both": ("eye", "007")}, columns={"patient": "patient"}, out="doctors5")
    rarediag("fit log=log/visits.csv 'groups={both: [eye, 007]}' out=typed")
    assert agrees(fitted, {key: value for key, value in summary("typed").items() if key not in ("format", "checksum")})
    assert list(fitted.tables.steps.specialist) == fitted.order[: len(fitted.tables.steps)]
    assert sorted(api.solve(env=fitted).order) == ["<b>skin", "both"]


def test_episodes_are_sampled_as_by_the_command(rarediag, summary):
    rarediag("train env=chain algo=qlearning steps=2000 evaluation.points=1 out=run")
    rarediag("evaluate run=run episodes=30 out=typed")
    result = api.evaluate(run="run", episodes=30)
    assert agrees(result.reward, summary("typed")["reward"])
    assert result.tables.episodes.reward.mean() == pytest.approx(result.reward.mean)


def test_a_tree_is_given_by_names_and_out_writes_the_commands_files(rarediag):
    rarediag("solve env=s.yaml out=typed")
    solved = api.solve(env="s.yaml", out="called")
    assert {path.name for path in solved.folder.iterdir()} == {path.name for path in Path("typed").iterdir()}
    assert solved.tree.specialist == solved.order[0]
    assert {branch.specialist for branch in solved.tree.branches} <= set(ORDER)
    assert api.solve(env="doctors5").tree is None


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("solve", {"cvr": 0.1}),
        ("solve", {"cvar": 2}),
        ("solve", {"env.draw": "twice"}),
        ("recommend", {"seen": ["nobody"]}),
        ("fit", {"log": "s.yaml", "groups": "nowhere.yaml"}),
    ],
)
def test_a_fault_gets_the_commands_line(refusal, name, keys):
    with pytest.raises(api.UserError) as error:
        getattr(api, name)(**keys)
    assert refusal(f"{name} {as_arguments(keys)}") == f"rarediag: error: {error.value}\n"


def test_objects_that_no_key_takes_are_refused_unseen():
    with pytest.raises(api.UserError, match=r"not a DataFrame$"):
        api.fit(log=pd.DataFrame({"patient": ["Jane"]}))
    with pytest.raises(api.UserError, match=r"not a set$"):
        api.evaluate(env="s.yaml", order=set(ORDER))


def test_threads_agree_and_the_callers_state_stays():
    import matplotlib
    import torch

    def state():
        generators = random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()
        return generators, torch.get_num_threads(), repr(matplotlib.rcParams), dict(os.environ)

    def work(out):
        return api.solve(env="s.yaml", out=out).record()

    torch.set_num_threads(2)
    before = state()
    try:
        with ThreadPoolExecutor(3) as pool:
            first, *others = pool.map(work, "abc")
            advice = pool.submit(api.recommend, run=STORED / "format1/ppo").result()
        assert state() == before
    finally:
        torch.set_num_threads(1)
    assert others == [first, first]
    assert advice.ranked_by == "ppo"


def test_the_import_is_light_and_a_hydra_program_can_call():
    script = """
import sys, rarediag
assert "numpy" not in sys.modules and "solve" in dir(rarediag) and rarediag.__version__
import hydra

@hydra.main(version_base=None)
def main(_):
    print(rarediag.solve(env="doctors5").proven, {"torch", "matplotlib", "pandas"} & set(sys.modules))
    print(rarediag.recommend(run=RUN).ranked_by, list(hydra.compose(overrides=["+own=1"])))
main()
"""
    Path("program.py").write_text(f"RUN = {str(STORED / 'format1/qlearning')!r}{script}")
    printed = subprocess.run([sys.executable, "program.py"], capture_output=True, text=True, check=False)
    assert printed.stdout == "True set()\nqlearning ['own']\n", printed.stderr


def test_the_examples_of_the_docs_run():
    page = (Path(__file__).parents[2] / "docs/python.md").read_text(encoding="utf-8")
    names = {}
    exec("".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["reverse"].regret >= 0
    assert pickle.loads(pickle.dumps(names["log"])).tables.visits.patient.nunique() == 5000
