"""`rarediag report`: the tables, figures and page of a run or a sweep, from disk."""

from pathlib import Path

from rarediag.commands import terminal
from rarediag.commands.compose import Request
from rarediag.commands.fit_report import holds_fit, publish_fit
from rarediag.commands.job import draw_curves
from rarediag.commands.shared import for_each_job
from rarediag.config.commands import ReportSettings
from rarediag.errors import UserError
from rarediag.evaluation.log_evidence import verdict_of
from rarediag.files import store
from rarediag.report import words
from rarediag.runs.folder import MANIFEST
from rarediag.runs.integrity import finished_run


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
        (publish_fit if is_fit else publish)(source, folder or source)


def publish(source: Path, folder: Path) -> dict[str, str]:
    """Write and print the report, and return the jobs that are missing from it."""
    from rarediag.report.page import PAGE, write_report
    from rarediag.report.results_table import results_table
    from rarediag.runs.results import read_results

    results = read_results(source)
    write_report(results, folder)
    if results.groups and (run := results.groups[0].runs[0]).folder == source:
        draw_curves(source, run.curves, run.summary, folder)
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
    return results.missing
