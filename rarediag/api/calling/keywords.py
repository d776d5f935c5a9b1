"""Let a function of typed settings be called with the command's keys."""

import os
from collections.abc import Callable, Iterator, Mapping
from functools import wraps
from inspect import Parameter, Signature, getdoc, signature
from typing import Any, Concatenate, TypeVar

from rarediag import plugins
from rarediag.config.compose import Request
from rarediag.config.keys import Keys, range_of
from rarediag.errors import UserError, one_line
from rarediag.threads import one_thread

Asked = TypeVar("Asked")
Answer = TypeVar("Answer")


def takes(
    keys: type[Keys], composed: Callable[..., Any] | None = None
) -> Callable[[Callable[Concatenate[Asked, ...], Answer]], Callable[..., Answer]]:
    """A program passes the keys, as in `solve(cvar=0.1)`.

    A command passes the settings that it has composed. Its keywords, such as what shows progress, then go to the
    function as they are. `composed` makes a request of the keys, for a function that can sweep them.
    """

    def decorate(function: Callable[Concatenate[Asked, ...], Answer]) -> Callable[..., Answer]:
        @wraps(function)
        def call(*settings: Any, **given: Any) -> Answer:
            if settings and isinstance(settings[0], Keys | Request):
                return function(*settings, **given)
            if settings:
                raise UserError(f"settings are written key=value, and help(rarediag.{function.__name__}) lists them")
            try:
                with plugins.using(given.pop("config_dir", None)), one_thread():
                    values = _with_lists(keys, plain(given))
                    asked: Any = composed(keys, values) if composed else keys.of(values)
                    return function(asked)
            except OSError as error:  # such as a file that is not there
                raise UserError(one_line(error)) from error

        call.__doc__ = "\n".join([getdoc(function) or "", "", "Keys and their defaults:", *_help(keys)])
        call.__signature__ = _signature(keys, signature(function).return_annotation)  # type: ignore[attr-defined]
        return call

    return decorate


def plain(value: Any) -> Any:
    """As the command line would give it: a path or a result as text, NumPy's numbers as Python's, a tuple as a list."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value


def _with_lists(keys: type[Keys], given: dict[str, Any]) -> dict[str, Any]:
    """One name stands for a list of it, as on the command line."""
    lists = {name for name, field in keys.declared().items() if range_of(field).spelling == "names"}
    return {name: [value] if name in lists and isinstance(value, str) else value for name, value in given.items()}


def _help(keys: type[Keys]) -> Iterator[str]:
    declared = keys.declared()
    for name, field in declared.items():
        remark = ": ".join(filter(None, [range_of(field).choices, field.description]))
        yield f"    {name}={field.default!r}" + (f"  # {remark}" if remark else "")
    yield "    config_dir=None  # a folder of your own algorithms and presets"
    if dotted := next((name for name in declared if "." in name), None):
        outer, _, inner = dotted.partition(".")
        yield f"\nA key with a dot is written **{{{dotted!r}: …}} or {outer}={{{inner!r}: …}}."


def _signature(keys: type[Keys], returns: Any) -> Signature:
    """What an editor or a notebook completes."""
    defaults = {field.alias or name: field.default for name, field in keys.model_fields.items()}
    defaults |= {name: field.default for name, field in keys.declared().items() if name in defaults}
    named = [Parameter(name, Parameter.KEYWORD_ONLY, default=default) for name, default in defaults.items()]
    return Signature([*named, Parameter("dotted", Parameter.VAR_KEYWORD)], return_annotation=returns)
