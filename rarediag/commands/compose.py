"""From the command line to checked configs, one for each job.

Hydra composes the groups. Values are set and sweeps expanded here, so that every job is checked before any starts,
and a sweep of a thousand jobs costs one composition for each algorithm.
"""

import copy
import math
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, reduce
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import hydra
import yaml
from hydra.core.config_loader import ConfigLoader
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rarediag.algorithms import for_kind
from rarediag.commands import overrides
from rarediag.commands.checks import checked
from rarediag.errors import UserError, unknown
from rarediag.nested import flatten

GROUPS = {"train": ("experiment", "algo")}

Config = dict[str, Any]


@dataclass(frozen=True)
class Request:
    jobs: list[Config]
    is_sweep: bool
    master: DictConfig  # with Hydra's own node, for its launcher
    loader: ConfigLoader


def request(command: str, arguments: list[str], multirun: bool, config_dir: str | None) -> Request:
    texts, for_hydra = overrides.split(arguments)
    if "hydra/launcher=slurm" in for_hydra and not find_spec("submitit"):
        raise UserError("hydra/launcher=slurm needs Hydra's submitit launcher, which the `slurm` extra installs")
    if config_dir is not None:
        if not Path(config_dir).is_dir():
            raise UserError(f"--config-dir: no folder at {config_dir}")
        for_hydra.append(f"hydra.searchpath=['file://{Path(config_dir).resolve()}']")
    with _hydra() as loader:
        return _Composer(command, for_hydra, loader).request(texts, multirun)


@contextmanager
def _hydra() -> Iterator[ConfigLoader]:
    try:
        with hydra.initialize_config_module("rarediag.conf", version_base="1.3"):
            yield GlobalHydra.instance().config_loader()
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        raise UserError(" ".join(str(error).split("\n\n")[0].split())[:300]) from None


class _Composer:
    def __init__(self, command: str, for_hydra: list[str], loader: ConfigLoader) -> None:
        self._command, self._for_hydra, self._loader = command, for_hydra, loader
        self._groups = GROUPS.get(command, ())
        self._composed = cache(self._compose)

    def request(self, texts: dict[str, str], multirun: bool) -> Request:
        preset = (("experiment", texts.pop("experiment")),) if "experiment" in texts and self._groups else ()
        given = self._choices(texts, multirun or bool(preset))
        master, base = self._composed(*preset, *((key, str(given[key][0])) for key in self._groups if key in given))
        swept = [f"{key}={text}" for key, text in (master.hydra.sweeper.params or {}).items()]
        grids = [
            self._choices(overrides.split([*swept, *shlex.split(variant)])[0], True) | given
            for variant in base.get("variants") or [""]
        ]
        if sum(math.prod(map(len, grid.values())) for grid in grids) > overrides.MAX_JOBS:
            raise UserError(f"a sweep may have at most {overrides.MAX_JOBS:,} jobs")
        jobs = [
            self._based(preset, dict(zip(grid, choice, strict=True)))
            for grid in grids
            for choice in product(*grid.values())
        ]

        known = {key: None for base, _ in jobs for key in flatten(base) if key != "algo.name"}
        for key in given.keys() - known.keys() - set(self._groups):
            raise UserError(unknown("key", key, [*self._groups, *(name.removesuffix(".name") for name in known)]))
        return Request([_job(*job) for job in jobs], multirun or len(jobs) > 1, master, self._loader)

    def _choices(self, texts: dict[str, str], may_sweep: bool) -> dict[str, list[Any]]:
        return {key: overrides.choices(key, text, may_sweep, self._loader) for key, text in texts.items()}

    def _based(self, preset: tuple[tuple[str, str], ...], chosen: Config) -> tuple[Config, Config]:
        """The config that a job's groups compose, and the values that it sets there."""
        groups = ((key, str(chosen.pop(key))) for key in self._groups if key in chosen)
        base = self._composed(*preset, *groups)[1]
        return _training_defaults(base, chosen) if self._command == "train" else base, chosen

    def _options(self, group: str) -> list[str]:
        return self._loader.get_group_options(group, config_name=self._command, overrides=self._for_hydra)

    def _compose(self, *groups: tuple[str, str]) -> tuple[DictConfig, Config]:
        for group, option in groups:
            if option not in (options := self._options(group)):
                raise UserError(unknown("algorithm" if group == "algo" else group, option, options))
        arguments = [*self._for_hydra, *(f"{group}={option}" for group, option in groups)]
        master = hydra.compose(self._command, arguments, return_hydra_config=True)
        if self._groups:
            _refuse_folders(master)
        own: Any = OmegaConf.to_container(OmegaConf.masked_copy(master, [str(k) for k in master if k != "hydra"]))
        if isinstance(own.get("env"), str):  # a preset may write `env: clinic.yaml`, as on the command line
            own["env"] = self._composed()[1]["env"] | {"name": own["env"]}
        return master, own


def _refuse_folders(master: DictConfig) -> None:
    """conf/train.yaml leaves Hydra's own folders empty, so any other value is a preset's."""
    for mode in "run", "sweep":
        if OmegaConf.to_container(master.hydra[mode])["dir"]:  # type: ignore[index, call-overload]
            raise UserError(f"the preset's hydra.{mode}.dir has no effect here; out: names the folder")


def _training_defaults(base: Config, chosen: Config) -> Config:
    """Settle the defaults that depend on the kind of environment."""
    from rarediag.runs.folder import kind_of

    own = {key: value for key, value in base.items() if key != "variants"}
    own["algo"] = {key: value for key, value in base["algo"].items() if key != "about"}
    return for_kind(own, kind_of(chosen.get("env.name", base["env"]["name"])))


def _job(base: Config, chosen: dict[str, Any]) -> Config:
    """In a sweep over algorithms, a hyperparameter goes to those that have it."""
    known, config = flatten(base), copy.deepcopy(base)
    literal = {key: value for key, value in chosen.items() if overrides.is_literal(key)}

    def assign(values: dict[str, Any]) -> None:
        for key in values.keys() & known.keys():
            *parents, name = key.split(".")
            reduce(dict.__getitem__, parents, config)[name] = values[key]

    assign({key: value for key, value in chosen.items() if key not in literal})
    if "${" in repr(config):
        config = OmegaConf.to_container(OmegaConf.create(config), resolve=True)  # type: ignore[assignment]
    assign(literal)  # after interpolation, which must not touch them
    return checked(config, known)
