"""An algorithm in the user's own folder."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pandas as pd
import pytest

import rarediag as api
from rarediag.runs.loading import load_agent

pytestmark = pytest.mark.usefixtures("unrendered")

ROOT = Path(__file__).parents[2]
SHORT = "env=doctors5 steps=1600 evaluation.points=4"


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    """The example of the docs, saved where they say."""
    page = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
    for name, content in re.findall(r"`(mine/\S+)`:\n\n```\w+\n(.*?)```", page, re.DOTALL):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content, encoding="utf-8")
    monkeypatch.setattr(sys, "path", [*sys.path])
    monkeypatch.delitem(sys.modules, "log_cosh", raising=False)


def edit(name, old, new):
    path = Path("mine", name)
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def test_the_example_of_the_docs_sweeps_from_a_wheel(rarediag, tmp_path):
    for name in "rarediag", "conf":
        shutil.copytree(ROOT / name, Path("source", name), ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md":
        shutil.copy(ROOT / name, "source")
    build = "from setuptools import build_meta; build_meta.build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd="source", capture_output=True, check=True)
    shutil.rmtree("source")
    zipfile.ZipFile(next(Path().glob("*.whl"))).extractall("site")

    script = "import rarediag.cli as cli; print(cli.__file__); cli.program()"
    line = f"train -m --config-dir mine algo=log_cosh algo.scale=0.1,2 {SHORT} out=s"
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site"), "NUMBA_DISABLE_JIT": "1"}
    ran = subprocess.run([sys.executable, "-c", script, *line.split()], env=environment, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    assert ran.stdout.startswith(str(tmp_path / "site"))
    assert pd.read_csv("s/results.csv")["algo"].tolist() == ["log_cosh"] * 2
    assert len({path.read_bytes() for path in Path("s").glob("*/policy.safetensors")}) == 2


def test_a_stored_run_reports_and_imports_only_from_a_folder_that_is_named(rarediag, refusal):
    rarediag(f"train -m hydra/launcher=basic --config-dir mine algo=log_cosh,sarsa {SHORT} out=s")
    del sys.modules["log_cosh"]
    shutil.copy("mine/log_cosh.py", "s/algo-log_cosh")
    assert "log_cosh" in rarediag("report run=s").out
    rarediag("evaluate run=s/algo-log_cosh")
    assert "add --config-dir" in refusal("recommend run=s/algo-log_cosh")
    assert "log_cosh" not in sys.modules

    rarediag("recommend run=s/algo-log_cosh --config-dir mine")
    assert type(load_agent("s/algo-log_cosh", config_dir="mine")).__name__ == "LogCoshDQN"
    edit("algo/log_cosh.yaml", "log_cosh:LogCoshDQN", "other:LogCoshDQN")
    shutil.copy("mine/log_cosh.py", "mine/other.py")
    assert "now names other:LogCoshDQN" in refusal("recommend run=s/algo-log_cosh --config-dir mine")
    assert "not other:LogCoshDQN" in refusal(f"train -m --config-dir mine algo=log_cosh seed=1 {SHORT} out=s")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("log_cosh.py", "import math", "import maths", "No module named 'maths' (log_cosh.py, line 3)"),
        ("log_cosh.py", "import math", "import", "SyntaxError"),
        ("log_cosh.py", "import math", "raise SystemExit(0)", "SystemExit"),
        ("algo/log_cosh.yaml", ":LogCoshDQN", ":LogCosh", "has no attribute 'LogCosh'"),
        ("algo/log_cosh.yaml", "scale:", "scales:", "unexpected keyword argument 'scales'"),
        ("algo/log_cosh.yaml", "about: {", "about: {uses_alfa: true, ", "did you mean 'uses_alpha'"),
        ("algo/log_cosh.yaml", "about: {", "about: {uses_alpha: 'no', ", "uses_alpha must be true or false"),
        ("algo/log_cosh.yaml", "about: {", "about: {steps: lots, ", "steps must be a number"),
        ("algo/log_cosh.yaml", "about:", "abuot:", "must name its class"),
        ("algo/log_cosh.yaml", "shared/replay", "shared/nothing", "Could not load 'algo/shared/nothing'"),
        ("algo/log_cosh.yaml", "scale: 5.0", "scale: [", "algo/log_cosh.yaml: while parsing"),
    ],
)
def test_a_broken_algorithm_gets_one_line_and_no_folder(refusal, name, old, new, message):
    edit(name, old, new)
    assert message in refusal(f"train -m --config-dir mine algo=log_cosh seed=0,1 {SHORT} out=s")
    assert not Path("s").exists()


def test_a_yaml_file_alone_names_a_variant(rarediag, refusal, summary):
    Path("mine/algo/bold.yaml").write_text("defaults: [sarsa, _self_]\nepsilon: 0.9")
    rarediag(f"train --config-dir mine algo=bold {SHORT} out=a")
    rarediag(f"train algo=sarsa algo.epsilon=0.9 {SHORT} out=b")
    assert (summary("a")["algo"], Path("a/curves.csv").read_text()) == ("bold", Path("b/curves.csv").read_text())
    assert "unknown algorithm 'bold'" in refusal("train algo=bold")
    Path("mine/algo/bold.yaml").rename("mine/algo/sarsa.yaml")
    assert "name of a shipped algorithm" in refusal("train --config-dir mine algo=sarsa")


def test_two_folders_may_use_one_name_in_one_program(rarediag):
    shutil.copytree("mine", "theirs")
    edit("log_cosh.py", "    def loss(", "    is_mine = True\n\n    def loss(")
    for folder in "mine", "theirs":
        run = api.train(config_dir=folder, algo="log_cosh", env="doctors5", steps=1600, evaluation={"points": 1})
        assert hasattr(run.agent(config_dir=folder), "is_mine") == (folder == "mine")


TABLE = """
from rarediag.agents.tabular.classical import Sarsa

class Table(Sarsa):
    def __init__(self, *arguments, alpha=None, **keys):
        super().__init__(*arguments, **keys)
        self.alpha = alpha

    def helped(self):
        import helper

        return helper.HOME
"""
TREE = """
specialists: [a, b, c]
signs: {s: [a]}
diseases:
  - {name: d, prevalence: 1, signs: {s: 0.9}, rules: [{seen: [a, b], chance: 0.9}]}
  - {name: e, prevalence: 2, rules: [{seen: [a, c], chance: 0.9}]}
"""


def table_in(folder, about="", module="pack.table"):
    files = {
        f"{module.replace('.', '/')}.py": TABLE,
        "helper.py": f"HOME = {folder!r}",
        "algo/table.yaml": f"defaults: [sarsa, _self_]\nabout: {{agent: '{module}:Table', {about}}}",
    }
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def test_a_table_gets_alpha_and_the_helpers_of_its_own_folder(rarediag):
    for folder in "my own", "their own":
        table_in(folder, "uses_alpha: true")
        run = api.train(config_dir=folder, algo="table", alpha=0.25, env="doctors5", steps=10)
        agent = run.agent()
        assert (agent.alpha, agent.helped()) == (0.25, folder)


def test_a_module_with_the_name_of_a_loaded_one_is_refused(refusal):
    table_in("mine", module="random")
    assert "random.py has the name of a module" in refusal(f"train --config-dir mine algo=table {SHORT}")


def test_a_tree_is_reported_without_its_class(rarediag, refusal):
    table_in("mine")
    Path("t.yaml").write_text(TREE)
    rarediag("train --config-dir mine algo=table env=t.yaml steps=500 evaluation.points=2 out=run")
    del sys.modules["pack.table"]
    assert "The tree of table" in rarediag("report run=run").out
    assert "The tree of table" in Path("run/report.html").read_text(encoding="utf-8")
    assert pd.read_csv("run/results.csv")["regret"].notna().all()
    assert "add --config-dir" in refusal("train init=run")
    assert "pack.table" not in sys.modules
    assert "The tree of table" not in rarediag("report run=run --config-dir mine").out
    assert "Who gains" in Path("run/report.html").read_text(encoding="utf-8")
