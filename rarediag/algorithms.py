"""The algorithms that conf/algo describes, read without importing torch."""

from importlib.resources import files
from pathlib import Path
from typing import Any

import yaml

from rarediag.errors import UserError, unknown

DESCRIPTIVE_KEYS = ("name", "agent", "uses_alpha")  # the others are hyperparameters

_FOLDER = Path(str(files("rarediag.conf"))) / "algo"


def algorithm_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.yaml"))


def default_settings(name: str) -> dict[str, Any]:
    """An algorithm's file, over those that its `defaults` list names, as Hydra would compose it."""
    if name not in algorithm_names():
        raise UserError(unknown("algorithm", name, algorithm_names()))
    own = yaml.safe_load((_FOLDER / f"{name}.yaml").read_bytes())
    settings: dict[str, Any] = {}
    for parent in own.pop("defaults", ["_self_"]):
        settings |= own if parent == "_self_" else default_settings(parent)
    return settings
