"""`rarediag train`: one run, or a sweep."""

import shlex
import threading
from importlib.util import find_spec
from pathlib import Path

from rarediag.agents.limits import usable_steps
from rarediag.algorithms import describe_algorithm
from rarediag.api.job import complete, on_signals
from rarediag.commands import terminal
from rarediag.commands.showing import show_policy
from rarediag.config.compose import TrainRequest
from rarediag.config.training import TrainSettings
from rarediag.errors import Stopped, UserError
from rarediag.evaluation.assessment import Assessment
from rarediag.evaluation.objective import Objective
from rarediag.files import store
from rarediag.model.files import load_scenario, stored_form
from rarediag.reports import tables, words
from rarediag.reports.reward_table import GAVE_UP
from rarediag.runs.folder import Settings, bind, is_finished
from rarediag.runs.integrity import check_old_scenario, check_results
from rarediag.runs.sweep import bind_sweep, named_jobs
from rarediag.runs.tasks import make_task

ScenarioFiles = dict[tuple[str, str | None], tuple[str, bytes] | None]  # by `_source`


def main(request: TrainRequest) -> None:
    jobs = _fitting_jobs(request)
    tensorboard = request.jobs[0].tensorboard
    if tensorboard and not find_spec("tensorboard"):
        raise UserError("tensorboard=true needs the tensorboard package, which the `tensorboard` extra installs")
    jobs, scenarios = _with_scenarios(jobs)

    folder = store.folder_for(request.jobs[0].out, "sweep" if request.is_sweep else "train")
    try:
        with store.holding(folder):
            if request.is_sweep:
                _sweep(request, folder, jobs, scenarios)
            else:
                bind(folder, jobs[0], scenarios[_source(jobs[0])])
                _single(folder, jobs[0], tensorboard)
    except (Stopped, KeyboardInterrupt):
        raise Stopped(f"stopped; to go on, repeat the command with {shlex.quote(f'out={folder}')}") from None


def _with_scenarios(jobs: list[Settings]) -> tuple[list[Settings], ScenarioFiles]:
    """The jobs with their steps settled, and what each `env` is stored as.

    A bad file or an unfit algorithm is refused here, before any job starts.
    """
    for name in {job.env.name for job in jobs}:
        check_old_scenario(name)
    scenarios = {
        key: load_scenario(job.env.name, job.env.draw) if job.kind == "pathways" else None
        for key, job in {_source(job): job for job in jobs}.items()
    }
    for job in {job.model_dump_json(include={"env", "algo"}): job for job in jobs}.values():
        make_task(job, scenarios[_source(job)])

    def settled(job: Settings) -> Settings:
        size = (scenario.n, scenario.has_signs) if (scenario := scenarios[_source(job)]) else ()
        return job.but(steps=job.steps or describe_algorithm(job.algo.name).default_steps(job.kind, *size))

    jobs = list(map(settled, jobs))
    for job in jobs:
        algorithm = describe_algorithm(job.algo.name)
        if not (algorithm.is_tabular or algorithm.learns_frontier):
            usable_steps(job.steps, job.n_envs, job.algo.model_dump())
    return jobs, {key: stored_form(each) if each else None for key, each in scenarios.items()}


def _source(job: Settings) -> tuple[str, str | None]:
    return job.env.name, job.env.draw


def _fitting_jobs(request: TrainRequest) -> list[Settings]:
    """What was asked for, less what an algorithm has no use for. Each omission is noted."""
    asked = [job for job in request.jobs if job.kind == "gym" or not describe_algorithm(job.algo.name).is_continuous]
    if asked and (left_out := {job.algo.name for job in request.jobs} - {job.algo.name for job in asked}):
        terminal.note(f"{', '.join(sorted(left_out))} needs continuous actions, and is left out.")
    asked = asked or request.jobs
    once = " Jobs that differ only in it run once." if request.is_sweep else ""
    for key, users in ("alpha", "qrdqn_var, c51, iqn, tqc_var"), ("cvar", "qrdqn, qrdqn_var, c51, iqn"):
        given = dict.fromkeys(job.algo.name for job in asked if getattr(job, key))
        if names := [name for name in given if not getattr(describe_algorithm(name), f"uses_{key}")]:
            ignore = "ignores" if len(names) == 1 else "ignore"
            terminal.note(f"{', '.join(names)} {ignore} {key}; {users} and the frontier learners use it.{once}")
    return list(map(_of_one_run, asked))


def _of_one_run(asked: TrainSettings) -> Settings:
    """Where CVaR is an action rule, cvar= is short for algo.risk=cvar algo.eta=."""
    settings = Settings.model_construct(**{key: getattr(asked, key) for key in Settings.model_fields})
    algorithm = describe_algorithm(asked.algo.name)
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


def _single(folder: Path, settings: Settings, tensorboard: bool) -> None:
    if is_finished(folder):
        check_results(folder)
        terminal.note(f"{folder} holds this run, finished; nothing was trained or changed.")
    else:
        stop = threading.Event()
        with on_signals(stop.set), terminal.progress_bar() as bar:
            task = bar.add_task(settings.label, total=settings.steps)

            def watch(steps: int) -> bool:
                bar.update(task, completed=steps)
                return not stop.is_set()

            complete(folder, watch, tensorboard)
    summary = store.read_record(folder / store.SUMMARY)
    state = "learned" if summary["updates"] else "untrained"
    if not summary["updates"]:
        terminal.say(f"Nothing was learned: {summary['steps']:,} steps are too few for one update. Raise steps=.")
    if settings.kind == "pathways":
        _show_pathways(folder, settings, Assessment(**summary), state)
    else:
        terminal.show(tables.rewards_table(summary))
        if summary.get("gave_up"):
            terminal.explain(GAVE_UP)
    terminal.show_folder(folder)


def _show_pathways(folder: Path, settings: Settings, assessment: Assessment, state: str) -> None:
    if assessment.branches:
        from rarediag.runs.loading import load_policy

        policy, scenario = load_policy(folder)
        show_policy(f"{state.capitalize()} {{}}", scenario, policy, assessment, folder)
    else:
        terminal.show_order(f"{state.capitalize()} order", assessment.order)
    terminal.show(tables.against_optimum(assessment, state))
    cautions = words.cautions(assessment, settings.env_keys)
    terminal.explain(words.regret(assessment), *words.worth_of_news(assessment), *cautions)


def _sweep(request: TrainRequest, folder: Path, settings: list[Settings], scenarios: ScenarioFiles) -> None:
    from rarediag.api.report import publish
    from rarediag.commands.report import show_report
    from rarediag.commands.sweep import Sweep

    jobs = bind_sweep(folder, named_jobs(settings))
    for name, job in jobs.items():
        (folder / name).mkdir(exist_ok=True)
        bind(folder / name, job, scenarios[_source(job)])
        if is_finished(folder / name):
            check_results(folder / name)
    Sweep(request, folder, jobs).run()
    results = publish(folder, folder)
    show_report(results, folder)
    if missing := results.missing:
        raise UserError(f"{len(missing)} of {len(jobs)} jobs have no result; the same command with out= retries them")
