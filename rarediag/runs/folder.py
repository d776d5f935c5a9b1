"""A run's folder, and the settings that it is bound to."""

import json
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rarediag.algorithms import Algorithm, risk_parameter, shipped_algorithm, shipped_names
from rarediag.config.training import TrainingKeys
from rarediag.errors import DamagedFile, UserError
from rarediag.evaluation.objective import Objective
from rarediag.files import store
from rarediag.model.files import SCENARIO_FILES, damaged_copy, load_scenario, stored_form
from rarediag.nested import as_arguments, flatten, typed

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

Copies = dict[str, bytes]  # of what a run starts from, by their names in its folder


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
            name, _ = str(given["algo"]), given["evaluation.stochastic"]  # a cut file of format 1 lacks this last line
            algorithm = _stored_algorithm(name, json.dumps(record.get(_PLUGIN)))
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


def bind(folder: Path, settings: Settings, copies: Copies) -> None:
    """Make `folder` the home of this run, unless it is already. One that holds anything else is refused."""
    if (folder / store.CONFIG).exists():
        stored = Settings.read(folder)
        if stored != settings:
            settings = spelled_like(stored, settings, shared_copies(copies, copies_in(folder, stored)))
            refuse_changes(folder, [stored.flat()], [settings.flat()])
        require_copies(folder, settings, copies)
        return
    store.require_empty(folder)
    files = {name: store.checksum(content) for name, content in copies.items()}
    store.write_record(folder / store.CONFIG, settings.record() | {"files": files})
    for name, content in copies.items():
        store.write(folder / name, content)


def copies_in(folder: Path, settings: Settings) -> Copies:
    """What the run started from, as it would be written today. A lost or damaged copy is left out."""
    copies: Copies = {}
    if settings.kind == "pathways":
        with suppress(UserError):
            copies.update([stored_form(load_scenario(folder))])
    if (folder / START).exists():
        copies[START] = (folder / START).read_bytes()
    return copies


def shared_copies(copies: Copies, others: Copies) -> list[str]:
    return [name for name, content in copies.items() if others.get(name) == content]


def spelled_like(stored: Settings, job: Settings, shared: Iterable[str]) -> Settings:
    """`job`, with the stored run's paths for the copies that they share: `./c.yaml` is no other file than `c.yaml`."""
    for name in shared:
        job = job.but(init=stored.init) if name == START else job.but(env=stored.env)
    return job


def require_copies(folder: Path, settings: Settings, copies: Copies) -> None:
    """That the run in `folder` started from these."""
    for name, content in copies.items():
        if not _holds(folder, name, content):
            source = f"init: {settings.init}" if name == START else f"env: {settings.env.name}"
            raise UserError(
                f"{source} has changed since {folder} was started; give another out= "
                "(if it has not, the copy there is damaged: delete that)"
            )


def _holds(folder: Path, name: str, content: bytes) -> bool:
    """Whether this is the run's own file. If the folder lacks its copy, it gets one."""
    copies = [folder / kind for kind in ([START] if name == START else SCENARIO_FILES) if (folder / kind).exists()]
    if not copies:
        listed = store.read_record(folder / store.CONFIG).get("files")
        if listed and listed.get(name) != store.checksum(content):
            return False
        store.write(folder / name, content)
        return True
    if copies[0].read_bytes() == content:
        return True
    if name == START:
        return False
    try:
        return stored_form(load_scenario(folder))[1] == content  # an earlier release may have written it otherwise
    except UserError:
        raise damaged_copy(copies[0]) from None


def refuse_changes(folder: Path, before: Iterable[dict[str, Any]], now: Iterable[dict[str, Any]]) -> None:
    """Name the first key whose values differ between two lists of flat settings."""
    old, new = values_by_key(before), values_by_key(now)
    for key in old | new:
        if key == WINDOW and new[key] == ["null"]:  # format 1 stored its default as a number
            continue
        if set(old.get(key, [])) != set(new.get(key, [])):
            was, given = (",".join(values.get(key, ["unset"])) for values in (old, new))
            raise UserError(f"{folder} was started with {key}={was}, not {given}; repeat that or give another out=")


def values_by_key(jobs: Iterable[dict[str, Any]]) -> dict[str, list[str]]:
    values: dict[str, dict[str, None]] = {}
    for job in jobs:
        for key, value in job.items():
            values.setdefault(key, {})[typed(value)] = None
    return {key: list(texts) for key, texts in values.items()}
