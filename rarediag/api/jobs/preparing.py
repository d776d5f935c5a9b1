"""From the jobs that were asked for to those that will run. All that can be refused is, before any job starts."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

from rarediag.agents.limits import usable_steps
from rarediag.config.training import RunKeys
from rarediag.errors import UserError, one_line
from rarediag.evaluation.objective import Objective
from rarediag.model import Scenario
from rarediag.model.files import load_scenario, stored_form
from rarediag.runs.binding import Copies
from rarediag.runs.continuing import refuse_inherited_code, start_file
from rarediag.runs.folder import START, Settings
from rarediag.runs.integrity import check_old_scenario
from rarediag.runs.tasks import make_task
from rarediag.runs.tasks.task import Task

ScenarioKeys = tuple[str, str | None]  # env= and env.draw=


@dataclass(frozen=True)
class Prepared:
    jobs: list[Settings]
    scenarios: dict[ScenarioKeys, Scenario]
    starts: dict[str, bytes]  # by init=
    omissions: list[str]  # sentences on what an algorithm has no use for

    def scenario_of(self, job: Settings) -> Scenario | None:
        return self.scenarios.get(_scenario_keys(job))

    def copies(self, job: Settings) -> Copies:
        start = {START: self.starts[job.init]} if job.init else {}
        return self._scenario_files.get(_scenario_keys(job), {}) | start

    def has_default_steps(self, job: Settings) -> bool:
        return job.steps == _default_steps(job, self.scenario_of(job))

    @cached_property
    def _scenario_files(self) -> dict[ScenarioKeys, Copies]:
        return {source: dict([stored_form(scenario)]) for source, scenario in self.scenarios.items()}


def prepare(asked: Sequence[RunKeys], given: Collection[str] = ()) -> Prepared:
    """`given` are the keys that the user set, as against those taken from init=."""
    fitting = [job for job in asked if job.kind == "gym" or not job.algorithm.is_continuous] or asked
    scenarios = _scenarios(fitting)
    jobs = [_with_steps(_of_one_run(job), scenarios.get(_scenario_keys(job))) for job in fitting]
    starts = {}
    distinct = {job.model_dump_json(include={"env", "algo", "init"}): job for job in jobs}
    for job in distinct.values():
        refuse_inherited_code(job, given)
        scenario = scenarios.get(_scenario_keys(job))
        task = make_task(job, scenario)  # refuses an algorithm that does not fit the environment
        if not job.algorithm.is_shipped:
            _check_plugin(task)
        if job.init:
            starts[job.init] = start_file(job.init, task, scenario)
    for job in jobs:
        if not (job.algorithm.is_tabular or job.algorithm.learns_frontier):
            usable_steps(job.steps, job.n_envs, job.algo.model_dump())
    return Prepared(jobs, scenarios, starts, _omissions(asked, fitting))


def _scenario_keys(job: RunKeys) -> ScenarioKeys:
    return job.env.name, job.env.draw


def _scenarios(jobs: Sequence[RunKeys]) -> dict[ScenarioKeys, Scenario]:
    scenarios = {}
    for name, draw in dict.fromkeys(_scenario_keys(job) for job in jobs if job.kind == "pathways"):
        check_old_scenario(name)
        scenarios[name, draw] = load_scenario(name, draw)
    return scenarios


def _of_one_run(asked: RunKeys) -> Settings:
    """Less what its algorithm ignores. Where CVaR is an action rule, cvar= is short for algo.risk=cvar algo.eta=."""
    settings = Settings.model_construct(**{key: value for key, value in asked if key in Settings.model_fields})
    algorithm = asked.algorithm
    if not algorithm.uses_alpha:
        settings = settings.but(alpha=0.0)
    if asked.cvar is None or not algorithm.uses_cvar:
        return settings.but(cvar=None)
    Objective.chosen(settings.alpha, asked.cvar)  # refuses both at once
    if algorithm.learns_frontier:
        return settings
    if asked.algo.risk not in ("mean", "cvar") or asked.algo.eta not in (None, asked.cvar):
        raise UserError("cvar= sets algo.risk and algo.eta; give it or those")
    return settings.but(cvar=None, algo=asked.algo.but(risk="cvar", eta=asked.cvar))


def _with_steps(job: Settings, scenario: Scenario | None) -> Settings:
    return job.but(steps=job.steps or _default_steps(job, scenario))


def _default_steps(job: Settings, scenario: Scenario | None) -> int:
    if scenario is None:
        return job.algorithm.default_steps(job.kind)
    return job.algorithm.default_steps(job.kind, scenario.n, scenario.has_signs)


def _check_plugin(task: Task) -> None:
    """That the user's class can be imported, and takes the keys of its YAML file."""
    algorithm = task.algorithm
    try:
        with task.apart():
            task.new_agent()
    except (TypeError, AttributeError) as error:
        raise UserError(f"cannot build {algorithm.agent} from algo/{algorithm.name}.yaml: {one_line(error)}") from None


def _omissions(asked: Sequence[RunKeys], fitting: Sequence[RunKeys]) -> list[str]:
    sentences = []
    if left_out := {job.algo.name for job in asked} - {job.algo.name for job in fitting}:
        sentences.append(f"{', '.join(sorted(left_out))} needs continuous actions, and is left out.")
    once = " Jobs that differ only in it run once." if len(asked) > 1 else ""
    for key, users in ("alpha", "qrdqn_var, c51, iqn, tqc_var"), ("cvar", "qrdqn, qrdqn_var, c51, iqn"):
        ignoring = (job for job in fitting if getattr(job, key) and not getattr(job.algorithm, f"uses_{key}"))
        if names := list(dict.fromkeys(job.algo.name for job in ignoring)):
            ignore = "ignores" if len(names) == 1 else "ignore"
            sentences.append(f"{', '.join(names)} {ignore} {key}; {users} and the frontier learners use it.{once}")
    return sentences
