"""`rarediag fit`: a scenario from a patient log, with a plan and a verdict on it."""

from pathlib import Path
from typing import Any

from rarediag.cohort.bif import bif_text, fits_bif
from rarediag.cohort.log import Log
from rarediag.cohort.long import Reading, SecondFile, column_names, read_long
from rarediag.cohort.network import Estimator
from rarediag.cohort.pathways import pathways
from rarediag.cohort.selection import Selection
from rarediag.cohort.study import study
from rarediag.cohort.wide import FIRST_COLUMNS, is_wide, read_wide
from rarediag.commands import terminal
from rarediag.commands.compose import Request
from rarediag.commands.shared import for_each_job
from rarediag.config.commands import FitSettings
from rarediag.errors import UserError
from rarediag.files import store
from rarediag.files.sheet import Sheet
from rarediag.model import RuleScenario, load_scenario
from rarediag.model.files import stored_form
from rarediag.model.yaml_fields import compose, items, pairs, text
from rarediag.report import log_tables, log_words, words


def main(request: Request[FitSettings]) -> None:
    for_each_job(request, _fit)


def _fit(config: FitSettings) -> None:
    if config.log is None:
        raise UserError("fit needs log=, a CSV, Excel or Parquet file of visits")
    estimator, selection = _estimator(config), Selection(_groups(config.groups), config.exclude, config.top)
    cohort, flow = pathways(_read(config.log, config), selection)
    with store.new_folder(config.out, "fit") as folder:
        terminal.show(log_tables.flow_table(flow))
        network, found = study(cohort, estimator, config.seed)
        summary: dict[str, Any] = (
            {key: flow[key] for key in ("patients", "diagnosed", "censored")} | found | {"flow": flow}
        )
        summary["verdict"] = log_words.verdict(summary)
        name, content = stored_form(network)
        store.write(folder / name, content)
        if fits_bif(network):
            store.write(folder / "network.bif", bif_text(network, network.wandering))
        store.write_record(folder / store.CONFIG, config.plain())
        store.write_record(folder / store.SUMMARY, summary)
    terminal.show(log_tables.steps_table(summary["log"]))
    terminal.show(log_tables.verdict_table(summary))
    terminal.explain(summary["verdict"], *log_words.limits(summary), log_words.NO_CONFOUNDING, words.NOT_ADVICE)
    terminal.show_folder(folder)


def _read(log: str, config: FitSettings) -> Log:
    columns = config.columns.plain()
    sheet = Sheet(log, [*column_names(columns), *FIRST_COLUMNS])
    if is_wide(sheet):
        if config.diagnoses:
            raise UserError("diagnoses= needs a log with dates, and this one is a table of pathways")
        return read_wide(sheet, columns["disease"])
    own = {key: name or columns[key] for key, name in config.diagnosis_columns.plain().items()}
    if config.diagnoses and columns["disease"] and not sheet.has(columns["disease"]):
        columns = columns | {"disease": None}  # it names a column of the second file
    elif columns["disease"]:
        own["disease"] = config.diagnosis_columns.disease
    if own["visit"] and not columns["visit"]:
        raise UserError("diagnosis_columns.visit= needs columns.visit=, the log's own column of visit ids")
    reading = Reading(config.dates, config.undated, config.accept)
    return read_long(sheet, columns, reading, SecondFile(config.diagnoses, own) if config.diagnoses else None)


def _estimator(config: FitSettings) -> Estimator:
    if config.prior is None:
        return Estimator(config.estimator, config.pseudocount)
    prior = load_scenario(config.prior)
    if config.estimator == "mle" or not isinstance(prior, RuleScenario):
        raise UserError("prior= takes a scenario written as rules, and estimator=mle takes no prior")
    return Estimator(prior=prior, prior_patients=config.prior_patients)


def _groups(given: str | None) -> dict[str, list[str]]:
    if given is None:
        return {}
    try:
        root = compose(given.encode() if given.lstrip().startswith("{") else Path(given).expanduser().read_bytes())
        return {
            text(group, "a group's name"): [text(name, "a specialist") for name in items(names, "a group")]
            for group, names in pairs(root, "the groups")
        }
    except UserError as error:
        raise UserError(f"groups: {error}") from None
