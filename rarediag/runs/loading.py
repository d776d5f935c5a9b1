"""A finished run's policy, back from its folder. Nothing there is unpickled or imported."""

from pathlib import Path

from rarediag.agents.learner import Learner
from rarediag.errors import UserError
from rarediag.model import load_scenario
from rarediag.runs.folder import POLICY, Settings
from rarediag.runs.integrity import read_policy
from rarediag.runs.policy import Policy
from rarediag.runs.tasks import stored_task


def load_agent(run: str | Path) -> Learner:
    """The trained agent, which can `predict`."""
    folder = Path(run)
    if ":" in (Settings.read(folder).env.id or ""):  # Gymnasium would import what stands before the colon
        raise UserError(f"{folder} names a module in env.id, and loading a policy imports none")
    stored = read_policy(folder)
    try:
        agent = stored_task(folder).new_agent()
        agent.load_weights(stored["weights"])
    except (RuntimeError, TypeError, KeyError):
        raise UserError(f"{folder / POLICY} does not fit the settings and the scenario beside it") from None
    return agent


def load_policy(run: str | Path) -> Policy:
    return Policy(load_agent(run), load_scenario(Path(run)).specialists)
