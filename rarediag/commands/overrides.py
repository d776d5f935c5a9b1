"""Read `key=value` arguments. Values follow Hydra's grammar, but paths, names and patterns are taken as typed."""

import re
from pathlib import Path
from typing import Any

import yaml
from hydra.core.config_loader import ConfigLoader
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import QuotedString
from hydra.errors import HydraException

from rarediag.errors import UserError

PATH_KEYS = (
    "env.name",
    "env.id",
    "out",
    "run",
    "log",
    "diagnoses",
    "prior",
    "groups",
    "ontology",
    "annotations",
    "prevalence",
    "specialties",
)
NAME_LIST_KEYS = ("first", "order", "seen", "include", "exclude", "signs", "absent", "covariates")
TEXT_KEYS = ("dates",)
_COLUMN_GROUPS = ("columns.", "diagnosis_columns.")
MAX_JOBS = 10_000

_HYDRA_KEYS = ("hydra/launcher", "hydra.launcher.", "hydra.searchpath")
_ALIASES = {"env": "env.name"}


def split(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """The text given for each of our keys, and the arguments that are Hydra's own."""
    texts, for_hydra = {}, []
    for argument in arguments:
        key, equals, text = argument.lstrip("+").partition("=")
        if not equals:
            raise UserError(f"{argument!r} is not key=value; put quotes around a value that holds spaces")
        if key.startswith(_HYDRA_KEYS):
            for_hydra.append(argument)
        elif key.startswith(("hydra.", "hydra/")):
            raise UserError(f"{key} has no effect here; out= names the folder, and hydra/launcher= the launcher")
        else:
            texts[_ALIASES.get(key, key)] = text
    return texts, for_hydra


def is_literal(key: str) -> bool:
    return key in PATH_KEYS + NAME_LIST_KEYS + TEXT_KEYS or key.startswith(_COLUMN_GROUPS)


def choices(key: str, text: str, may_sweep: bool, loader: ConfigLoader) -> list[Any]:
    """The one value that `text` stands for, or those that it sweeps."""
    if not text.strip() and key not in NAME_LIST_KEYS:
        raise UserError(f"{key}= has no value")
    if key in PATH_KEYS:
        is_list = may_sweep and key not in ("out", "groups") and not Path(text).exists()
        if choice := not Path(text).exists() and re.fullmatch(r"choice\((.*)\)", text):
            if not may_sweep:
                raise UserError(f"{key}={text} lists several values; add -m to sweep them")
            return [_path(name) for name in _names(key, choice[1])]
        return [_path(part) for part in (text.split(",") if is_list else [text])]
    if key in TEXT_KEYS:
        return [_path(text)]
    if key in NAME_LIST_KEYS:
        return [_names(key, text)]
    if key.startswith(_COLUMN_GROUPS):
        return [_names(key, text) if key.endswith(".patient") and text.startswith("[") else _path(text)]
    try:
        (override,) = OverridesParser.create(loader).parse_overrides([f"{key}={text}"])
        if not override.is_sweep_override():
            return [override.value()]
        values = [value for value, _ in zip(override.sweep_iterator(), range(MAX_JOBS + 1), strict=False)]
    except (HydraException, ValueError):
        raise UserError(f"cannot read {key}={text}") from None
    if not values:
        raise UserError(f"{key}={text} gives no value to sweep")
    if not may_sweep:
        raise UserError(f"{key}={text} lists several values; add -m to sweep them (a number takes a decimal point)")
    return [value.text if isinstance(value, QuotedString) else value for value in values]


def _path(text: str) -> str | None:
    is_quoted = len(text) > 1 and text[0] == text[-1] in "'\""  # as Hydra would need for spaces
    return text[1:-1] if is_quoted else None if text == "null" else text


def _names(key: str, text: str) -> list[str]:
    try:
        names = yaml.load(text if text.lstrip().startswith("[") else f"[{text}]", yaml.BaseLoader)
    except yaml.YAMLError:
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise UserError(f"{key}= takes a list such as '{key}=[neurologist, \"a name, with punctuation\"]'")
    return names
