"""A run's folder, and the settings that it is bound to."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from rarediag.algorithms import describe_algorithm, risk_parameter
from rarediag.errors import DamagedFile, UserError
from rarediag.evaluation.objective import Objective
from rarediag.files import store
from rarediag.model.benchmarks import BENCHMARKS
from rarediag.model.files import NETWORK_FILE, RULES_FILE, damaged_copy, load_scenario, stored_form
from rarediag.nested import flatten, typed

CURVES = "curves.csv"
FIGURE = "curves.png"
POLICY = "policy.safetensors"
CHECKPOINT = "checkpoint.safetensors"
VERSIONS = "versions.json"
MANIFEST = "sweep.json"  # marks the folder of a sweep
WINDOW = "evaluation.window"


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
        try:
            settings = cls(**{key: value for key, value in record.items() if key != "files"})
            if isinstance(settings.evaluation["stochastic"], bool):  # the last line, which a cut file lacks
                return settings
        except (TypeError, KeyError):
            pass
        raise DamagedFile(path)

    @property
    def curve_steps(self) -> list[int]:
        """The steps at which the policy is measured."""
        points = min(self.evaluation["points"], self.steps)
        return [self.steps * k // points for k in range(1, points + 1)]

    @property
    def window(self) -> int:
        """The points that a smoothed curve averages."""
        points = min(self.evaluation["points"], self.steps)
        return min(self.evaluation["window"] or max(points // 10, 1), points)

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
        """The algorithm and its attitude to risk, such as `qrdqn_var α=0.5` or `iqn cvar η=0.1`."""
        name, risk = self.algo["name"], self.algo.get("risk", "mean")
        parts = [name]
        if risk != "mean":
            parts.append(f"{risk} η={risk_parameter(risk, self.algo['eta']):g}")
        if self.alpha or (risk == "mean" and describe_algorithm(name).uses_alpha):
            parts.append(f"α={self.alpha:g}")
        return " ".join(parts)

    def flat(self) -> dict[str, Any]:
        """By the keys that users type, such as `algo` and `algo.batch_size`."""
        return {key.removesuffix(".name"): value for key, value in flatten(asdict(self)).items()}


def kind_of(env: str) -> str:
    """The kind of environment, by which some defaults differ."""
    return "gym" if env == "gym" else "benchmark" if env in BENCHMARKS else "pathways"


def is_finished(folder: Path) -> bool:
    """The summary is written last."""
    return (folder / store.SUMMARY).exists()


def bind(folder: Path, settings: Settings, scenario_file: tuple[str, bytes] | None) -> None:
    """Make `folder` the home of this run, unless it is already. One that holds anything else is refused."""
    files = {scenario_file[0]: store.checksum(scenario_file[1])} if scenario_file else {}
    if (folder / store.CONFIG).exists():
        refuse_changes(folder, [Settings.read(folder).flat()], [settings.flat()])
    else:
        store.require_empty(folder)
        store.write_record(folder / store.CONFIG, asdict(settings) | {"files": files})
    if scenario_file and not _holds_scenario(folder, *scenario_file):
        raise UserError(
            f"env: {settings.env['name']} has changed since {folder} was started; give another out= "
            "(if it has not, the copy there is damaged: delete that)"
        )


def _holds_scenario(folder: Path, name: str, content: bytes) -> bool:
    """Whether this is the run's scenario. If the folder lacks its copy, it gets one."""
    copies = [folder / kind for kind in (RULES_FILE, NETWORK_FILE) if (folder / kind).exists()]
    if not copies:
        listed = store.read_record(folder / store.CONFIG).get("files")
        if listed and listed != {name: store.checksum(content)}:
            return False
        store.write(folder / name, content)
        return True
    if copies[0].read_bytes() == content:
        return True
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
