"""The keys of `train`."""

from typing import Any, Self

from pydantic import SerializeAsAny, model_validator

from rarediag.algorithms import Algorithm, for_kind
from rarediag.config.common import CVAR, DEFAULT_SCENARIO, DRAW, Arguments, alpha_key, out_key, seed_key
from rarediag.config.hyperparameters import Hyperparameters, checked_hyperparameters
from rarediag.config.keys import Keys, key, section
from rarediag.config.ranges import PATH, WRAPPERS, whole
from rarediag.errors import UserError

BENCHMARK_NAMES = ("chain", "loop", "riverswim", "sixarms")

_ENVS = "env= takes a shipped scenario, a scenario file, an output folder, a benchmark, or gym"
_STEPS = "consultations to learn from; by default 128,000 for a network, and up to five times that above 10 specialists"


def kind_of(env: Any) -> str:
    """The kind of environment, by which a default written {pathways: …, gym: …, elsewhere: …} differs."""
    if env == "gym":
        return "gym"
    return "benchmark" if env in BENCHMARK_NAMES else "pathways"


class TrainingEnv(Keys):
    name: str = key(DEFAULT_SCENARIO, _ENVS, PATH)
    id: str | None = key(None, "with env=gym, any Gymnasium environment", PATH)
    kwargs: Arguments = section("its arguments, as in env.kwargs.is_slippery=false")
    wrappers: list[Any] = key([], "and its wrappers: Gymnasium's by name, or any as module.Class", WRAPPERS)
    draw: str | None = DRAW


class Evaluation(Keys):
    points: int = key({"gym": 50, "elsewhere": 500}, "rows of curves.csv", whole(1, 100_000))
    patients: int = key(20, "sampled at each point", whole(2, 100_000))
    window: int | None = key(None, "points that a smoothed curve averages; by default a tenth of them", whole(1))
    stochastic: bool = key(False, "true measures a stochastic policy as it samples, not by its likeliest order")


class RunKeys(Keys):
    """All that a run's results depend on, apart from the scenario itself."""

    env: TrainingEnv = section()
    algo: SerializeAsAny[Hyperparameters] = section()
    alpha: float = alpha_key(remark=", for the algorithms that can")
    cvar: float | None = CVAR
    seed: int = seed_key()
    steps: int | None = key(None, _STEPS, whole(1))
    n_envs: int = key({"pathways": 64, "elsewhere": 8}, "patients side by side, for a network", whole(1, 65_536))
    evaluation: Evaluation = section()

    @property
    def algorithm(self) -> Algorithm:
        return self.algo.about

    @property
    def kind(self) -> str:
        return kind_of(self.env.name)

    @property
    def env_label(self) -> str:
        return self.env.id or self.env.name

    @classmethod
    def _settled(cls, given: dict[str, Any]) -> dict[str, Any]:
        kind = kind_of(given.get("env", {}).get("name"))
        settled = _for_kind(cls, given, kind)
        return settled | {"algo": checked_hyperparameters(settled.get("algo", {}), kind)}

    @model_validator(mode="after")
    def _fits_its_env(self) -> Self:
        if (self.kind == "gym") != bool(self.env.id):
            raise UserError("env=gym and env.id= go together, as in env=gym env.id=CartPole-v1")
        if self.kind != "pathways" and self.env.draw:
            raise UserError(f"env.draw is for scenarios of specialists, and {self.env_label} is none")
        if self.kind != "gym" and (self.env.kwargs.plain() or self.env.wrappers):
            raise UserError(f"env.kwargs and env.wrappers are for env=gym, not for {self.env_label}")
        return self


class TrainingKeys(RunKeys):
    init: str | None = key(None, "a finished run to train on from; it also sets the keys that are not given", PATH)


class TrainSettings(TrainingKeys):
    tensorboard: bool = key(False, "true also logs to tensorboard/ in the run's folder")
    out: str | None = out_key("by default a new folder under outputs/; name an earlier one to resume it")


def _for_kind(keys: type[Keys], given: dict[str, Any], kind: str) -> dict[str, Any]:
    """`given`, over the defaults that depend on the kind of environment, with all such values settled."""
    settled = {}
    for name, field in keys.model_fields.items():
        if name in keys.sections() and keys.sections()[name] is not Arguments:
            settled[name] = _for_kind(keys.sections()[name], given.get(name, {}), kind)
        elif isinstance(field.default, dict) and field.default and name not in given:
            settled[name] = for_kind(field.default, kind)
    return {name: for_kind(value, kind) for name, value in given.items() if name not in settled} | settled
