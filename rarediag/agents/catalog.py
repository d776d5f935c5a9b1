"""Build an agent from flat settings, as they stand in conf/algo."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any

from rarediag.agents.agent import Agent
from rarediag.algorithms import DESCRIPTIVE_KEYS, default_settings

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
    settings = default_settings(algo) | overrides
    if alpha and not settings["uses_alpha"]:
        raise ValueError(f"{algo} has no variance penalty, so alpha must be 0")
    return build_agent(settings, env, alpha, seed)


def build_agent(settings: Mapping[str, Any], env: Any, alpha: float, seed: int | None) -> Agent:
    kwargs = {key: value for key, value in settings.items() if key not in DESCRIPTIVE_KEYS}
    kwargs["policy_kwargs"] = {key: kwargs.pop(key) for key in _POLICY_KEYS if key in kwargs}
    kwargs["learning_rate"] = FallingRate(kwargs["learning_rate"], kwargs.pop("final_rate_share"))
    if settings["uses_alpha"]:
        kwargs["alpha"] = alpha
    return resolve_name(settings["agent"])("MlpPolicy", env, seed=seed, **kwargs)
