"""The algorithms that conf/algo and a user's --config-dir describe, read without importing torch."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rarediag.errors import UserError, unknown
from rarediag.plugins import Folder, named_folder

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


@dataclass(frozen=True, eq=False)
class Algorithm:
    """An algorithm's YAML file: its hyperparameters with their defaults, and the keys under `about`."""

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
    def is_shipped(self) -> bool:
        return self.name in shipped_names("algo")

    @property
    def is_at_hand(self) -> bool:
        """Whether its class may be imported. That of a stored run is not, unless --config-dir describes it."""
        return self.is_shipped or (is_users("algo", self.name) and describe_algorithm(self.name).agent == self.agent)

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


@cache
def shipped_names(group: str) -> list[str]:
    return _names_in(_CONF, group)


def config_names(group: str) -> list[str]:
    """The shipped ones and the user's."""
    folder = named_folder()
    own = _names_in(folder.path, group) if folder else []
    return sorted({*shipped_names(group), *own})


def _names_in(folder: Path, group: str) -> list[str]:
    return sorted(path.stem for path in (folder / group).glob("*.yaml"))


def algorithm_names() -> list[str]:
    return config_names("algo")


def is_users(group: str, name: str) -> bool:
    """Whether --config-dir has a file for this algorithm or preset. One that Hydra would pass over is refused."""
    folder = named_folder()
    if folder is None:
        return False
    found = {path.suffix: path for path in (folder.path / group).glob("*") if path.stem == name}
    if ".yaml" not in found:
        misnamed = [path.name for suffix, path in found.items() if suffix.lower() in (".yml", ".yaml")]
        if misnamed and name not in shipped_names(group):
            raise UserError(f"{group}/{misnamed[0]} in --config-dir must end in .yaml; rename it")
        return False
    if not found[".yaml"].stat().st_size:
        raise UserError(f"{group}/{name}.yaml in --config-dir is empty")
    if name in shipped_names(group):
        kind = "algorithm" if group == "algo" else "preset"
        raise UserError(f"{group}/{name}.yaml in --config-dir has the name of a shipped {kind}; rename it")
    return True


def describe_algorithm(name: str) -> Algorithm:
    return _described(name, named_folder()) if is_users("algo", name) else shipped_algorithm(name)


def shipped_algorithm(name: str) -> Algorithm:
    if name not in shipped_names("algo"):
        raise UserError(unknown("algorithm", name, algorithm_names()))
    return _described(name, None)


@cache
def _described(name: str, folder: Folder | None) -> Algorithm:
    from hydra.types import RunMode
    from omegaconf import OmegaConf

    with hydra_errors(f"algo/{name}.yaml: "):
        composed = config_loader(folder).load_configuration(f"algo/{name}", [], RunMode.RUN)
        settings: Any = OmegaConf.to_container(composed.algo)
    settings.pop("name", None)  # the file's name counts, and not one that it inherits
    about = settings.pop("about", None)
    if not isinstance(about, dict) or not isinstance(about.get("agent"), str):
        raise UserError(f'algo/{name}.yaml must name its class, as in `about: {{agent: "my_module:MyAgent"}}`')
    _check_about(name, about)
    return Algorithm(name, settings, **about)


def _check_about(name: str, about: dict[Any, Any]) -> None:
    defaults = {field.name: field.default for field in fields(Algorithm) if field.name not in ("name", "settings")}
    for key, value in about.items():
        if key not in defaults:
            raise UserError(f"algo/{name}.yaml: {unknown('key under about', str(key), defaults)}")
        if isinstance(defaults[key], bool) and not isinstance(value, bool):
            raise UserError(f"algo/{name}.yaml: about.{key} must be true or false, not {value!r}")
        if key.startswith("steps"):
            numbers = [for_kind(value, kind) for kind in ("pathways", "benchmark", "gym")]
            if not all(isinstance(number, int | float) and 1 <= number < math.inf for number in numbers):
                raise UserError(f"algo/{name}.yaml: about.{key} must be a number, 1 or more, not {value!r}")


@cache
def config_loader(folder: Folder | None = None) -> "ConfigLoader":
    """Of the shipped files and `folder`'s. It is not Hydra's global one, which may be that of a calling program."""
    from hydra._internal.config_loader_impl import ConfigLoaderImpl
    from hydra._internal.utils import create_config_search_path
    from hydra.core.config_search_path import SearchPathQuery

    search_path = create_config_search_path("pkg://rarediag.conf")
    if folder:
        search_path.prepend("user", f"file://{folder.path}", anchor=SearchPathQuery(provider="schema"))
    return ConfigLoaderImpl(search_path)


@contextmanager
def hydra_errors(prefix: str = "") -> Iterator[None]:
    """Turn them into one line."""
    import yaml
    from hydra.errors import HydraException
    from omegaconf.errors import OmegaConfBaseException

    try:
        yield
    except UnicodeDecodeError:
        raise UserError(f"{prefix}not readable as text; save it as UTF-8") from None
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        first_paragraph = str(error).partition("\n\n")[0]
        raise UserError(prefix + " ".join(first_paragraph.split())[:300]) from None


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
