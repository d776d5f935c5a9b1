"""Tables about a patient log and what was fitted to it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from rarediag.reports.blocks import Table
from rarediag.reports.logs.log_words import UNITS, span
from rarediag.reports.numbers import amount, number

if TYPE_CHECKING:
    from rarediag.cohort.results import Fit, Subgroups

MOST_OPENINGS = 12

_FLOW = {
    "rows": "rows read",
    "no_patient": "  dropped: no patient id",
    "undated_patient": "  dropped: the patient has an undated diagnosis",
    "no_date": "  dropped: no date, or a placeholder",
    "no_specialist": "  dropped: no specialist",
    "after_diagnosis": "  dropped: after the diagnosis",
    "excluded": "  dropped: an excluded specialist",
    "repeats": "  counted with the first: a return visit",
    "uncommon": "  dropped: not among the commonest specialists",
    "visits": "first visits kept",
    "ties": "  same-day ties, put in an arbitrary order",
    "rare": "  to a specialist of too few patients to name",
    "patients": "patients",
    "diagnosed": "  diagnosed",
    "censored": "  censored: no diagnosis by their last visit",
    "without_visits": "  of these two, left out for having no visit kept",
    "undated_patients": "  left out: an undated diagnosis",
    "diagnoses": "diagnoses read",
    "unmatched_diagnoses": "  dropped: of no patient in the log",
    "undated_diagnoses": "  dropped: no date, or a placeholder",
    "later_diagnoses": "  dropped: not the patient's first",
    "unused_diagnoses": "  dropped: no visit kept up to it",
    "at_first_visit": "  made at a first visit to a specialist",
    "at_return_visit": "  made at a return visit, and credited to that specialist",
    "off_visit": "  made at no visit kept, and credited to the last before",
}
_ALWAYS = ("after_diagnosis", "repeats", "ties", "censored")


def flow_table(flow: Mapping[str, int]) -> Table:
    rows = [[label, f"{flow[key]:,}"] for key, label in _FLOW.items() if flow.get(key) or key in _ALWAYS]
    return Table("Cohort flow", ["", "count"], rows)


def means_table(fit: "Fit") -> Table:
    measures, labels = fit.measures, UNITS | {"visits": "visits, with returns", "money": "money"}
    if not fit.plan.opening:
        rows = [[labels[name], number(means.current_practice.mean)] for name, means in measures.items()]
        return Table("Until a diagnosis: means per patient", ["", "current practice"], rows)
    rows = [
        [
            labels[name],
            *map(number, (each.current_practice.mean, each.plan.mean)),
            amount(each.gain.estimate),
            span(each.gain),
        ]
        for name, each in measures.items()
    ]
    return Table("Until a diagnosis: means per patient", ["", "current practice", "plan", "gain", "95% interval"], rows)


def openings_table(fit: "Fit") -> Table:
    rows = [
        [" → ".join(each.opening), f"{each.patients:,}", amount(each.gain.estimate), span(each.gain)]
        for each in fit.openings[:MOST_OPENINGS]
    ]
    note = "The intervals allow for picking the best of many. The best one's own estimate tends to run a little high."
    if others := len(fit.openings) - len(rows):
        note += f" summary.json lists {others} more."
    header = ["", "patients who took it", f"gain, {fit.minimise}", "95% interval"]
    return Table("Openings, each followed by current practice", header, rows, note)


def subgroups_table(fit: "Fit", by: "Subgroups") -> Table:
    rows = []
    for group in by.groups:
        means, opening = group.measures[fit.minimise], " → ".join(group.plan.opening)
        plan = [opening, amount(means.gain.estimate), span(means.gain)] if opening else ["as today", "", ""]
        rows.append([group.name, f"{group.patients:,}", number(means.current_practice.mean), *plan])
    header = [by.column, "patients", f"{fit.minimise} today", "opening", "gain", "95% interval"]
    note = f"Groups of fewer than {fit.min_count} patients are left out." if by.others else ""
    return Table("A plan for each subgroup", header, rows, note)


def steps_table(fit: "Fit") -> Table:
    rows = [
        [
            f"{k}. {step.specialist}",
            f"{step.patients:,}" if step.patients else f"under {fit.min_count}",
            "the plan's opening" if step.in_opening else "the fitted model",
        ]
        for k, step in enumerate(fit.log.steps[: fit.log.horizon], start=1)
    ]
    note = (
        "A patient took a step if they had seen exactly the specialists above it, in any order, and then that one. "
        "The verdict does not cover the model's steps."
    )
    return Table("A whole order", ["", "patients who took it", "chosen by"], rows, note)


def mean_errors(columns: Mapping[str, np.ndarray], table: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """The sizes of the logs, and each estimator's mean error in that `table` at each size."""
    sizes, errors = np.unique(columns["patients"]), columns[f"{table}_error"]
    means = {}
    for name in dict.fromkeys(columns["estimator"].tolist()):
        is_own = columns["estimator"] == name
        means[name] = np.array([errors[is_own & (columns["patients"] == size)].mean() for size in sizes])
    return sizes, means


def error_table(columns: Mapping[str, np.ndarray]) -> Table:
    sizes, errors = mean_errors(columns, "diagnosis")
    rows = [[f"{size:,}", *(number(values[i]) for values in errors.values())] for i, size in enumerate(sizes)]
    return Table("L2 error of the diagnosis tables, averaged over the logs", ["patients", *errors], rows)
