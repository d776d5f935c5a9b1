"""Learn which specialist a rare-disease patient should see next.

Each command is a function of the same keys, which returns what the command writes to summary.json:

    rarediag.solve(env="doctors5", cvar=0.1).cost.mean

`help(rarediag.solve)` lists the keys. A function is imported at its first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from rarediag.errors import UserError

__all__ = [
    "UserError",
    "__version__",
    "build",
    "estimators",
    "evaluate",
    "fit",
    "recommend",
    "report",
    "simulate",
    "solve",
    "train",
    "tune",
]

if TYPE_CHECKING:
    from collections.abc import Mapping
    from os import PathLike
    from typing import Any, overload

    from rarediag.api.build import build
    from rarediag.api.estimators import estimators
    from rarediag.api.evaluate import evaluate
    from rarediag.api.fit import fit
    from rarediag.api.recommend import recommend
    from rarediag.api.report import Report, report
    from rarediag.api.results.trained import Trained
    from rarediag.api.simulate import simulate
    from rarediag.api.solve import solve
    from rarediag.api.tune import tune

    __version__: str

    @overload
    def train(*, experiment: str, **keys: Any) -> Report | Any: ...
    @overload
    def train(**keys: str | float | PathLike[str] | Mapping[str, Any] | None) -> Trained | Any: ...
    @overload
    def train(**keys: Any) -> Report | Any: ...  # a list or a range sweeps its key
    def train(**keys: Any) -> Any: ...

else:  # hidden from type checkers, which would take any misspelt name for one that exists

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.api.{name}"), name)


def __dir__() -> list[str]:
    return __all__
