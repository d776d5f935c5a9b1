"""Read typed fields from a YAML file, with errors that name the line.

The file is only composed into a tree of text: nothing is constructed, so no tag runs code, and names such as `no`
or `007` stay as they were typed.
"""

import gc
import math
import re
from collections.abc import Collection
from typing import NoReturn

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from rarediag.errors import UserError, unknown

_Loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)  # PyYAML can be built without libyaml


def compose(content: bytes) -> Node:
    gc.disable()  # collections over a million new nodes would triple the time
    try:
        root = yaml.compose(content, Loader=_Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(f"line {line}: not valid YAML: {error.problem}") from None
    except yaml.YAMLError:
        raise UserError("not readable as text; save it as UTF-8") from None
    finally:
        gc.enable()
    if root is None:
        raise UserError("the file is empty")
    return root


def refuse(node: Node, problem: str) -> NoReturn:
    raise UserError(f"line {node.start_mark.line + 1}: {problem}")


def is_blank(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style and node.value in ("", "~", "null")


def pairs(node: Node, what: str) -> list[tuple[Node, Node]]:
    if not isinstance(node, MappingNode):
        refuse(node, f"{what} must be written as `key: value` pairs")
    for key, value in node.value:
        if is_blank(value) and text(key, "a key").isdigit():  # within braces, 0,8 reads as 0 and a key 8
            refuse(key, "a comma splits this number in two; write it with a decimal point and no separator")
    return node.value


def fields(node: Node, what: str, required: Collection[str], optional: Collection[str] = ()) -> dict[str, Node]:
    """A mapping with known keys, in any letter case. A key with no value counts as absent."""
    found: dict[str, Node] = {}
    for key, value in pairs(node, what):
        name = text(key, "a key").casefold()
        if name not in required and name not in optional:
            refuse(key, unknown("key", key.value, [*required, *optional]))
        if name in found:
            refuse(key, f"{name!r} is given twice")
        if not is_blank(value):
            found[name] = value
    for name in required:
        if name not in found:
            refuse(node, f"{what} has no {name!r}")
    return found


def items(node: Node, what: str) -> list[Node]:
    if not isinstance(node, SequenceNode):
        refuse(node, f"{what} must be a list, such as [a, b]")
    return [item for item in node.value if not is_blank(item)]


def text(node: Node, what: str) -> str:
    """One line of text, with its spacing tidied."""
    words = " ".join(node.value.split()) if isinstance(node, ScalarNode) else ""
    if not words:
        refuse(node, f"{what} must be text")
    if not words.isprintable() and re.search(r"[\x00-\x1f\x7f-\x9f]", words):
        refuse(node, f"{what} holds a control character")
    return words


def number(node: Node, what: str) -> float:
    """A finite number, which may have a decimal comma or be a percentage."""
    typed = node.value.strip() if isinstance(node, ScalarNode) else "a list"
    if "," in typed and re.fullmatch(r"[1-9]\d{0,2},\d{3}", typed):
        refuse(node, f"{what} {typed} is ambiguous; write {typed.replace(',', '')} or {typed.replace(',', '.')}")
    try:
        value = float(typed.removesuffix("%").replace(",", ".")) / (100 if typed.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        refuse(node, f"{what} must be a finite number, not {typed!r}")
    return value
