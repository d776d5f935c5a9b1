"""The keys under `algo.`. An algorithm declares them in its YAML file, and their class is made from that."""

from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import create_model
from pydantic_core import SchemaValidator
from pydantic_core.core_schema import any_schema

from rarediag.algorithms import RISKS, Algorithm, describe_algorithm, risk_parameter
from rarediag.config.keys import Keys, key
from rarediag.config.ranges import NUMBER, POSITIVE, POSITIVE_SHARE, SHARE, SWITCH, Range, list_of, one_of, real, whole
from rarediag.errors import UserError, unknown

DEFAULT_ALGORITHM = "qrdqn_var"

# A name means the same in every algorithm. One that is not listed takes its range from the type of its default.
RANGES = {
    "risk": one_of("mean", *RISKS),
    "estimator": one_of("mean", "optimistic", "posterior"),
    "exploration": one_of("optimistic", "posterior"),
    "delta": real("a share above 0 and below 0.5", gt=0, lt=0.5),
    "planning_steps": whole(0, 1000),
    "pac_steps": whole(1),
    "batch_size": whole(2, 2**20),
    "n_quantiles": whole(1, 10_000),
    "shared_head": SWITCH,
    "episodes": whole(1, 2**16),
    **dict.fromkeys(["n_targets", "n_thresholds"], whole(0, 200)),
    **dict.fromkeys(["mean_share", "trial_share"], real("a share above 0 and below 1", gt=0, lt=1)),
    **dict.fromkeys(["resolution", "recency"], real("a number from 0.001 to 1,000", ge=1e-3, le=1e3)),
    "n_critics": whole(1, 100),
    "top_quantiles_to_drop_per_net": whole(0),
    "learning_starts": whole(0),
    "gradient_steps": whole(-1),
    "net_arch": list_of(whole(1, 16_384), "a list of layer widths up to 16,384, such as [64,64]"),
    **dict.fromkeys(["n_atoms", "n_particles"], whole(2, 1000)),
    **dict.fromkeys(["eta", "q_min", "q_max"], NUMBER),
    **dict.fromkeys(["learning_rate", "max_grad_norm", "clip_range", "max_variance", "barrier", "target_kl"], POSITIVE),
    **dict.fromkeys(["tau", "exploration_fraction"], POSITIVE_SHARE),
    **dict.fromkeys(["gamma", "gae_lambda", "final_rate_share", "trace_decay", "rate_exponent"], SHARE),
    **dict.fromkeys(["epsilon", "exploration_initial_eps", "exploration_final_eps"], SHARE),
}


class Hyperparameters(Keys):
    about: ClassVar[Algorithm]

    name: str = key(DEFAULT_ALGORITHM, "algo= takes an algorithm")

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any: ...

    def get(self, name: str, default: Any = None) -> Any:
        """A hyperparameter that only some algorithms have."""
        return vars(self).get(name, default)

    def for_agent(self) -> dict[str, Any]:
        return self.model_dump(exclude={"name"})

    @classmethod
    def _explained(cls, error: Any) -> str:
        if error["type"] == "range":
            return f"algo.{super()._explained(error)}"
        return unknown(f"setting of {cls.__name__}", str(error["loc"][0]), cls.declared())


@cache
def hyperparameters_of(algorithm: Algorithm, kind: str) -> type[Hyperparameters]:
    """With the defaults for a kind of environment."""
    defaults = algorithm.defaults(kind)
    fields: Any = {name: (Any, key(default, "", _range(name, default))) for name, default in defaults.items()}
    keys = create_model(algorithm.name, __base__=Hyperparameters, **fields)
    keys.about = algorithm
    return keys


def _range(name: str, default: Any) -> Range | None:
    """A user's algorithm may give a listed name another meaning, which shows in a default outside its range."""
    if name in RANGES and (default is None or SchemaValidator(RANGES[name].schema).isinstance_python(default)):
        return RANGES[name]
    return None if isinstance(default, int | float | str) else Range("any value", any_schema())


def checked_hyperparameters(given: Mapping[str, Any], kind: str) -> Hyperparameters:
    """`given` may bring its algorithm under `about`, as a stored run of a user's algorithm does."""
    values = dict(given)
    algorithm = values.pop("about") if isinstance(given.get("about"), Algorithm) else None
    algorithm = algorithm or describe_algorithm(str(given.get("name", DEFAULT_ALGORITHM)))
    algo = hyperparameters_of(algorithm, kind).of(values, name=algorithm.name)
    if algo.get("risk", "mean") != "mean":
        risk_parameter(algo.risk, algo.eta)
    elif algo.get("risk") and algo.get("eta") is not None:
        raise UserError("algo.eta is the parameter of a distortion, so it needs algo.risk=, such as cvar")
    if algo.get("mean_share", 0) + algo.get("trial_share", 0) >= 1:
        raise UserError("algo.mean_share and algo.trial_share must add up to less than 1")
    return algo
