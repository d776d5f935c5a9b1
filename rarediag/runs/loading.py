"""A finished run's policy, back from its folder. Nothing there is unpickled or imported."""

from pathlib import Path

from rarediag import plugins
from rarediag.agents.catalog import agent_class
from rarediag.agents.learner import Learner
from rarediag.agents.referrals import AgentPolicy
from rarediag.errors import UserError
from rarediag.evaluation.objective import Objective
from rarediag.model import Scenario
from rarediag.runs.folder import POLICY, Settings
from rarediag.runs.integrity import read_policy
from rarediag.runs.tasks import stored_task
from rarediag.runs.tasks.pathway import PathwayTask
from rarediag.runs.tasks.task import Task


def load_agent(
    run: str | Path,
    *,
    alpha: float | None = None,
    cvar: float | None = None,
    trust: bool = False,
    config_dir: str | Path | None = None,
) -> Learner:
    """The trained agent, which can `predict`. Of a frontier learner's policies, `alpha` or `cvar` picks one.

    `trust` allows the import of any modules that the run's environment names, and `config_dir` holds your own
    algorithm.
    """
    objective = None if alpha is None and cvar is None else Objective.chosen(alpha or 0.0, cvar)
    with plugins.using(config_dir):
        agent, task = load_run(Path(run), objective, trust)
    if objective and not task.algorithm.learns_frontier:
        raise UserError(f"{task.algorithm.name} keeps its objective; only a frontier learner has others")
    return agent


def load_policy(
    run: str | Path, samples: bool = False, objective: Objective | None = None
) -> tuple[AgentPolicy, Scenario]:
    """The policy of a run on a scenario, and that scenario."""
    agent, task = load_run(Path(run), objective)
    assert isinstance(task, PathwayTask)
    return task.policy(agent, samples), task.scenario


def load_run(folder: Path, objective: Objective | None = None, trust: bool = False) -> tuple[Learner, Task]:
    """A frontier learner acts for `objective`, or else for the run's own."""
    settings = Settings.read(folder)
    if settings.kind == "gym" and not trust and (names := settings.recipe.foreign_code):
        raise UserError(
            f"{folder} names a module or a wrapper to run ({', '.join(names)}), and loading a policy imports none;"
            " add trust=true if you trust that code"
        )
    stored = read_policy(folder)
    agent_class(settings.algorithm)  # so that its refusal is not taken for a misfit below
    try:
        task = stored_task(folder)
        with task.apart():
            agent = task.new_agent()
        agent.load_weights(stored["weights"])
    except (RuntimeError, TypeError, KeyError, ValueError):
        raise UserError(f"{folder / POLICY} does not fit the settings and the scenario beside it") from None
    return task.aimed(agent, objective), task
