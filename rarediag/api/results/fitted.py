"""What `fit` returns and its page, which `report` makes again from the folder's summary."""

from pathlib import Path

from rarediag.api.results.returned import Returned, Tables, rows_of
from rarediag.cohort.results import Fit
from rarediag.errors import UserError
from rarediag.files import store
from rarediag.model.files import NETWORK_FILE
from rarediag.reports.blocks import Block, Text
from rarediag.reports.logs import log_tables, log_words
from rarediag.reports.policies import words


class Fitted(Returned, Fit):
    HEADLINE = ("patients", "finding", "plan.opening")


def holds_fit(folder: Path) -> bool:
    """A run on a fitted scenario has a network too, but its summary has no cohort."""
    summary = folder / store.SUMMARY
    return (folder / NETWORK_FILE).exists() and summary.exists() and "flow" in store.read_record(summary)


def publish_fit(source: Path, folder: Path) -> Fitted:
    summary = store.read_record(source / store.SUMMARY)
    if "finding" not in summary:
        raise UserError(f"{source} was fitted by an earlier release, which kept nothing for a page; run fit again")
    return published(Fit(**summary), folder)


def published(fit: Fit, folder: Path) -> Fitted:
    from rarediag.reports.logs.log_page import fit_page

    store.write(folder / store.PAGE, fit_page(fit))
    tables = Tables(openings=rows_of(fit.openings), steps=rows_of(fit.log.steps), pathways=rows_of(fit.pathways))
    return Fitted(**dict(fit), folder=folder, tables=tables, description=_described(fit))


def _described(fit: Fit) -> list[Block]:
    blocks: list[Block] = [log_tables.flow_table(fit.flow), Text(log_words.adjustment(fit))]
    if fit.openings:
        blocks.append(log_tables.openings_table(fit))
    blocks.append(log_tables.steps_table(fit))
    if fit.by:
        blocks.append(log_tables.subgroups_table(fit, fit.by))
    assumptions = [f"- {text}" for text in log_words.assumptions(fit)]
    return [
        *blocks,
        log_tables.means_table(fit),
        Text([fit.verdict, *fit.cautions]),
        Text(["Assumptions:", *assumptions, words.NOT_ADVICE]),
    ]
