"""Which hyperparameters are searched, and over what: the shipped table, less and plus what the user says."""

import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.resources import files
from itertools import product
from typing import Any

import yaml

from rarediag.algorithms import for_kind
from rarediag.config import overrides
from rarediag.config.hyperparameters import Hyperparameters
from rarediag.config.tuning import TuneSettings
from rarediag.errors import UserError, unknown
from rarediag.nested import typed

Values = dict[str, Any]  # a value for each hyperparameter that is searched

_NUMBER = r"[-+]?(?:\d+(?:\.\d+)?|\.\d+)(?:[eE][-+]?\d+)?"
_BETWEEN = re.compile(rf"\s*({_NUMBER}x?)\s*\.\.\s*({_NUMBER}x?)\s*")
_MULTIPLE = re.compile(rf"({_NUMBER})x")
_LOG_RATIO = 10


@dataclass(frozen=True)
class Between:
    """Both ends count. If they are whole numbers, so is every value."""

    low: float
    high: float

    @property
    def is_whole(self) -> bool:
        return isinstance(self.low, int)

    @property
    def is_log(self) -> bool:
        return self.low > 0 and round(self.high / self.low, 9) >= _LOG_RATIO

    @property
    def options(self) -> Sequence[Any] | None:
        return range(int(self.low), int(self.high) + 1) if self.is_whole else None

    def tidied(self, value: float) -> float:
        """To three figures of the range's own scale, so that a winner is easy to read and to type."""
        if self.is_whole:
            return value
        scale = value if self.is_log else self.high - self.low
        return min(max(round(value, 2 - math.floor(math.log10(scale))), self.low), self.high)

    def __contains__(self, value: Any) -> bool:
        return value is not None and self.low <= value <= self.high

    def __str__(self) -> str:
        return f"{typed(self.low)}..{typed(self.high)}"


@dataclass(frozen=True)
class Among:
    options: Sequence[Any]

    def __contains__(self, value: Any) -> bool:
        return value in self.options

    def __str__(self) -> str:
        return typed(list(self.options))


Dimension = Between | Among
Space = dict[str, Dimension]


def space_of(asked: TuneSettings) -> Space:
    algo, given = asked.algo, asked.searched
    for name in [*given, *(asked.only or [])]:
        if name not in algo.for_agent():
            raise UserError(unknown(f"setting of {algo.name}", name, algo.for_agent()))
        if name in asked.fixed:
            raise UserError(f"algo.{name}= fixes {name}, so it cannot be searched too")
    space = {name: each for name, each in _shipped(algo, asked.kind).items() if name not in asked.fixed}
    if asked.only is not None:
        if lacking := [name for name in asked.only if name not in space and name not in given]:
            raise UserError(f"{lacking[0]} is not searched by default; give its values with space.{lacking[0]}=")
        space = {name: each for name, each in space.items() if name in asked.only}
    for name, written in given.items():
        try:
            space[name] = _dimension(algo, name, written)
        except UserError as error:
            raise UserError(f"space.{name}={typed(written)}: {error}") from None
    if size(space) == 1:
        raise UserError(
            f"the search space of {algo.name} is empty; give a hyperparameter a range or choices, with"
            " space.KEY=LOW..HIGH or space.KEY=A,B"
        )
    return {name: space[name] for name in algo.for_agent() if name in space}


def size(space: Space) -> float:
    """How many different settings it holds."""
    counts = [math.inf if each.options is None else float(len(each.options)) for each in space.values()]
    return math.prod(counts)


def every_setting(space: Space) -> Iterator[Values]:
    """Of a space that has few."""
    for choice in product(*(each.options or () for each in space.values())):
        yield dict(zip(space, choice, strict=True))


def _shipped(algo: Hyperparameters, kind: str) -> Space:
    table = for_kind(yaml.safe_load(files("rarediag.conf").joinpath("search_space.yaml").read_bytes()), kind)
    space = {}
    for name in algo.for_agent():
        if table.get(name) is not None:
            with suppress(UserError):  # the line does not suit this algorithm's default
                space[name] = _dimension(algo, name, table[name])
    return space


def _dimension(algo: Hyperparameters, name: str, written: Any) -> Dimension:
    if isinstance(written, str) and (ends := _BETWEEN.fullmatch(written)):
        low, high = (_checked(algo, name, end if end.endswith("x") else float(end)) for end in ends.groups())
        if isinstance(low, str):
            raise UserError(f"{name} is text, so it takes choices and not a range")
        if not low < high:
            raise UserError("a range goes from its lower end to a higher one")
        return Between(low, high)
    if isinstance(written, str):
        listed = overrides.choices(f"space.{name}", written, "hydra", may_sweep=True)
        written = listed[0] if len(listed) == 1 else listed
    if not isinstance(written, list) or not written:
        raise UserError(f"write a range, LOW..HIGH, or choices, [A,B]; algo.{name}= fixes one value")
    options = [_checked(algo, name, option) for option in written]
    return Among(list({repr(option): option for option in options}.values()))


def _checked(algo: Hyperparameters, name: str, value: Any) -> Any:
    """`value` as the hyperparameter would hold it. One such as 2x is first made that multiple of the default."""
    if isinstance(value, str) and (multiple := _MULTIPLE.fullmatch(value)):
        default = algo.get(name)
        if type(default) not in (int, float) or default <= 0:
            raise UserError(f"{value} is a multiple of the default, and that is {typed(default)}")
        value = default * float(multiple[1])
        value = max(round(value, 0), 1) if isinstance(default, int) else float(f"{value:.12g}")
    return type(algo).of({name: value}).get(name)
