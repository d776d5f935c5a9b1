"""The algorithms that conf/algo describes, read without importing torch."""

import math
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from rarediag.errors import UserError, unknown

if TYPE_CHECKING:
    from hydra.core.config_loader import ConfigLoader

_CONF = Path(str(files("rarediag.conf")))

# The distortions of `agents.action_rules`: the default η of each, what it must be, and the test for that.
RISKS = {
    "cvar": (0.1, "above 0 and at most 1", lambda eta: 0 < eta <= 1),
    "wang": (-0.75, "from -5 to 5", lambda eta: abs(eta) <= 5),
    "cpw": (0.71, "from 0.3 to 10", lambda eta: 0.3 <= eta <= 10),
    "pow": (-2.0, "from -100 to 100", lambda eta: abs(eta) <= 100),
    "norm": (3.0, "a whole number from 1 to 20", lambda eta: eta in range(1, 21)),
}


class Algorithm(NamedTuple):
    """Stored runs hold only the name, so no file of a user's ever says which code to import."""

    name: str
    settings: dict[str, Any]
    agent: str  # module:Class
    uses_alpha: bool = False
    is_tabular: bool = False
    pathways_only: bool = False
    is_continuous: bool = False  # in its actions
    learns_frontier: bool = False  # one run serves every objective
    steps: Any = 128_000
    steps_for_signs: float = 3  # times as many

    @property
    def uses_cvar(self) -> bool:
        return self.learns_frontier or "risk" in self.settings

    def defaults(self, kind: str) -> dict[str, Any]:
        """The hyperparameters for a kind of environment."""
        return for_kind(self.settings, kind)

    def default_steps(self, kind: str, specialists: int = 0, has_signs: bool = False) -> int:
        """More specialists mean more orders to tell apart, and smaller differences between them. Signs mean a
        referral to learn for each finding."""
        for_size = min(max(math.ceil((specialists / 10) ** 6), 1), 5)
        return round(for_kind(self.steps, kind) * max(for_size, self.steps_for_signs if has_signs else 1))


def config_names(group: str) -> list[str]:
    return sorted(path.stem for path in (_CONF / group).glob("*.yaml"))


def algorithm_names() -> list[str]:
    return config_names("algo")


@cache
def config_loader() -> "ConfigLoader":
    """Of the shipped files. It is not Hydra's global one, which may belong to the program that calls us."""
    from hydra._internal.config_loader_impl import ConfigLoaderImpl
    from hydra._internal.utils import create_config_search_path

    return ConfigLoaderImpl(create_config_search_path("pkg://rarediag.conf"))


@cache
def describe_algorithm(name: str) -> Algorithm:
    if name not in algorithm_names():
        raise UserError(unknown("algorithm", name, algorithm_names()))
    from hydra.types import RunMode
    from omegaconf import OmegaConf

    settings: Any = OmegaConf.to_container(config_loader().load_configuration(f"algo/{name}", [], RunMode.RUN).algo)
    return Algorithm(settings.pop("name"), settings, **settings.pop("about"))


def for_kind(value: Any, kind: str) -> Any:
    """Settle the defaults that are written {pathways: …, gym: …, elsewhere: …}, anywhere in `value`."""
    if not isinstance(value, Mapping):
        return value
    if "elsewhere" in value:
        return value.get(kind, value["elsewhere"])
    return {key: for_kind(item, kind) for key, item in value.items()}


def risk_parameter(risk: str, eta: float | None) -> float:
    default, wanted, accepts = RISKS[risk]
    if eta is not None and not accepts(eta):
        raise UserError(f"with algo.risk={risk}, algo.eta must be {wanted}, not {eta:g}")
    return default if eta is None else eta
