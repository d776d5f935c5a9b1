"""Take one run to its end, in this process or in a launcher's worker."""

import os
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rarediag import plugins
from rarediag.api.jobs.signals import tie_to
from rarediag.errors import Stopped, UserError, one_line
from rarediag.files import store
from rarediag.runs.folder import CHECKPOINT, FIGURE, Settings, is_finished
from rarediag.runs.sweep import ERROR, Launch

_HANDOVER_SECONDS = 10  # for a job of an earlier command to notice that it must stop


def complete(folder: Path, watch: Callable[[int], bool], tensorboard: bool, companions: Sequence[Path] = ()) -> None:
    from rarediag.runs.tasks import stored_task
    from rarediag.runs.training import Training

    tasks = {run: stored_task(run) for run in (folder, *companions)}
    with tasks[folder].apart():
        training = Training(tasks, watch, tensorboard)
        training.learn()
    for run in (*companions, folder):  # last the one whose checkpoint serves them all
        summary = training.conclude(run)
        draw_curves(run, training.curves[run].columns(), summary)
        store.write_record(run / store.SUMMARY, summary)
        (run / CHECKPOINT).unlink(missing_ok=True)


def draw_curves(folder: Path, curves: Any, summary: dict[str, Any], into: Path | None = None) -> None:
    from rarediag.reports.policies.tables import subject
    from rarediag.reports.runs.curve_figures import run_curves
    from rarediag.runs.finished import Summary

    settings, own = Settings.read(folder), Summary.of(summary)
    title = f"{settings.label} on {subject(settings.env_label, own.assessment)}, seed {settings.seed}"
    store.write((into or folder) / FIGURE, run_curves(title, curves, own, settings.window))


@dataclass(frozen=True)
class SweepTask:
    """What a launcher calls for each job. It never raises: it returns the cause of a failure, or None."""

    folder: Path
    launch: Launch
    tensorboard: bool
    parent: int | None  # the command's process, if the workers are its children
    companions: dict[str, list[str]]  # the jobs that each job's training completes too
    config_dir: Path | None

    def __call__(self, config: Any) -> str | None:
        if self.parent not in (None, os.getpid()):
            tie_to(self.parent)
        names = [config.job, *self.companions[config.job]]
        try:
            if self.launch.is_open:
                with plugins.using(self.config_dir):
                    self._complete(names)
        except Stopped:
            pass
        except Exception as error:
            details = "" if isinstance(error, UserError) else traceback.format_exc()
            for name in names:
                with suppress(UserError):
                    if not is_finished(self.folder / name):
                        store.write(self.folder / name / ERROR, f"{one_line(error)}\n{details}")
            return one_line(error)
        return None

    def _complete(self, names: list[str]) -> None:
        def watch(steps: int) -> bool:
            return all(self.launch.post(name, steps) for name in names)

        with ExitStack() as held:
            for name in names:
                held.enter_context(store.holding(self.folder / name, _HANDOVER_SECONDS))
            folders = [self.folder / name for name in names if not is_finished(self.folder / name)]
            if watch(0) and folders:
                complete(folders[0], watch, self.tensorboard, folders[1:])
