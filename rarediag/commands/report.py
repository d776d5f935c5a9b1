"""`rarediag report`: the tables, figures and page of a run or a sweep, from disk."""

from pathlib import Path
from typing import TYPE_CHECKING

from rarediag.api.fit_report import PAGE as FIT_PAGE
from rarediag.api.fit_report import holds_fit, publish_fit
from rarediag.api.report import publish
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.compose import Request
from rarediag.config.reporting import ReportSettings
from rarediag.errors import UserError
from rarediag.evaluation.log_evidence import verdict_of
from rarediag.files import store
from rarediag.reports import words
from rarediag.runs.folder import MANIFEST
from rarediag.runs.integrity import finished_run

if TYPE_CHECKING:
    from rarediag.runs.results import Results


def main(request: Request[ReportSettings]) -> None:
    for_each_job(request, _report)


def _report(config: ReportSettings) -> None:
    if config.run is None:
        raise UserError("report needs run=, the folder of a run, a sweep or a fit")
    source = Path(config.run).expanduser()
    is_fit = holds_fit(source)
    if not is_fit and not (source / MANIFEST).exists():
        finished_run(config.run)
    with store.holding(source) if config.out is None else store.new_folder(config.out, "report") as folder:
        (_publish_fit if is_fit else _publish)(source, folder or source)


def _publish_fit(source: Path, folder: Path) -> None:
    terminal.tell(publish_fit(source, folder).description)
    terminal.show_folder(f"{folder} (open {FIT_PAGE})")


def _publish(source: Path, folder: Path) -> None:
    show_report(publish(source, folder), folder)


def show_report(results: "Results", folder: Path) -> None:
    from rarediag.reports.page import PAGE
    from rarediag.reports.results_table import results_table

    for study in results.studies:
        terminal.show(results_table(study))
        if study.has_pathways and verdict_of(study.yardstick.scenario):
            terminal.explain(*study.yardstick.scenario.notes)
        if dominated := [group.label for group in study.groups if group.figures.get("share_dominated")]:
            terminal.explain(
                f"Some seeds of {', '.join(dominated)} are stochastically dominated: at no point have they diagnosed "
                f"more patients than the policy with the best mean. {words.plan_for_the_tail(study.env_keys)}"
            )
    terminal.explain(*(f"Missing: {name}: {why}" for name, why in results.missing.items()))
    terminal.show_folder(f"{folder} (open {PAGE})")
