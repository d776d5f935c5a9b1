"""A run's folder, and the settings that it is bound to."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rarediag.algorithms import describe_algorithm, risk_parameter
from rarediag.errors import UserError
from rarediag.evaluation.objective import Objective
from rarediag.files import store
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.model.files import NETWORK_FILE, RULES_FILE
from rarediag.nested import flatten, typed

CURVES = "curves.csv"
FIGURE = "curves.png"
POLICY = "policy.safetensors"
CHECKPOINT = "checkpoint.safetensors"
VERSIONS = "versions.json"
MANIFEST = "sweep.json"  # marks the folder of a sweep


@dataclass(frozen=True)
class Settings:
    """All that a run's results depend on, apart from the scenario itself. conf/train.yaml explains each key."""

    env: dict[str, Any]
    algo: dict[str, Any]
    alpha: float
    seed: int
    steps: int
    n_envs: int
    evaluation: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> "Settings":
        try:
            return cls(**store.read_record(folder / store.CONFIG))
        except TypeError:
            raise UserError(f"{folder} does not hold a training run") from None

    @property
    def kind(self) -> str:
        return kind_of(self.env["name"])

    @property
    def objective(self) -> Objective:
        """What the run is judged by. Of the distortions, only CVaR has an exact planner."""
        if self.algo.get("risk") == "cvar" and not self.alpha:
            return Objective(cvar=risk_parameter("cvar", self.algo["eta"]))
        return Objective(self.alpha, max_variance=self.algo.get("max_variance"))

    @property
    def env_label(self) -> str:
        return self.env["id"] or self.env["name"]

    @property
    def label(self) -> str:
        name = self.algo["name"]
        return f"{name} α={self.alpha:g}" if describe_algorithm(name).uses_alpha else name

    def flat(self) -> dict[str, Any]:
        """By the keys that users type, such as `algo` and `algo.batch_size`."""
        return {key.removesuffix(".name"): value for key, value in flatten(asdict(self)).items()}


def kind_of(env: str) -> str:
    """The kind of environment, by which some defaults differ."""
    return "gym" if env == "gym" else "benchmark" if env in BENCHMARKS else "pathways"


def is_finished(folder: Path) -> bool:
    """The summary is written last."""
    return (folder / store.SUMMARY).exists()


def finished_run(run: str) -> Path:
    """The folder that `run=` names, which must hold one finished training run."""
    folder = Path(run).expanduser()
    if (folder / MANIFEST).exists():
        raise UserError(f"{folder} holds a sweep; give run= one of its jobs' folders")
    if not (folder / store.CONFIG).exists():
        raise UserError(f"no run at {folder}")
    Settings.read(folder)
    if not is_finished(folder):
        raise UserError(f"the run at {folder} has not finished; repeat its train command to go on")
    return folder


def bind(folder: Path, settings: Settings, scenario_file: tuple[str, bytes] | None) -> None:
    """Make `folder` the home of this run, unless it is already. One that holds anything else is refused."""
    if (folder / store.CONFIG).exists():
        refuse_changes(folder, [Settings.read(folder).flat()], [settings.flat()])
    else:
        store.require_empty(folder)
        store.write_record(folder / store.CONFIG, asdict(settings))
    if scenario_file is None:
        return
    name, content = scenario_file
    if not (copies := [folder / kind for kind in (RULES_FILE, NETWORK_FILE) if (folder / kind).exists()]):
        store.write(folder / name, content)
    elif copies[0].read_bytes() != content:
        raise UserError(f"env: {settings.env['name']} has changed since {folder} was started; give another out=")


def refuse_changes(folder: Path, before: Iterable[dict[str, Any]], now: Iterable[dict[str, Any]]) -> None:
    """Name the first key whose values differ between two lists of flat settings."""
    old, new = values_by_key(before), values_by_key(now)
    for key in old | new:
        if set(old.get(key, [])) != set(new.get(key, [])):
            was, given = (",".join(values.get(key, ["unset"])) for values in (old, new))
            raise UserError(f"{folder} was started with {key}={was}, not {given}; repeat that or give another out=")


def values_by_key(jobs: Iterable[dict[str, Any]]) -> dict[str, list[str]]:
    values: dict[str, dict[str, None]] = {}
    for job in jobs:
        for key, value in job.items():
            values.setdefault(key, {})[typed(value)] = None
    return {key: list(texts) for key, texts in values.items()}
