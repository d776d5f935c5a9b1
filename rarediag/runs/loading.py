"""A finished run's policy, back from its folder. Nothing there is unpickled or imported."""

from pathlib import Path

from rarediag.agents.learner import Learner
from rarediag.agents.referrals import AgentPolicy
from rarediag.errors import UserError
from rarediag.model import Scenario
from rarediag.runs.folder import POLICY, Settings
from rarediag.runs.integrity import read_policy
from rarediag.runs.tasks import stored_task
from rarediag.runs.tasks.pathway import PathwayTask
from rarediag.runs.tasks.task import Task


def load_agent(run: str | Path) -> Learner:
    """The trained agent, which can `predict`."""
    return _loaded(Path(run))[0]


def load_policy(run: str | Path, samples: bool = False) -> tuple[AgentPolicy, Scenario]:
    """The policy of a run on a scenario, and that scenario."""
    agent, task = _loaded(Path(run))
    assert isinstance(task, PathwayTask)
    return task.policy(agent, samples), task.scenario


def _loaded(folder: Path) -> tuple[Learner, Task]:
    if ":" in (Settings.read(folder).env.id or ""):  # Gymnasium would import what stands before the colon
        raise UserError(f"{folder} names a module in env.id, and loading a policy imports none")
    stored = read_policy(folder)
    try:
        task = stored_task(folder)
        agent = task.new_agent()
        agent.load_weights(stored["weights"])
    except (RuntimeError, TypeError, KeyError):
        raise UserError(f"{folder / POLICY} does not fit the settings and the scenario beside it") from None
    return agent, task
