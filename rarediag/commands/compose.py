"""From the command line to checked configs, one for each job.

Hydra composes the groups. Values are set and sweeps expanded here, so that every job is checked before any starts,
and a sweep of a thousand jobs costs one composition for each algorithm.
"""

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, reduce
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

from rarediag.commands import overrides
from rarediag.commands.checks import checked
from rarediag.errors import UserError, unknown
from rarediag.nested import flatten

GROUPS = {"train": ("experiment", "algo")}
_DESCRIPTIVE = ("agent", "uses_alpha")  # in an algorithm's file, beside its settings

Config = dict[str, Any]


@dataclass(frozen=True)
class Request:
    jobs: list[Config]
    is_sweep: bool
    master: DictConfig  # with Hydra's own node, for its launcher
    loader: ConfigLoader


def request(command: str, arguments: list[str], multirun: bool, config_dir: str | None) -> Request:
    texts, for_hydra = overrides.split(arguments)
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
        given = {
            key: overrides.choices(key, text, multirun or bool(preset), self._loader) for key, text in texts.items()
        }
        first_algo = tuple((key, str(given[key][0])) for key in self._groups if key in given)
        master, _ = self._composed(*preset, *first_algo)
        preset_texts, _ = overrides.split(
            [f"{key}={text}" for key, text in (master.hydra.sweeper.params or {}).items()]
        )
        values = {key: overrides.choices(key, text, True, self._loader) for key, text in preset_texts.items()} | given
        if (count := math.prod(map(len, values.values()))) > overrides.MAX_JOBS:
            raise UserError(f"a sweep may have at most {overrides.MAX_JOBS:,} jobs")

        jobs = []
        for choice in product(*values.values()):
            chosen = dict(zip(values, choice, strict=True))
            groups = tuple((key, str(chosen.pop(key))) for key in self._groups if key in chosen)
            jobs.append((self._composed(*preset, *groups)[1], chosen))
        known = {key: None for base, _ in jobs for key in flatten(base) if key != "algo.name"}
        for key in given:
            if key not in known and key not in self._groups:
                raise UserError(unknown("key", key, [*self._groups, *(name.removesuffix(".name") for name in known)]))
        return Request([_job(base, chosen) for base, chosen in jobs], multirun or count > 1, master, self._loader)

    def _options(self, group: str) -> list[str]:
        return self._loader.get_group_options(group, config_name=self._command, overrides=self._for_hydra)

    def _compose(self, *groups: tuple[str, str]) -> tuple[DictConfig, Config]:
        for group, option in groups:
            if option not in (options := self._options(group)):
                raise UserError(unknown("algorithm" if group == "algo" else group, option, options))
        arguments = [*self._for_hydra, *(f"{group}={option}" for group, option in groups)]
        master = hydra.compose(self._command, arguments, return_hydra_config=True)
        own: Any = OmegaConf.to_container(OmegaConf.masked_copy(master, [str(k) for k in master if k != "hydra"]))
        for key in _DESCRIPTIVE:
            own.get("algo", {}).pop(key, None)
        if isinstance(own.get("env"), str):  # a preset may write `env: clinic.yaml`, as on the command line
            own["env"] = self._composed()[1]["env"] | {"name": own["env"]}
        return master, own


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
