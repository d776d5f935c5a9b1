"""From the command line to typed settings, one for each job.

Sweeps are expanded here and not by Hydra's sweeper, so that every job is checked before any starts, and a thousand
jobs cost one composition for each algorithm.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from rarediag.algorithms import algorithm_names, describe_algorithm
from rarediag.config import SETTINGS, overrides
from rarediag.config.hyperparameters import DEFAULT_ALGORITHM
from rarediag.config.inheriting import inherited
from rarediag.config.keys import Keys, range_of
from rarediag.config.ranges import Spelling
from rarediag.config.training import RunKeys
from rarediag.errors import UserError, unknown
from rarediag.nested import flatten, typed, unflatten

if TYPE_CHECKING:
    from rarediag.config.presets import Preset

AnyKeys = TypeVar("AnyKeys", bound=Keys)
AnyRunKeys = TypeVar("AnyRunKeys", bound=RunKeys)
Grid = dict[str, list[Any]]  # the values that each key takes

_ARGUMENTS = "env.kwargs"  # any key may follow


@dataclass(frozen=True)
class Request(Generic[AnyKeys]):
    jobs: list[AnyKeys]
    is_sweep: bool


@dataclass(frozen=True)
class TrainRequest(Request[AnyRunKeys]):
    preset: "Preset"
    given: frozenset[str]  # the keys that the user or a preset has set


def request(command: str, arguments: list[str], multirun: bool) -> Request[Any]:
    texts, for_hydra = overrides.split(arguments)
    keys = SETTINGS[command]
    if issubclass(keys, RunKeys):
        name = texts.pop("experiment", None)
        return _training(keys, _grid(keys, texts, multirun or name is not None), name, for_hydra, multirun)
    jobs = [_settings(keys, {}, chosen) for chosen in _expanded([_grid(keys, texts, multirun)])]
    return Request(jobs, multirun)


def request_from(keys: type[AnyRunKeys], keywords: dict[str, Any]) -> TrainRequest[AnyRunKeys]:
    """From a program's keywords, where a list or a range of values sweeps them."""
    values = flatten(keywords)
    name = values.pop("experiment", None)
    for_hydra = [f"{key}={typed(values.pop(key))}" for key in list(values) if overrides.is_hydras(key)]
    swept = {key: values[key] for key in values if _is_swept(key, values[key])}
    if empty := [key for key in swept if not swept[key]]:
        raise UserError(f"{empty[0]}=[] gives no value to sweep")
    return _training(keys, {key: [value] for key, value in values.items()} | swept, name, for_hydra, bool(swept))


def _is_swept(key: str, value: Any) -> bool:
    """A key that holds a list is swept by a list of lists, and an environment's argument not at all."""
    if not isinstance(value, list) or key.startswith(_ARGUMENTS):
        return False
    holds_list = key == "env.wrappers"
    if key.startswith("algo."):
        defaults = (describe_algorithm(name).settings.get(key.removeprefix("algo.")) for name in algorithm_names())
        holds_list = any(isinstance(default, list) for default in defaults)
    return not holds_list or (bool(value) and all(isinstance(item, list) for item in value))


def _training(
    keys: type[AnyRunKeys], given: Grid, name: str | None, for_hydra: list[str], sweeps: bool
) -> TrainRequest[AnyRunKeys]:
    from rarediag.config.presets import Preset

    preset = Preset(name, for_hydra)
    grids = []
    for variant in preset.variants:
        texts, _ = overrides.split([*preset.swept, *variant])
        grids.append(_grid(keys, texts, may_sweep=True))

    planned = []
    set_keys: set[str] = set()
    hyperparameters: set[str] = set()
    for chosen in _expanded([grid | given for grid in grids]):
        algorithm = describe_algorithm(str(chosen["algo"])).name if "algo" in chosen else None
        base = flatten(preset.values(algorithm))
        asked = base | chosen
        init = asked.get("init") if "init" in keys.declared() else None
        kept = inherited(str(init), asked) if init else {}
        own = _hyperparameters((kept | asked).get("algo", DEFAULT_ALGORITHM))
        planned.append((_escaped(_for_algorithm(kept, own)) | base, _for_algorithm(chosen, own)))
        set_keys |= asked.keys()
        hyperparameters |= own

    _refuse_strays(keys, given.keys(), hyperparameters)
    of_preset = {key for grid in grids for key in grid} - hyperparameters
    if any(key.startswith("algo.") for key in of_preset):  # a typo, or else of an algorithm that the user has left out
        _refuse_strays(keys, of_preset, hyperparameters.union(*map(_hyperparameters, algorithm_names())))
    jobs = [_settings(keys, base, chosen) for base, chosen in planned]
    for key in "out", "tensorboard":
        if len({getattr(job, key, None) for job in jobs}) > 1:
            raise UserError(f"{key} is for a whole sweep, and takes one value")
    return TrainRequest(jobs, sweeps or len(jobs) > 1, preset, frozenset(set_keys))


def _hyperparameters(algorithm: object) -> set[str]:
    return {f"algo.{key}" for key in describe_algorithm(str(algorithm)).settings}


def _refuse_strays(keys: type[Keys], given: Iterable[str], hyperparameters: set[str]) -> None:
    known = {"experiment", *keys.declared(), *hyperparameters}
    open_ended = (_ARGUMENTS, "space.") if "space" in keys.sections() else _ARGUMENTS
    if strays := sorted(key for key in given if key not in known and not key.startswith(open_ended)):
        raise UserError(unknown("key", strays[0], sorted(known)))


def _for_algorithm(values: dict[str, Any], own: set[str]) -> dict[str, Any]:
    """In a sweep over algorithms, a hyperparameter goes to those that have it."""
    return {key: value for key, value in values.items() if key in own or not key.startswith("algo.")}


def _grid(keys: type[Keys], texts: dict[str, str], may_sweep: bool) -> Grid:
    return {key: overrides.choices(key, text, _spelling(keys, key), may_sweep) for key, text in texts.items()}


def _spelling(keys: type[Keys], key: str) -> Spelling:
    if key in keys.declared():
        return range_of(keys.declared()[key]).spelling
    # An unknown key is refused by its name, not for its value.
    return "hydra" if key.startswith(("algo.", _ARGUMENTS)) else "text"


def _expanded(grids: list[Grid]) -> list[dict[str, Any]]:
    if sum(math.prod(map(len, grid.values())) for grid in grids) > overrides.MAX_JOBS:
        raise UserError(f"a sweep may have at most {overrides.MAX_JOBS:,} jobs")
    return [dict(zip(grid, choice, strict=True)) for grid in grids for choice in product(*grid.values())]


def _settings(keys: type[AnyKeys], base: dict[str, Any], chosen: dict[str, Any]) -> AnyKeys:
    """`chosen` over a preset's `base`. A ${…} is resolved, except in what is taken as typed."""
    given = base | chosen
    as_typed = {key for key in chosen if _spelling(keys, key) != "hydra"}
    pending = {key: value for key, value in given.items() if key not in as_typed and "${" in repr(value)}
    if not pending:
        return keys.of(given)
    from rarediag.config.presets import interpolated

    settled = {key: value for key, value in given.items() if key not in pending}
    known = keys.of(settled).flat()
    known |= {key: _escaped(known[key]) for key in as_typed} | pending
    nested = unflatten({f"{key}.name" if key in keys.sections() else key: value for key, value in known.items()})
    resolved = flatten(interpolated(nested))
    return keys.of(settled | {key: resolved[key] for key in pending})


def _escaped(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _escaped(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_escaped, value))
    return value.replace("${", r"\${") if isinstance(value, str) else value
