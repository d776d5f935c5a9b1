"""`rarediag train`: one run, or a sweep."""

import shlex
import threading
from dataclasses import fields, replace
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from rarediag import store
from rarediag.algorithms import describe_algorithm
from rarediag.commands import terminal
from rarediag.commands.compose import Config, Request
from rarediag.commands.job import complete, on_signals
from rarediag.errors import Stopped, UserError, unknown
from rarediag.model.files import load_scenario, stored_form
from rarediag.report import tables, words
from rarediag.runs.folder import Settings, bind, is_finished
from rarediag.runs.sweep import bind_sweep, named_jobs


def main(request: Request) -> None:
    jobs = [_settings(config) for config in request.jobs]
    ignoring = [
        job.algo["name"] for job, config in zip(jobs, request.jobs, strict=True) if job.alpha != config["alpha"]
    ]
    for name in dict.fromkeys(ignoring):
        once = " It runs once for all values of alpha." if request.is_sweep else ""
        terminal.note(f"{name} ignores alpha and minimises the mean; qrdqn_var uses it.{once}")
    tensorboard = request.jobs[0]["tensorboard"]
    if tensorboard and not find_spec("tensorboard"):
        raise UserError("tensorboard=true needs the tensorboard package, which the `tensorboard` extra installs")
    file_of = cache(lambda name, draw: stored_form(load_scenario(name, draw)))
    scenarios = {repr(job.env): file_of(job.env["name"], job.env["draw"]) for job in jobs}

    folder = store.folder_for(request.jobs[0]["out"], "sweep" if request.is_sweep else "train")
    try:
        with store.holding(folder):
            if request.is_sweep:
                _sweep(request, folder, jobs, scenarios)
            else:
                bind(folder, jobs[0], scenarios[repr(jobs[0].env)])
                _single(folder, jobs[0], tensorboard)
    except (Stopped, KeyboardInterrupt):
        raise Stopped(f"stopped; to go on, repeat the command with {shlex.quote(f'out={folder}')}") from None


def _settings(config: Config) -> Settings:
    keys = [field.name for field in fields(Settings)]
    algorithm = describe_algorithm(config["algo"]["name"])
    # The command line's keys are checked already; a user's own preset can still hold a misspelt one.
    for key in config.keys() - {*keys, "out", "tensorboard"}:
        raise UserError(unknown("key", key, keys))
    for key in config["algo"].keys() - {"name", *algorithm.defaults}:
        raise UserError(unknown(f"setting of {algorithm.name}", key, algorithm.defaults))
    settings = Settings(**{key: config[key] for key in keys})
    return settings if algorithm.uses_alpha else replace(settings, alpha=0.0)


def _single(folder: Path, settings: Settings, tensorboard: bool) -> None:
    if is_finished(folder):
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
    terminal.show_order("Learned order", summary["order"])
    terminal.show(tables.against_optimum(summary, "learned"))
    terminal.explain(words.regret(summary), *words.cautions(summary))
    terminal.show_folder(folder)


def _sweep(request: Request, folder: Path, settings: list[Settings], scenarios: dict[str, tuple[str, bytes]]) -> None:
    from rarediag.commands.report import publish
    from rarediag.commands.sweep import Sweep

    jobs = bind_sweep(folder, named_jobs(settings))
    for name, job in jobs.items():
        (folder / name).mkdir(exist_ok=True)
        bind(folder / name, job, scenarios[repr(job.env)])
    Sweep(request, folder, jobs).run()
    if missing := publish(folder, folder):
        raise UserError(f"{len(missing)} of {len(jobs)} jobs have no result; the same command with out= retries them")
