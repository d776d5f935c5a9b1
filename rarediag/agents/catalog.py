"""Build an agent from flat settings, as they stand in conf/algo."""

from functools import partial
from pkgutil import resolve_name
from typing import Any

import gymnasium

from rarediag.agents.learner import Learner
from rarediag.agents.traits import encoder_of, is_plain
from rarediag.algorithms import describe_algorithm
from rarediag.evaluation.objective import Objective
from rarediag.model import Scenario


def make_agent(
    algo: str, env: Any, *, alpha: float = 0.0, cvar: float | None = None, seed: int | None = None, **overrides: Any
) -> Learner:
    """The agent of `rarediag train algo=…` with its tuned defaults, which for a network assume 64 environments."""
    algorithm = describe_algorithm(algo)
    if alpha and not algorithm.uses_alpha:
        raise ValueError(f"{algo} has no variance penalty, so alpha must be 0")
    if cvar is not None and not algorithm.uses_cvar:
        raise ValueError(f"{algo} has no rule for CVaR, so cvar must be None")
    if isinstance(env, str):
        env = partial(gymnasium.make, env) if algorithm.learns_frontier else gymnasium.make(env)
    is_pathway = isinstance(env, Scenario) or encoder_of(env) is not None
    settings = algorithm.defaults("pathways" if is_pathway else "elsewhere") | overrides
    agent = resolve_name(algorithm.agent)
    if algorithm.learns_frontier:
        return agent(env, seed, objective=Objective(alpha, cvar), **settings)
    if algorithm.is_tabular:  # a bare pathway runs compiled, as its scenario's tables
        return agent(getattr(env, "scenario", env) if is_plain(env) else env, seed, **settings)
    if cvar is not None:
        settings |= {"risk": "cvar", "eta": cvar}
    return agent.from_settings(env, seed, **settings, **({"alpha": alpha} if algorithm.uses_alpha else {}))
