"""Tables about a patient log and what was fitted to it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from rarediag.report.tables import Table, number, percent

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
    rows = [[label, f"{flow[key]:,}"] for key, label in _FLOW.items() if flow[key] or key in _ALWAYS]
    return Table("Cohort flow", ["", "count"], rows)


def steps_table(log: Mapping[str, Any]) -> Table:
    shown, beyond = log["steps"][: log["horizon"]], log["steps"][log["horizon"] :]
    rows = [
        [
            f"{k}. {step['specialist']}",
            percent(step["share_needing"]),
            f"{step['patients']:,}",
            "" if step["supported"] else "too few: unsupported",
        ]
        for k, step in enumerate(shown, start=1)
    ]
    note = "A patient took a step if they had seen exactly the specialists above it, in any order, and then that one."
    if beyond:
        note += f" No patient came as far as the other {len(beyond)} specialists."
    return Table("The plan, step by step", ["", "would need it", "patients who took it", ""], rows, note)


def verdict_table(summary: Mapping[str, Any]) -> Table:
    gain = summary["gain"]
    rows = [
        ["current practice (Kaplan–Meier)", number(summary["current_practice"]["mean"]), ""],
        [f"the plan ({summary['log']['held_out_patients']:,} held-out patients)", number(summary["plan"]["mean"]), ""],
        ["gain", f"{gain['estimate']:.3f}", f"{gain['low']:.3f} to {gain['high']:.3f}"],
    ]
    return Table("Distinct specialists seen until diagnosis", ["", "mean", "95% interval"], rows)


def mean_errors(columns: Mapping[str, np.ndarray], table: str) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    sizes, errors = np.unique(columns["patients"]), columns[f"{table}_error"]
    return sizes, {
        name: np.array(
            [errors[(columns["estimator"] == name) & (columns["patients"] == size)].mean() for size in sizes]
        )
        for name in dict.fromkeys(columns["estimator"].tolist())
    }


def error_table(columns: Mapping[str, np.ndarray]) -> Table:
    sizes, errors = mean_errors(columns, "diagnosis")
    rows = [[f"{size:,}", *(number(values[i]) for values in errors.values())] for i, size in enumerate(sizes)]
    return Table("L2 error of the diagnosis tables, averaged over the logs", ["patients", *errors], rows)
