"""Build an agent from flat settings, as they stand in conf/algo."""

from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from rarediag.agents.agent import Agent
from rarediag.algorithms import describe_algorithm

_POLICY_KEYS = ("net_arch", "n_quantiles")


@dataclass(frozen=True)
class FallingRate:
    """A learning rate that falls linearly to `final_share` of its start, and stays there if a rollout overshoots."""

    start: float
    final_share: float

    def __call__(self, progress_remaining: float) -> float:
        return self.start * (self.final_share + (1 - self.final_share) * max(progress_remaining, 0))


def make_agent(algo: str, env: Any, *, alpha: float = 0.0, seed: int | None = None, **overrides: Any) -> Agent:
    """The agent of `rarediag train algo=…` with its tuned defaults, which assume 64 environments."""
    description = describe_algorithm(algo)
    if alpha and not description.uses_alpha:
        raise ValueError(f"{algo} has no variance penalty, so alpha must be 0")
    kwargs = description.defaults | overrides | ({"alpha": alpha} if description.uses_alpha else {})
    kwargs["policy_kwargs"] = {key: kwargs.pop(key) for key in _POLICY_KEYS if key in kwargs}
    kwargs["learning_rate"] = FallingRate(kwargs["learning_rate"], kwargs.pop("final_rate_share"))
    return resolve_name(description.agent)("MlpPolicy", env, seed=seed, **kwargs)
