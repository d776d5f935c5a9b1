"""Read a YAML file that people write into typed values, with errors that name the line.

The file is only composed into a tree of text: nothing is constructed, so no tag runs code, and names such as `no`
or `007` stay as they were typed. pydantic then gives each value its type.
"""

import gc
import math
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Annotated, Any, NoReturn, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, PlainValidator, TypeAdapter, ValidationError, model_validator
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from rarediag.errors import UserError, unknown

MAX_VALUES = 20_000_000  # once every alias is written out

Place = Sequence[str | int]  # keys and positions, from the top of the file
Value = TypeVar("Value")

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # PyYAML can be built without libyaml
_BLANKS = frozenset(["", "~", "null"])
_HINTS: dict[str | None, str] = {
    "found character that cannot start any token": "; indent with spaces, not tabs, and remove any line of ```",
    "could not find expected ':'": "; on the line above, a colon needs an ordinary space after it",
}
_SHAPES = {"string_type": "text", "list_type": "a list, such as [a, b]", "dict_type": "written as `key: value` pairs"}


class Misplaced(ValueError):
    """A fault in `key`, within the value being validated."""

    def __init__(self, problem: str, key: str) -> None:
        super().__init__(problem)
        self.key = key


class Form(BaseModel):
    """A mapping with known keys, in any letter case. A key with no value counts as absent."""

    model_config = ConfigDict(defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, typed: Any) -> Any:
        title, fields = cls.model_config.get("title"), cls.__pydantic_fields__
        if not isinstance(typed, dict):
            raise ValueError(f"{title} must be {_SHAPES['dict_type']}")
        if typed.keys() == fields.keys() and None not in typed.values():  # as for each of half a million rules
            return typed
        for key in typed:
            if key.casefold() not in fields:
                raise Misplaced(unknown("key", key, fields), key)
        given = {key.casefold(): value for key, value in typed.items() if value is not None}
        for name, field in fields.items():
            if name not in given and field.is_required():
                raise ValueError(f"{title} has no {name!r}")
        return given


class Document:
    """It keeps the bytes, and not their tree, which is a hundred times as large. An error composes them again."""

    def __init__(self, content: bytes) -> None:
        self._content = content

    def _root(self) -> Node:
        try:
            root = yaml.compose(self._content, Loader=_Loader)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise UserError(f"line {line}: not valid YAML: {error.problem}{_HINTS.get(error.problem, '')}") from None
        except yaml.YAMLError:
            raise UserError("not readable as text; save it as UTF-8") from None
        if root is None:
            raise UserError("the file is empty")
        return root

    def _data(self) -> Any:
        root = self._root()
        return root.value if isinstance(root, ScalarNode) else _plain(root, {})[0]

    def read_as(self, form: type[Value]) -> Value:
        try:
            with _uncollected():
                return TypeAdapter(form).validate_python(self._data())
        except RecursionError:
            raise UserError("its lists are nested without end") from None
        except ValidationError as errors:
            error = errors.errors(include_url=False, include_input=False)[0]
        place, cause = error["loc"], error.get("ctx", {}).get("error")
        if cause is None:
            subject = next((step for step in reversed(place) if isinstance(step, str)), "the file")
            self.refuse(place, f"{subject} must be {_SHAPES.get(error['type'], 'something else')}")
        self.refuse([*place, cause.key] if isinstance(cause, Misplaced) else place, str(cause))

    def refuse(self, place: Place, problem: str) -> NoReturn:
        with _uncollected():
            node = marked = self._root()
        for step in place:
            if isinstance(node, SequenceNode) and isinstance(step, int):
                node = marked = [item for item in node.value if not _is_blank(item)][step]
            elif isinstance(node, MappingNode):
                pairs = (pair for pair in node.value if _folded(pair[0].value) == _folded(str(step)))
                marked, node = next(pairs, (marked, node))
        _refuse(marked, problem)

    @contextmanager
    def blaming(self, *place: str | int) -> Iterator[None]:
        """Give an error that is raised within the block the line of `place`."""
        try:
            yield
        except UserError as error:
            self.refuse(place, str(error))


def text(typed: Any, what: str) -> str:
    """One line of text, with its spacing tidied."""
    words = " ".join(typed.split()) if isinstance(typed, str) else ""
    if not words:
        raise ValueError(f"{what} must be text")
    if not words.isprintable() and re.search(r"[\x00-\x1f\x7f-\x9f]", words):
        raise ValueError(f"{what} holds a control character")
    return words


def number(typed: Any, what: str) -> float:
    """A finite number, which may have a decimal comma or be a percentage."""
    if not isinstance(typed, str):
        typed = "" if typed is None else "a list"  # for the message
    typed = typed.strip()
    if "," in typed and re.fullmatch(r"[1-9]\d{0,2},\d{3}", typed):
        raise ValueError(f"{what} {typed} is ambiguous; write {typed.replace(',', '')} or {typed.replace(',', '.')}")
    try:
        value = float(typed.removesuffix("%").replace(",", ".")) / (100 if typed.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise ValueError(f"{what} must be a finite number, not {typed!r}")
    return value


def read_by(convert: Callable[[Any, str], Any], what: str) -> PlainValidator:
    """For `Annotated`: the value goes through `convert`, whose messages call it `what`."""
    return PlainValidator(lambda typed: convert(typed, what))


Name = Annotated[str, read_by(text, "a name")]


def _plain(node: Node, done: dict[int, tuple[Any, int]]) -> tuple[Any, int]:
    """A list or a mapping as plain data, and how many values that is. `done` keeps aliases from multiplying work."""
    if id(node) in done:
        return done[id(node)]
    is_list = isinstance(node, SequenceNode)
    values, size = [], len(node.value)
    for item in node.value if is_list else (item for _, item in node.value):
        if not isinstance(item, ScalarNode):
            value, inner = _plain(item, done)
            values.append(value)
            size += inner
        elif item.value not in _BLANKS or item.style:
            values.append(item.value)
        elif not is_list:
            values.append(None)
    if size > MAX_VALUES:
        _refuse(node, f"its aliases stand for more than {MAX_VALUES:,} values")
    done[id(node)] = values if is_list else _keyed(node, values), size
    return done[id(node)]


def _keyed(mapping: Node, values: list[Any]) -> dict[str, Any]:
    keyed, taken = {}, set()
    for (key, _), value in zip(mapping.value, values, strict=True):
        if not isinstance(key, ScalarNode):
            _refuse(key, "a key must be text")
        if value is None and key.value.isdigit():  # within braces, 0,8 reads as 0 and a key 8
            _refuse(key, "a comma splits this number in two; write it with a decimal point and no separator")
        if (folded := _folded(key.value)) in taken:
            _refuse(key, f"{key.value!r} is given twice")
        taken.add(folded)
        keyed[key.value] = value
    return keyed


@lru_cache(maxsize=1024)
def _folded(key: str) -> str:
    return " ".join(key.casefold().split())


def _is_blank(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style and node.value in _BLANKS


def _refuse(node: Node, problem: str) -> NoReturn:
    raise UserError(f"line {node.start_mark.line + 1}: {problem}")


@contextmanager
def _uncollected() -> Iterator[None]:
    """Collections over a million new nodes would triple the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
