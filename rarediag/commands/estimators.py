"""`rarediag estimators`: parameter error against sample size, the thesis's Figures 3 and 4."""

from pathlib import Path

from rarediag.api.inputs import scenario_of
from rarediag.cohort.recovery import parameter_errors
from rarediag.commands import terminal
from rarediag.commands.jobs import for_each_job
from rarediag.config.commands import EstimatorsSettings
from rarediag.config.compose import Request
from rarediag.files import store
from rarediag.reports.error_figure import error_figure
from rarediag.reports.log_tables import error_table


def main(request: Request[EstimatorsSettings]) -> None:
    for_each_job(request, _compare)


def _compare(config: EstimatorsSettings) -> None:
    scenario = scenario_of(config.env)
    with store.new_folder(config.out, "estimators") as folder:
        columns = parameter_errors(scenario, config.sizes, config.repeats, config.dropout, config.seed)
        store.write_record(folder / store.CONFIG, config.plain())
        store.write_table(folder / "errors.csv", columns)
        store.write(folder / "errors.png", error_figure(f"Parameter error on {Path(config.env.name).name}", columns))
    terminal.show(error_table(columns))
    terminal.show_folder(folder)
