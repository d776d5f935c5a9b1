"""The table of a sweep's final policies."""

from collections.abc import Mapping
from typing import Any

from rarediag.reports.tables import Table, number, percent, subject
from rarediag.runs.results import Study


def results_table(study: Study) -> Table:
    summary, figures = study.groups[0].typical.summary, {group.label: group.figures for group in study.groups}
    if study.has_pathways:
        columns = {"mean": "mean", "variance": "variance", "cvar": "worst 10%"}
        fitted = "The fitted model's own costs" if "verdict" in summary else "Held-out estimates"
        note = f"{fitted if 'log' in summary else 'Exact costs'} of the final policies, averaged over seeds."
    else:
        columns = {"mean": "reward", "variance": "variance", "training_return": "while training"}
        note = (
            f"{'Sampled' if summary['regret'] is None else 'Exact'} rewards of the final policies, averaged over seeds."
        )
    header = ["", *columns.values()]
    rows = [[label, *(number(row[key]) for key in columns)] for label, row in figures.items()]
    if summary["regret"] is not None:
        header += ["regret", "optimal", "steps", "seconds"]
        rows = [cells + _against_optimum(row) for cells, row in zip(rows, figures.values(), strict=True)]
        where = " in the network" if "log" in summary else ""
        note += f" Regret is against the optimum of each setting's own objective{where}."
        if any(map(_brackets, figures.values())):
            note += f" Where seeds differ, brackets give the {study.spreads}."
        note += (
            " Steps and seconds are those after which the policy stays optimal: medians over the seeds that get there."
        )
        if not all(row["optimum_proven"] for row in figures.values()):
            note += " Not every optimum is proven, so regret is against the best order found."
    if untrained := [group.label for group in study.groups if not all(run.summary["updates"] for run in group.runs)]:
        note += f" Untrained, since there were too few steps for one update: {', '.join(untrained)}."
    if gave_up := [group.label for group in study.groups if any(run.summary.get("gave_up") for run in group.runs)]:
        note += f" Some seeds seem to have given up, for a sure failure has no spread: {', '.join(gave_up)}."
    return Table(f"Final policies on {subject(study.name, {})}", header, rows, note)


def _brackets(row: Mapping[str, Any]) -> str:
    """Seeds that agree say nothing of how far the next one might fall."""
    low, high = (percent(row[key]).rstrip("%") for key in ("regret_low", "regret_high"))
    return "" if low == high else f" ({low}–{high})"


def _against_optimum(row: Mapping[str, Any]) -> list[str]:
    reached = [f"{row['reached_step']:,.0f}", f"{row['reached_seconds']:.2f}"] if row["share_reached"] else ["–", "–"]
    return [
        percent(row["regret"]) + _brackets(row),
        f"{round(row['share_reached'] * row['seeds'])}/{row['seeds']}",
        *reached,
    ]
