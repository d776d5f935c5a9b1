"""`fit`: a scenario from a patient log, with a plan and a verdict on it."""

import re
from pathlib import Path

from rarediag.api.calling.keywords import takes
from rarediag.api.results.fitted import Fitted, published
from rarediag.api.results.returned import save
from rarediag.cohort.bif import bif_text, fits_bif
from rarediag.cohort.long import Reading, SecondFile, column_names, read_long
from rarediag.cohort.network import Estimator
from rarediag.cohort.observation import LogFile, Question, observe
from rarediag.cohort.results import Fit
from rarediag.cohort.selection import Selection
from rarediag.cohort.simulation import LOG_FILE
from rarediag.cohort.study import study
from rarediag.cohort.wide import FIRST_COLUMNS, is_wide, read_wide
from rarediag.config.commands import FitSettings
from rarediag.errors import UserError
from rarediag.files import store
from rarediag.files.sheet import Sheet
from rarediag.files.yaml_file import Document, Name
from rarediag.model import RuleScenario, load_scenario
from rarediag.model.files import stored_form
from rarediag.model.fitted import FittedScenario, Verdict
from rarediag.reports.logs import log_words


@takes(FitSettings)
def fit(config: FitSettings) -> Fitted:
    """Learn a scenario from a patient log, with a plan, a verdict, and the tables `openings`, `steps` and `pathways`.

    The result is an env= for the other functions.
    """
    network, found = fitted(config)
    with store.new_folder(config.out, "fit") as folder:
        name, content = stored_form(network)
        store.write(folder / name, content)
        if fits_bif(network):
            store.write(folder / "network.bif", bif_text(network, network.wandering))
        result = published(found, folder)
        save(result, config)
    return result


def fitted(config: FitSettings) -> tuple[FittedScenario, Fit]:
    if config.log is None:
        raise UserError("fit needs log=, a CSV, Excel or Parquet file of visits")
    estimator = _estimator(config)
    selection = Selection(_groups(config.groups), config.exclude, config.top)
    question = Question(*(getattr(config, key) for key in Question._fields))
    observed = observe(_read(_log_file(config.log), config), selection, question)
    network, found = study(observed, question, estimator)
    found = log_words.with_words(found)
    cautions = [*found.cautions, log_words.model_note(found)]
    opening = found.plan.opening
    network.carry(Verdict(found.verdict, cautions, opening, opening or found.order[:1]))
    return network, found


def _log_file(given: str) -> Path:
    """A folder from `simulate` stands for its log."""
    path = Path(given).expanduser()
    return path / LOG_FILE if (path / LOG_FILE).is_file() else path


def _read(log: Path, config: FitSettings) -> LogFile:
    columns = config.columns.plain()
    sheet = Sheet(log, [*column_names(columns), *FIRST_COLUMNS])
    if is_wide(sheet):
        if config.diagnoses:
            raise UserError("diagnoses= needs a log with dates, and this one is a table of pathways")
        if columns["cost"] or config.minimise == "days":
            raise UserError("days and money need a log with a row for each visit, and this one is a table of pathways")
        steps = [name for name in sheet.header if re.fullmatch(r"(?i)\s*(doctor|diagnosed)\d+\s*", name)]
        return LogFile(read_wide(sheet, columns["disease"]), sheet, [*column_names(columns), *steps])
    own = {key: name or columns[key] for key, name in config.diagnosis_columns.plain().items()}
    if config.diagnoses and columns["disease"] and not sheet.has(columns["disease"]):
        columns = columns | {"disease": None}  # it names a column of the second file
    elif columns["disease"]:
        own["disease"] = config.diagnosis_columns.disease
    if own["visit"] and not columns["visit"]:
        raise UserError("diagnosis_columns.visit= needs columns.visit=, the log's own column of visit ids")
    reading = Reading(config.dates, config.undated, config.accept)
    second = SecondFile(config.diagnoses, own) if config.diagnoses else None
    return LogFile(read_long(sheet, columns, reading, second), sheet, column_names(columns))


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
        content = given.encode() if given.lstrip().startswith("{") else Path(given).expanduser().read_bytes()
        return Document(content).read_as(dict[Name, list[Name]])
    except UserError as error:
        raise UserError(f"groups: {error}") from None
