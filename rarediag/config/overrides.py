"""Read `key=value` arguments. Values follow Hydra's grammar, but paths, names and patterns are taken as typed."""

import re
from itertools import islice
from pathlib import Path
from typing import Any

import yaml

from rarediag.algorithms import config_loader
from rarediag.config.ranges import Spelling
from rarediag.errors import UserError
from rarediag.plugins import named_folder

MAX_JOBS = 10_000

_HYDRA_KEYS = ("hydra/launcher", "hydra.launcher.", "hydra.searchpath")


def split(arguments: list[str]) -> tuple[dict[str, str], list[str]]:
    """The text given for each of our keys, and the arguments that are Hydra's own."""
    texts, for_hydra = {}, []
    for argument in arguments:
        key, equals, text = argument.lstrip("+").partition("=")
        if not equals:
            raise UserError(f"{argument!r} is not key=value; put quotes around a value that holds spaces")
        if is_hydras(key):
            for_hydra.append(argument)
        elif key.startswith(("hydra.", "hydra/")):
            raise UserError(f"{key} has no effect here; out= names the folder, and hydra/launcher= the launcher")
        else:
            texts[key.removesuffix(".name")] = text
    return texts, for_hydra


def is_hydras(key: str) -> bool:
    return key.startswith(_HYDRA_KEYS)


def choices(key: str, text: str, spelling: Spelling, may_sweep: bool) -> list[Any]:
    """The one value that `text` stands for, or those that it sweeps."""
    if spelling == "names" or (spelling == "text or names" and text.startswith("[")):
        return [_names(key, text)]
    if not text.strip():
        raise UserError(f"{key}= has no value")
    if spelling == "hydra":
        return _by_hydra(key, text, may_sweep)
    if spelling != "path" or Path(text).exists():
        return [_as_typed(text)]
    if choice := re.fullmatch(r"choice\((.*)\)", text):
        return _swept(key, text, [_as_typed(name) for name in _names(key, choice[1])], may_sweep)
    return [_as_typed(part) for part in (text.split(",") if may_sweep else [text])]


def _by_hydra(key: str, text: str, may_sweep: bool) -> list[Any]:
    from hydra.core.override_parser.overrides_parser import OverridesParser
    from hydra.core.override_parser.types import QuotedString
    from hydra.errors import HydraException

    try:
        (override,) = OverridesParser.create(config_loader(named_folder())).parse_overrides([f"{key}={text}"])
        if not override.is_sweep_override():
            return [override.value()]
        values = list(islice(override.sweep_iterator(), MAX_JOBS + 1))
    except (HydraException, ValueError):
        raise UserError(f"cannot read {key}={text}") from None
    return _swept(key, text, [value.text if isinstance(value, QuotedString) else value for value in values], may_sweep)


def _swept(key: str, text: str, values: list[Any], may_sweep: bool) -> list[Any]:
    if not values:
        raise UserError(f"{key}={text} gives no value to sweep")
    if not may_sweep:
        raise UserError(f"{key}={text} lists several values; add -m to sweep them (a number takes a decimal point)")
    return values


def _as_typed(text: str) -> str | None:
    is_quoted = len(text) > 1 and text[0] == text[-1] in "'\""  # as Hydra would need for spaces
    if is_quoted:
        return text[1:-1]
    return None if text == "null" else text


def _names(key: str, text: str) -> list[str]:
    try:
        names = yaml.load(text if text.lstrip().startswith("[") else f"[{text}]", yaml.BaseLoader)
    except yaml.YAMLError:
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise UserError(f"{key}= takes a list such as '{key}=[neurologist, \"a name, with punctuation\"]'")
    return names
