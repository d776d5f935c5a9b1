"""`rarediag train`: one run, or a sweep."""

import shlex
import threading
from importlib.util import find_spec
from pathlib import Path

from rarediag.api.job import complete, on_signals
from rarediag.api.preparing import Prepared, prepare
from rarediag.commands import terminal
from rarediag.commands.showing import show_policy
from rarediag.config.compose import TrainRequest
from rarediag.config.training import TrainSettings
from rarediag.errors import Stopped, UserError
from rarediag.evaluation.assessment import Assessment
from rarediag.files import store
from rarediag.reports import tables, words
from rarediag.reports.reward_table import GAVE_UP
from rarediag.runs.folder import Settings, bind, is_finished
from rarediag.runs.integrity import check_results
from rarediag.runs.sweep import bind_sweep, named_jobs


def main(request: TrainRequest[TrainSettings]) -> None:
    tensorboard = request.jobs[0].tensorboard
    if tensorboard and not find_spec("tensorboard"):
        raise UserError("tensorboard=true needs the tensorboard package, which the `tensorboard` extra installs")
    prepared = prepare(request.jobs)
    jobs = prepared.jobs
    for sentence in prepared.omissions:
        terminal.note(sentence)

    folder = store.folder_for(request.jobs[0].out, "sweep" if request.is_sweep else "train")
    try:
        with store.holding(folder):
            if request.is_sweep:
                _sweep(request, folder, prepared)
            else:
                bind(folder, jobs[0], prepared.scenario_file(jobs[0]))
                _single(folder, jobs[0], tensorboard)
    except (Stopped, KeyboardInterrupt):
        raise Stopped(f"stopped; to go on, repeat the command with {shlex.quote(f'out={folder}')}") from None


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


def _sweep(request: TrainRequest[TrainSettings], folder: Path, prepared: Prepared) -> None:
    from rarediag.api.report import publish
    from rarediag.commands.report import show_report
    from rarediag.commands.sweep import Sweep

    jobs = bind_sweep(folder, named_jobs(prepared.jobs))
    for name, job in jobs.items():
        (folder / name).mkdir(exist_ok=True)
        bind(folder / name, job, prepared.scenario_file(job))
        if is_finished(folder / name):
            check_results(folder / name)
    Sweep(request, folder, jobs).run()
    results = publish(folder, folder)
    show_report(results, folder)
    if missing := results.missing:
        raise UserError(f"{len(missing)} of {len(jobs)} jobs have no result; the same command with out= retries them")
