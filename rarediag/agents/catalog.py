"""Build an agent from flat settings, as they stand in conf/algo."""

from functools import partial
from pkgutil import resolve_name
from typing import Any

import gymnasium

from rarediag import plugins
from rarediag.agents.learner import Learner
from rarediag.agents.traits import encoder_of, is_plain
from rarediag.algorithms import Algorithm, algorithm_names, describe_algorithm
from rarediag.errors import UserError
from rarediag.evaluation.objective import Objective
from rarediag.model import Scenario


def make_agent(
    algo: str | Algorithm,
    env: Any,
    *,
    alpha: float = 0.0,
    cvar: float | None = None,
    seed: int | None = None,
    **overrides: Any,
) -> Learner:
    """The agent of `rarediag train algo=…` with its tuned defaults, which for a network assume 64 environments."""
    algorithm = describe_algorithm(algo) if isinstance(algo, str) else algo
    if alpha and not algorithm.uses_alpha:
        raise ValueError(f"{algorithm.name} has no variance penalty, so alpha must be 0")
    if cvar is not None and not algorithm.uses_cvar:
        raise ValueError(f"{algorithm.name} has no rule for CVaR, so cvar must be None")
    if isinstance(env, str):
        env = partial(gymnasium.make, env) if algorithm.learns_frontier else gymnasium.make(env)
    is_pathway = isinstance(env, Scenario) or encoder_of(env) is not None
    settings = algorithm.defaults("pathways" if is_pathway else "elsewhere") | overrides
    agent = agent_class(algorithm)
    if algorithm.learns_frontier:
        return agent(env, seed, objective=Objective(alpha, cvar), **settings)
    if algorithm.uses_alpha:
        settings |= {"alpha": alpha}
    if algorithm.is_tabular:  # a bare pathway runs compiled, as its scenario's tables
        return agent(getattr(env, "scenario", env) if is_plain(env) else env, seed, **settings)
    if cvar is not None:
        settings |= {"risk": "cvar", "eta": cvar}
    return agent.from_settings(env, seed, **settings)


def agent_class(algorithm: Algorithm) -> Any:
    """A user's class is imported only if the folder that they name describes it, whatever a stored run says."""
    if algorithm.is_shipped:
        return resolve_name(algorithm.agent)
    folder, name = plugins.named_folder(), algorithm.name
    if folder is None or name not in algorithm_names():
        raise UserError(
            f"{name} is not a shipped algorithm, and a stored run imports nothing by itself;"
            f" add --config-dir with the folder that holds algo/{name}.yaml"
        )
    if (agent := describe_algorithm(name).agent) != algorithm.agent:
        raise UserError(f"the run was trained by {algorithm.agent}, and algo/{name}.yaml now names {agent}")
    return plugins.imported(agent, folder.path)
