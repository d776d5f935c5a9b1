"""The algorithms that conf/algo describes, read without importing torch."""

from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from rarediag.errors import UserError, unknown

_FOLDER = Path(str(files("rarediag.conf"))) / "algo"


class Algorithm(NamedTuple):
    """Stored runs hold only the name, so no file of a user's ever says which code to import."""

    name: str
    agent: str  # module:Class
    uses_alpha: bool
    defaults: dict[str, Any]  # the hyperparameters


def algorithm_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


@cache
def describe_algorithm(name: str) -> Algorithm:
    if name not in algorithm_names():
        raise UserError(unknown("algorithm", name, algorithm_names()))
    settings = _compose(name)
    return Algorithm(settings.pop("name"), settings.pop("agent"), settings.pop("uses_alpha"), settings)


def _compose(name: str) -> dict[str, Any]:
    """An algorithm's file, over those that its `defaults` list names, as Hydra would compose it."""
    own = yaml.safe_load((_FOLDER / f"{name}.yaml").read_bytes())
    settings: dict[str, Any] = {}
    for parent in own.pop("defaults", ["_self_"]):
        settings |= own if parent == "_self_" else _compose(parent)
    return settings
