"""The layout's promises: imports point one way, and a wheel holds everything."""

import ast
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = [
    "__init__",
    "__main__",
    "cli",
    "commands",
    "api",
    "reports",
    "tuning",
    "runs",
    "cohort",
    "knowledge",
    "agents",
    "envs",
    "planning",
    "evaluation",
    "model",
    "config",
    "files",
]
COMPOSING = {"api", "config", "algorithms"}
ONLY_IN = {"hydra": COMPOSING, "omegaconf": COMPOSING, "rich": {"commands"}, "torch": {"agents", "runs"}}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from ((prefix + alias.name).split(".") for alias in node.names)


def depth(layer):
    return LAYERS.index(layer) if layer in LAYERS else len(LAYERS)


def test_imports_point_down():
    for path in (ROOT / "rarediag").rglob("*.py"):
        layer = path.relative_to(ROOT / "rarediag").parts[0].removesuffix(".py")
        for package, *inner in imports(path):
            assert layer in ONLY_IN.get(package, {layer}), f"{path} imports {package}"
            assert package != "rarediag" or depth(inner[0]) >= depth(layer), f"{path} imports {inner}"


def test_every_package_is_listed_for_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in (ROOT / "rarediag").rglob("__init__.py")}
    assert set(listed) == found | {"rarediag.conf"}


@pytest.mark.parametrize("line", ["train --help", "recommend"])
def test_commands_without_a_network_do_not_load_torch(line, tmp_path):
    script = f"import sys; from rarediag.cli import main; main({line.split()}); print('torch' in sys.modules)"
    printed = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert printed.stdout.endswith("False\n")
