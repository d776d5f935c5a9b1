"""The scenario, the run and the policy that a command's keys name."""

from pathlib import Path
from typing import TYPE_CHECKING

from rarediag.config.commands import EvaluateSettings, RecommendSettings, SimulateSettings
from rarediag.config.common import DEFAULT_SCENARIO, Env, EnvOfRun
from rarediag.errors import UserError
from rarediag.evaluation.objective import Objective
from rarediag.files import store
from rarediag.model import Order, Policy, Scenario, load_scenario
from rarediag.model.translation import Translated
from rarediag.nested import as_arguments
from rarediag.runs.folder import Settings
from rarediag.runs.integrity import check_old_scenario, finished_run

if TYPE_CHECKING:
    from rarediag.agents.referrals import AgentPolicy


def pathway_run(config: EvaluateSettings | RecommendSettings | SimulateSettings) -> Path | None:
    """The folder that run= names, if it does."""
    if config.run is None:
        return None
    run = finished_run(config.run)
    settings = Settings.read(run)
    if settings.kind != "pathways":
        raise UserError(f"{run} was trained on {settings.env_label}, which has no specialists; try `rarediag evaluate`")
    return run


def asked_objective(config: EvaluateSettings | RecommendSettings, run: Path | None) -> Objective:
    """What alpha= or cvar= says, or else the run's own, or else the mean."""
    if run and config.alpha is None and config.cvar is None:
        return Settings.read(run).objective
    return Objective.chosen(config.alpha or 0.0, config.cvar)


def scenario_of(env: Env | EnvOfRun, run: Path | None = None) -> Scenario:
    """The scenario that env= names, or else the run's own, or else the default."""
    if env.name:
        check_old_scenario(env.name)
    return load_scenario(env.name or run or DEFAULT_SCENARIO, env.draw)


def full_order(scenario: Scenario, names: list[str], whose: str) -> list[int]:
    try:
        order = scenario.indices(names)
    except UserError as error:
        raise UserError(f"{whose}: {error}") from None
    if absent := [name for i, name in enumerate(scenario.specialists) if i not in order]:
        raise UserError(f"{whose} must hold every specialist of the scenario, and lacks {', '.join(absent)}")
    return order


def given_policy(
    config: EvaluateSettings | SimulateSettings,
    scenario: Scenario,
    run: Path | None,
    samples: bool = False,
    objective: Objective | None = None,
) -> Policy:
    """The policy of `run`, or else order=. Of a frontier learner's policies, `objective` picks one."""
    if not run:
        return Order(full_order(scenario, config.order, "order"))
    summary = store.read_record(run / store.SUMMARY)
    is_order = not (samples or summary.get("branches") or scenario.adherence < 1 or Settings.read(run).learns_frontier)
    if is_order:  # so no network is needed
        return Order(full_order(scenario, summary["order"], "the run's policy"))
    agent, own = agent_of(run, scenario, samples, objective)
    return agent if own is scenario else Translated(agent, own, scenario)


def agent_of(
    run: Path, scenario: Scenario, samples: bool = False, objective: Objective | None = None
) -> tuple["AgentPolicy", Scenario]:
    """The policy of `run` and its own scenario, whose specialists and signs `scenario` must have."""
    from rarediag.runs.loading import load_policy

    policy, own = load_policy(run, samples, objective)
    full_order(scenario, list(own.specialists), "the run's policy")
    if not own.has_hazards:  # its features name no sign and no disease, so any scenario of that kind gives them
        if scenario.has_hazards or scenario.specialists != own.specialists:
            raise UserError("the run's policy needs a scenario from `rarediag build`, with the same map of specialties")
        return policy.on(scenario), scenario
    try:
        scenario.signs.flags(own.signs.names)
    except UserError as error:
        raise UserError(f"the run's policy: {error}") from None
    return policy, own


def env_keys(env: Env | EnvOfRun, run: Path | None = None) -> str:
    """The keys that name this scenario in another command."""
    return as_arguments({"env": env.name or run or DEFAULT_SCENARIO, "env.draw": env.draw})
