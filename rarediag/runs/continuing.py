"""init=: a run that starts from the policy of a finished one."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

from rarediag.errors import UserError
from rarediag.files.arrays import encode_arrays
from rarediag.model import Scenario, load_scenario
from rarediag.runs.folder import Settings
from rarediag.runs.integrity import finished_run, read_policy, read_summary
from rarediag.runs.tasks.task import Task


def refuse_inherited_code(job: Settings, given: Collection[str]) -> None:
    """A stored run may name modules, and only those that the user has named again are imported."""
    if job.init is None or job.kind != "gym":
        return
    unnamed = job.recipe
    if "env.id" in given:
        unnamed = replace(unnamed, id="")
    if "env.wrappers" in given:
        unnamed = replace(unnamed, wrappers=())
    if names := unnamed.foreign_code:
        raise UserError(
            f"init: {job.init} names code to run ({', '.join(names)}); if you trust it, repeat its env.id= and"
            " env.wrappers="
        )


def start_file(init: str, task: Task, scenario: Scenario | None) -> bytes:
    """The weights of the run at `init`, once they are known to fit, and the steps that made them."""
    folder = finished_run(init)
    earlier, summary = Settings.read(folder), read_summary(folder)
    learned_on, env = f"init: {init} learned on {earlier.env_label}", task.settings.env_label
    if earlier.kind != task.settings.kind:
        raise UserError(f"{learned_on}, which is another kind of environment than {env}")
    if scenario and _names(scenario) != _names(load_scenario(folder)):
        raise UserError(f"{learned_on}, which has other specialists or signs than {env}")
    weights = read_policy(folder)["weights"]
    if not _fit(weights, task):
        raise UserError(
            f"init: the {earlier.algo.name} policy of {init} does not fit this {task.algorithm.name};"
            " keep its algorithm, its environment and the sizes of its network"
        )
    return encode_arrays({"weights": weights, "steps": summary["steps"] + summary.get("earlier_steps", 0)})


def _names(scenario: Scenario) -> tuple[list[str], list[str]]:
    """What an agent's inputs and outputs stand for, in their order."""
    return list(scenario.specialists), list(scenario.signs.names)


def _fit(weights: dict[str, Any], task: Task) -> bool:
    with task.apart():
        agent = task.new_agent()
    try:
        agent.load_weights(weights)
    except (RuntimeError, KeyError, ValueError):
        return False
    loaded = agent.weights()  # NumPy would stretch a smaller array without a word
    return all(loaded[name].shape == array.shape for name, array in weights.items() if name in loaded)
