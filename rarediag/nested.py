"""Nested settings, by the dotted keys that users type."""

import shlex
from collections.abc import Mapping
from typing import Any


def flatten(nested: Mapping[str, Any]) -> dict[str, Any]:
    """`env.name` becomes `env`, as users type it. A value that depends on the kind of environment stays whole."""
    flat: dict[str, Any] = {}
    for key, value in nested.items():
        if isinstance(value, dict) and "elsewhere" not in value:
            flat |= {key if inner == "name" else f"{key}.{inner}": item for inner, item in flatten(value).items()}
        else:
            flat[key] = value
    return flat


def unflatten(flat: Mapping[str, Any]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in flat.items():
        *outer, name = key.split(".")
        level = nested
        for part in outer:
            level = level.setdefault(part, {})
        level[name] = value
    return nested


def typed(value: Any) -> str:
    """A setting as a user would type it."""
    if isinstance(value, list):
        return f"[{','.join(map(typed, value))}]"
    if value is None:
        return "null"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return str(value)


def as_arguments(settings: Mapping[str, Any]) -> str:
    """Those that are set, as a shell would take them."""
    return shlex.join(f"{key}={typed(value)}" for key, value in settings.items() if value is not None)
