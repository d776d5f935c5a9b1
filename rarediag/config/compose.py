"""From the command line to typed settings, one for each job.

Sweeps are expanded here and not by Hydra's sweeper, so that every job is checked before any starts, and a thousand
jobs cost one composition for each algorithm.
"""

import math
import shlex
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from rarediag.algorithms import describe_algorithm
from rarediag.config import SETTINGS, overrides
from rarediag.config.hyperparameters import DEFAULT_ALGORITHM
from rarediag.config.keys import Keys, range_of
from rarediag.config.ranges import Spelling
from rarediag.config.training import TrainSettings
from rarediag.errors import UserError, unknown
from rarediag.nested import flatten, unflatten

if TYPE_CHECKING:
    from rarediag.config.presets import Preset

Job = TypeVar("Job", bound=Keys)
Grid = dict[str, list[Any]]  # the values that each key takes

_ARGUMENTS = "env.kwargs"  # any key may follow


@dataclass(frozen=True)
class Request(Generic[Job]):
    jobs: list[Job]
    is_sweep: bool


@dataclass(frozen=True)
class TrainRequest(Request[TrainSettings]):
    preset: "Preset"


def request(command: str, arguments: list[str], multirun: bool, config_dir: str | None) -> Request[Any]:
    texts, for_hydra = overrides.split(arguments)
    for_hydra += search_path(config_dir)
    if command == "train":
        return _training(texts, for_hydra, multirun)
    keys = SETTINGS[command]
    jobs = [_settings(keys, {}, chosen) for chosen in _expanded([_grid(keys, texts, multirun)])]
    return Request(jobs, multirun)


def search_path(config_dir: str | None) -> list[str]:
    """--config-dir, as Hydra's arguments."""
    if config_dir is None:
        return []
    if not Path(config_dir).is_dir():
        raise UserError(f"--config-dir: no folder at {config_dir}")
    return [f"hydra.searchpath=['file://{Path(config_dir).resolve()}']"]


def _training(texts: dict[str, str], for_hydra: list[str], multirun: bool) -> TrainRequest:
    from rarediag.config.presets import Preset

    name = texts.pop("experiment", None)
    preset, given = Preset(name, for_hydra), _grid(TrainSettings, texts, multirun or name is not None)
    is_composed = name is not None or bool(for_hydra)  # else there is nothing to compose, and that takes time
    lines = [[*preset.swept, *shlex.split(line)] for line in preset.variants] if is_composed else [[]]
    grids = [_grid(TrainSettings, overrides.split(line)[0], may_sweep=True) | given for line in lines]

    planned, known = [], {"experiment", *TrainSettings.declared()}
    for chosen in _expanded(grids):
        algorithm = describe_algorithm(str(chosen["algo"])).name if "algo" in chosen else None
        base = flatten(preset.values(algorithm)) if is_composed else {}
        algorithm = algorithm or str(base.get("algo", DEFAULT_ALGORITHM))
        own = {f"algo.{key}" for key in describe_algorithm(algorithm).settings}
        known |= own
        # In a sweep over algorithms, a hyperparameter goes to those that have it.
        planned.append((base, {key: chosen[key] for key in chosen if key in own or not key.startswith("algo.")}))
    if strays := sorted(key for key in given.keys() - known if not key.startswith(_ARGUMENTS)):
        raise UserError(unknown("key", strays[0], sorted(known)))
    jobs = [_settings(TrainSettings, base, chosen) for base, chosen in planned]
    return TrainRequest(jobs, multirun or len(jobs) > 1, preset)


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


def _settings(keys: type[Job], base: dict[str, Any], chosen: dict[str, Any]) -> Job:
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
    if isinstance(value, list):
        return list(map(_escaped, value))
    return value.replace("${", r"\${") if isinstance(value, str) else value
