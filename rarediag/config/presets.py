"""Hydra's part in `train`: it composes a preset, which `experiment=` names, and the launcher's settings."""

import shlex
from functools import cache, cached_property
from importlib.util import find_spec
from typing import Any

from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from rarediag.algorithms import config_loader, hydra_errors, is_users
from rarediag.errors import UserError, unknown
from rarediag.plugins import named_folder


class Preset:
    """With no name, it sets nothing."""

    def __init__(self, name: str | None, for_hydra: list[str]) -> None:
        if "hydra/launcher=slurm" in for_hydra and not find_spec("submitit"):
            raise UserError("hydra/launcher=slurm needs Hydra's submitit launcher, which the `slurm` extra installs")
        self.loader = config_loader(named_folder())
        self._arguments = for_hydra
        self._prefix = "" if name is None else f"experiment/{name}.yaml: "
        self._is_blank = name is None and not for_hydra  # which spares the time of composing
        self._composed = cache(self._compose)
        if name is not None:
            if not is_users("experiment", name) and name not in self.names():
                raise UserError(unknown("experiment", name, self.names()))
            self._arguments = [*for_hydra, f"experiment@_global_={name}"]

    def names(self) -> list[str]:
        with hydra_errors():
            return self.loader.get_group_options("experiment", config_name="train", overrides=self._arguments)

    @property
    def master(self) -> DictConfig:
        """With Hydra's own node, for its launcher."""
        return self._composed(None)[0]

    @cached_property
    def swept(self) -> list[str]:
        """Overrides that are swept within every variant."""
        if self._is_blank:
            return []
        with hydra_errors():
            return [f"{key}={text}" for key, text in (self.master.hydra.sweeper.params or {}).items()]

    @cached_property
    def variants(self) -> list[list[str]]:
        """Lists of overrides, each of which is swept in turn."""
        if self._is_blank:
            return [[]]
        lines = self._composed(None)[1].get("variants") or [""]
        if not isinstance(lines, list) or not all(isinstance(line, str) for line in lines):
            raise UserError("a preset's variants must be a list of lines, such as `- algo=dqn seed=0,1`")
        try:
            return [shlex.split(line) for line in lines]
        except ValueError:
            raise UserError(f"{self._prefix}a line under variants has a quotation mark that is not closed") from None

    def values(self, algorithm: str | None) -> dict[str, Any]:
        """What it sets. If it picks an algorithm and the job another, Hydra puts the job's in that place."""
        if self._is_blank:
            return {}
        values = self._composed(algorithm if self._picks_algorithm else None)[1]
        return {key: value for key, value in values.items() if key != "variants"}

    @cached_property
    def _picks_algorithm(self) -> bool:
        return self.master.hydra.runtime.choices.algo is not None

    def _compose(self, algorithm: str | None) -> tuple[DictConfig, dict[str, Any]]:
        arguments = [*self._arguments, f"algo={algorithm}"] if algorithm else self._arguments
        with hydra_errors(self._prefix):
            master = self.loader.load_configuration("train", arguments, RunMode.RUN, from_shell=False)
        values: Any = OmegaConf.to_container(master)
        own = values.pop("hydra")
        for mode in "run", "sweep":
            if own[mode]["dir"]:  # conf/train.yaml leaves them empty
                raise UserError(f"the preset's hydra.{mode}.dir has no effect here; out: names the folder")
        if isinstance(values.get("algo"), dict):
            values["algo"].pop("about", None)
        if picked := own["runtime"]["choices"]["algo"]:
            values["algo"]["name"] = picked
        return master, values


def interpolated(values: dict[str, Any]) -> Any:
    """Nested values, with each ${…} resolved."""
    with hydra_errors():
        return OmegaConf.to_container(OmegaConf.create(values), resolve=True)
