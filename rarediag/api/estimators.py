"""`estimators`: parameter error against sample size, the thesis's Figures 3 and 4."""

from pathlib import Path

from rarediag.api.calling.inputs import scenario_of
from rarediag.api.calling.keywords import takes
from rarediag.api.results.returned import Returned, Tables
from rarediag.cohort.recovery import parameter_errors
from rarediag.config.commands import EstimatorsSettings
from rarediag.files import store
from rarediag.reports.logs.error_figure import error_figure
from rarediag.reports.logs.log_tables import error_table


class Estimated(Returned):
    """It has no summary."""


@takes(EstimatorsSettings)
def estimators(config: EstimatorsSettings) -> Estimated:
    """Each estimator's parameter error against the number of patients, as the table `errors` and a figure."""
    scenario = scenario_of(config.env)
    with store.new_folder(config.out, "estimators") as folder:
        columns = parameter_errors(scenario, config.sizes, config.repeats, config.dropout, config.seed)
        store.write_record(folder / store.CONFIG, config.plain())
        tables = Tables(errors=columns)
        tables.write(folder)
        store.write(folder / "errors.png", error_figure(f"Parameter error on {Path(config.env.name).name}", columns))
    return Estimated(folder=folder, tables=tables, description=[error_table(columns)])
