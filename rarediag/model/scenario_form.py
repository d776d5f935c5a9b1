"""The keys of a scenario file, and what each may hold. docs/scenarios.md describes them."""

from collections.abc import Sized
from typing import Annotated, Any

from pydantic import BeforeValidator, Field, model_validator

from rarediag.errors import unknown
from rarediag.files.yaml_file import Form, Misplaced, Name, number, read_by, text
from rarediag.model.costs import MAX_VALUES
from rarediag.model.findings import MAX_SIGNS
from rarediag.model.rules import DRAWS
from rarediag.model.scenario import MAX_DISEASES
from rarediag.model.sets import MAX_SPECIALISTS

FORMAT = 2  # format 1 lacks signs, background, adherence, last_rule and lists of costs
MAX_RULES = 500_000
SMALLEST, LARGEST = 1e-30, 1e30  # weights and costs, so that sums of their squares stay finite

_SWITCHES = {"true": True, "yes": True, "false": False, "no": False}


def _positive(typed: Any, what: str) -> float:
    value = number(typed, what)
    if value <= 0:
        raise ValueError(f"{what} must be positive, not {value:g}")
    if not SMALLEST <= value <= LARGEST:
        raise ValueError(f"{what} must be between {SMALLEST:g} and {LARGEST:g}, not {value:g}")
    return value


def _share(typed: Any, what: str) -> float:
    value = number(typed, what)
    if not 0 <= value <= 1:
        hint = f"; for {value:g}% write {value / 100:g}" if 1 < value <= 100 else ""
        raise ValueError(f"{what} must be between 0 and 1, not {value:g}{hint}")
    return value


def _costs(typed: Any, what: str) -> list[float]:
    values = typed if isinstance(typed, list) else [typed]
    if not 1 <= len(values) <= MAX_VALUES:
        raise ValueError(f"a list of costs takes 1 to {MAX_VALUES} values, and this one has {len(values):,}")
    return [_positive(value, what) for value in values]


def _draw(typed: Any, what: str) -> str:
    if (draw := text(typed, what).casefold()) not in DRAWS:
        raise ValueError(unknown(what, draw, DRAWS))
    return draw


def _switch(typed: Any, what: str) -> bool:
    if (word := text(typed, what).casefold()) not in _SWITCHES:
        raise ValueError(f"{what} must be true or false, not {word!r}")
    return _SWITCHES[word]


def _counted(what: str, fewest: int, most: int) -> BeforeValidator:
    """Counts the entries before any is read, so that too many are refused quickly."""

    def check(entries: Any) -> Any:
        if isinstance(entries, Sized) and not isinstance(entries, str) and not fewest <= len(entries) <= most:
            raise ValueError(f"a scenario takes {fewest} to {most:,} {what}, and this one has {len(entries):,}")
        return entries

    return BeforeValidator(check)


def _as_list(typed: Any) -> Any:
    """One name may stand without brackets."""
    if isinstance(typed, str):
        return [typed]
    return typed or []


Chance = Annotated[float, read_by(_share, "a chance")]
Names = Annotated[list[Name], Field(fail_fast=True)]
Finders = Annotated[Names, BeforeValidator(_as_list)]


class RuleForm(Form, title="a rule"):
    seen: list[str]
    chance: Chance


class DiseaseForm(Form, title="a disease"):
    name: Annotated[str, read_by(text, "a disease's name")]
    prevalence: Annotated[float, read_by(_positive, "a prevalence")]
    signs: dict[Name, Chance] = Field(default_factory=dict)
    rules: list[RuleForm] = Field(default_factory=list, fail_fast=True)


class ScenarioForm(Form, title="the scenario"):
    format: Annotated[float, read_by(number, "format")] = FORMAT
    specialists: Annotated[Names, _counted("specialists", 1, MAX_SPECIALISTS)]
    costs: dict[Name, Annotated[list[float], read_by(_costs, "a cost")]] = Field(default_factory=dict)
    draw: Annotated[str, read_by(_draw, "draw")] = DRAWS[0]
    signs: Annotated[dict[Name, Finders], _counted("signs", 0, MAX_SIGNS)] = Field(default_factory=dict)
    background: Annotated[float, read_by(_share, "background")] = 0.0
    adherence: Annotated[float, read_by(_share, "adherence")] = 1.0
    last_rule: Annotated[bool, read_by(_switch, "last_rule")] = True
    notes: list[Annotated[str, read_by(text, "a note")]] = Field(default_factory=list)
    diseases: Annotated[list[DiseaseForm], Field(fail_fast=True), _counted("diseases", 1, MAX_DISEASES)]

    @model_validator(mode="before")
    @classmethod
    def _readable_format(cls, typed: Any) -> Any:
        """This goes first, because a later format's keys would otherwise be called unknown."""
        if isinstance(typed, dict) and number(typed.get("format") or "1", "format") not in range(1, FORMAT + 1):
            raise Misplaced(
                f"this version of rarediag reads formats up to {FORMAT}; upgrade it to open the file", "format"
            )
        return typed
