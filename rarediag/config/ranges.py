"""What a key may hold: a schema for pydantic, and the words for it that a refusal uses."""

import json
import os
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic_core import CoreSchema
from pydantic_core import core_schema as schemas

# How the command line reads a value: by Hydra's grammar, or else as typed. Commas sweep a path, but no other text.
Spelling = Literal["hydra", "path", "text", "names", "text or names"]


@dataclass(frozen=True)
class Range:
    wanted: str
    schema: CoreSchema
    spelling: Spelling = "hydra"
    choices: str = ""  # for --help

    def or_null(self) -> "Range":
        return replace(self, schema=schemas.nullable_schema(self.schema))

    def __get_pydantic_core_schema__(self, *_: Any) -> CoreSchema:
        """Whatever is wrong with a value, the error is the one that says what is wanted."""
        return schemas.custom_error_schema(self.schema, "range", custom_error_message=self.wanted)


def real(wanted: str, **bounds: Any) -> Range:
    """`bounds` are pydantic's: gt, ge, lt and le."""
    return Range(wanted, schemas.float_schema(strict=True, allow_inf_nan=False, **bounds))


def whole(low: int, high: int | None = None) -> Range:
    """It may be written as 1e5, but not as text or as true."""
    wanted = f"a whole number, {low} or more" if high is None else f"a whole number from {low} to {high:,}"
    number = schemas.float_schema(strict=True)
    return Range(wanted, schemas.chain_schema([number, schemas.int_schema(ge=low, le=high or 10**12)]))


def one_of(*words: str) -> Range:
    word = schemas.str_schema(to_lower=True)
    wanted = " or ".join(words)
    return Range(wanted, schemas.chain_schema([word, schemas.literal_schema(list(words))]), choices=wanted)


def word_or_pattern(words: Range, example: str) -> Range:
    """A pattern is text with a % in it."""
    either = schemas.union_schema([words.schema, schemas.str_schema(pattern="%")])
    return Range(f"{words.wanted}, or a pattern such as {example}", either, "text")


def list_of(item: Range, wanted: str, fewest: int = 0, spelling: Spelling = "hydra") -> Range:
    """A set is refused, since it has no order."""
    return Range(wanted, schemas.list_schema(item.schema, min_length=fewest, strict=True), spelling)


def _as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _as_yaml(value: Any) -> Any:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, dict) else value


_TEXT = schemas.no_info_before_validator_function(_as_text, schemas.str_schema(coerce_numbers_to_str=True))

SWITCH = Range("true or false", schemas.bool_schema(strict=True))
WORD = Range("text", _TEXT)
TEXT = Range("text", _TEXT, "text")
PATH = Range("text", _TEXT, "path")
TEXT_OR_DICT = Range("text", schemas.no_info_before_validator_function(_as_yaml, _TEXT), "text")
NAMES = list_of(TEXT, "a list of names", spelling="names")
ONE_OR_MORE_NAMES = Range(
    "a name, or a list of names",
    schemas.union_schema([schemas.str_schema(min_length=1), schemas.list_schema(_TEXT, min_length=1)]),
    "text or names",
)
_WITH_ARGUMENTS = schemas.dict_schema(schemas.str_schema(), schemas.dict_schema(), min_length=1, max_length=1)
WRAPPERS = Range(
    "a list such as [ClipAction,{TimeLimit:{max_episode_steps:50}},my_module.MyWrapper]",
    schemas.list_schema(schemas.union_schema([schemas.str_schema(), _WITH_ARGUMENTS])),
)
NUMBER = real("a number", gt=-1e30, lt=1e30)
AMOUNT = real("a number from 0 to 1e12", ge=0, le=1e12)
POSITIVE = real("a positive number", gt=0)
SHARE = real("a number from 0 to 1", ge=0, le=1)
POSITIVE_SHARE = real("a share above 0 and at most 1, such as 0.1", gt=0, le=1)


def range_like(default: Any) -> Range:
    """The range of a key that states none."""
    match default:
        case bool():
            return SWITCH
        case int():
            return whole(min(default, 1))
        case float():
            return AMOUNT if default >= 0 else NUMBER
        case list():
            return replace(NAMES, spelling="hydra")
        case _:
            return WORD
