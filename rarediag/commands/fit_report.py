"""What `fit` prints and its page, which `report` makes again from the folder's summary."""

from pathlib import Path
from typing import TYPE_CHECKING

from rarediag.commands import terminal
from rarediag.errors import UserError
from rarediag.files import store
from rarediag.model.files import NETWORK_FILE
from rarediag.reports import log_tables, log_words, words

if TYPE_CHECKING:
    from rarediag.cohort.results import Fit

PAGE = "report.html"


def holds_fit(folder: Path) -> bool:
    """A run on a fitted scenario has a network too, but its summary has no cohort."""
    summary = folder / store.SUMMARY
    return (folder / NETWORK_FILE).exists() and summary.exists() and "flow" in store.read_record(summary)


def publish_fit(source: Path, folder: Path) -> None:
    from rarediag.cohort.results import Fit

    summary = store.read_record(source / store.SUMMARY)
    if "finding" not in summary:
        raise UserError(f"{source} was fitted by an earlier release, which kept nothing for a page; run fit again")
    show_fit(Fit(**summary), folder)


def show_fit(fit: "Fit", folder: Path) -> None:
    from rarediag.reports.log_page import fit_page

    store.write(folder / PAGE, fit_page(fit))
    terminal.show(log_tables.flow_table(fit.flow))
    terminal.explain(*log_words.adjustment(fit))
    if fit.openings:
        terminal.show(log_tables.openings_table(fit))
    terminal.show(log_tables.steps_table(fit))
    if fit.by:
        terminal.show(log_tables.subgroups_table(fit, fit.by))
    terminal.show(log_tables.means_table(fit))
    terminal.explain(fit.verdict, *fit.cautions)
    terminal.explain("Assumptions:", *(f"- {text}" for text in log_words.assumptions(fit)), words.NOT_ADVICE)
    terminal.show_folder(f"{folder} (open {PAGE})")
