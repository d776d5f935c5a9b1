"""A run's folder: the names of its files, and its settings."""

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rarediag.algorithms import Algorithm, risk_parameter, shipped_algorithm, shipped_names
from rarediag.config.training import TrainingKeys
from rarediag.errors import DamagedFile, UserError
from rarediag.evaluation.objective import Objective
from rarediag.files import store
from rarediag.nested import as_arguments, flatten

if TYPE_CHECKING:
    from rarediag.envs.making import Recipe

CURVES = "curves.csv"
PROGRESS = "progress.csv"
FIGURE = "curves.png"
POLICY = "policy.safetensors"
START = "init.safetensors"  # the policy that init= names
CHECKPOINT = "checkpoint.safetensors"
VERSIONS = "versions.json"
MANIFEST = "sweep.json"  # marks the folder of a sweep
WINDOW = "evaluation.window"
_PLUGIN = "plugin"


class Settings(TrainingKeys):
    """A run's settings as they are stored, and what follows from them."""

    if TYPE_CHECKING:
        steps: int  # settled before a run starts

    @classmethod
    def read(cls, folder: Path) -> "Settings":
        path = folder / store.CONFIG
        try:
            record = store.read_record(path)
            if "algo" not in record and not (folder / VERSIONS).exists():
                raise UserError(f"{folder} does not hold a training run")
            return cls.stored(record, path)
        except DamagedFile:
            raise DamagedFile(path, f"delete {folder} and repeat the train command") from None

    @classmethod
    def stored(cls, record: dict[str, Any], path: Path) -> "Settings":
        """Keys that have been added since it was stored take their defaults, and those removed are passed over."""
        try:
            given = flatten({key: value for key, value in record.items() if key not in ("files", _PLUGIN)})
            if "evaluation.stochastic" not in given:  # the last line of format 1, which has no checksum to show a cut
                raise DamagedFile(path)
            algorithm = _stored_algorithm(str(given["algo"]), json.dumps(record.get(_PLUGIN)))
        except (KeyError, AttributeError, TypeError):
            raise DamagedFile(path) from None
        known = {f"algo.{key}" for key in algorithm.settings}
        kept = {key: value for key, value in given.items() if key in known or not key.startswith("algo.")}
        try:
            return cls.of(kept | {"algo.about": algorithm})
        except UserError:
            raise DamagedFile(path) from None

    def record(self) -> dict[str, Any]:
        """What `stored` reads. It describes a user's algorithm, so that the run can be reported without its folder."""
        return self.plain() | ({} if self.algorithm.is_shipped else {_PLUGIN: asdict(self.algorithm)})

    @property
    def identity(self) -> str:
        """The same for equal settings, in whatever order an environment's arguments were typed."""
        return json.dumps(self.model_dump(mode="json"), sort_keys=True)

    @property
    def curve_steps(self) -> list[int]:
        """The steps at which the policy is measured."""
        points = min(self.evaluation.points, self.steps)
        return [self.steps * k // points for k in range(1, points + 1)]

    @property
    def window(self) -> int:
        """The points that a smoothed curve averages."""
        points = min(self.evaluation.points, self.steps)
        return min(self.evaluation.window or max(points // 10, 1), points)

    @property
    def recipe(self) -> "Recipe":
        """Of its Gymnasium environment."""
        from rarediag.envs.making import Recipe

        return Recipe(self.env_label, self.env.kwargs.plain(), self.env.wrappers)

    @property
    def objective(self) -> Objective:
        """What the run is judged by. Of the distortions, only CVaR has an exact planner."""
        if self.algo.get("risk") == "cvar":
            return Objective(self.alpha, risk_parameter("cvar", self.algo.eta))
        return Objective(self.alpha, self.cvar, max_variance=self.algo.get("max_variance"))

    @property
    def learns_frontier(self) -> bool:
        return self.algorithm.learns_frontier

    @property
    def env_keys(self) -> str:
        """The keys that name its scenario in another command."""
        return as_arguments({"env": self.env.name, "env.draw": self.env.draw})

    @property
    def label(self) -> str:
        """The algorithm and its attitude to risk, such as `qrdqn_var α=0.5` or `iqn cvar η=0.1`."""
        name, risk = self.algo.name, self.algo.get("risk", "mean")
        parts = [name]
        if risk != "mean":
            parts.append(f"{risk} η={risk_parameter(risk, self.algo.eta):g}")
        if self.cvar is not None:
            parts.append(f"cvar={self.cvar:g}")
        elif self.alpha or (risk == "mean" and self.algorithm.uses_alpha):
            parts.append(f"α={self.alpha:g}")
        return " ".join(parts)


@cache
def _stored_algorithm(name: str, description: str) -> Algorithm:
    """`description` is JSON, and null for a shipped algorithm."""
    plugin = json.loads(description)
    if plugin is None or name in shipped_names("algo"):
        return shipped_algorithm(name)
    return Algorithm(**plugin | {"name": name})


def is_finished(folder: Path) -> bool:
    """The summary is written last."""
    return (folder / store.SUMMARY).exists()
