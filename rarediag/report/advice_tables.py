"""The tables of `recommend`."""

from collections.abc import Mapping, Sequence
from typing import Any

from rarediag.report.tables import Table, number, percent


def next_table(advice: Mapping[str, Any]) -> Table:
    opinions = list(advice["next"][0].get("agent", {}))
    is_fitted = "patients" in advice["next"][0]
    rows = [
        [
            f"{rank}. {row['specialist']}",
            percent(row["chance"]),
            *(number(row["remaining"][key]) for key in ("mean", "std", "p90", "cvar")),
            *((percent if key == "probability" else number)(row["agent"][key]) for key in opinions),
            *([f"{row['patients']:,}{'' if row['supported'] else ' (too few)'}"] if is_fitted else []),
        ]
        for rank, row in enumerate(advice["next"], start=1)
    ]
    header = ["", "diagnosis now", "mean", "std", "90th pct", f"worst {100 * advice['tail']:g}%"]
    if "proven" in advice:
        way_on = "the best order" if advice["proven"] else "the best order found, which is not proven optimal"
        ranking = f"Ranked by its {advice['objective']}, with {way_on} after that visit."
    else:
        ranking = f"Ranked by the agent ({advice['ranked_by']}), whose policy follows that visit."
        if advice["better"]:
            ranking += (
                f" The agent errs here: by the exact figures {advice['better']} is the better choice. Agents are least "
                "reliable off their usual path; without run= the planner answers."
            )
    title = f"Whom to see after {', '.join(advice['seen'])}" if advice["seen"] else "Whom to see first"
    note = f"The figures are of the cost that remains, that visit included. {ranking}"
    header += [f"agent's {key}" for key in opinions]
    if is_fitted:
        header.append("patients behind it")
        note += (
            " The ranking comes from the fitted network, and the figures from patients held out from it. The last "
            "column counts the log's patients who had seen just these specialists and went to that one."
        )
    return Table(title, header, rows, note)


def likely_table(diseases: Sequence[Mapping[str, Any]]) -> Table:
    shown, others = diseases[:10], diseases[10:]
    rows = [[row["disease"], percent(row["probability"])] for row in shown]
    if others:
        rows.append([f"{len(others):,} others", percent(sum(row["probability"] for row in others))])
    return Table("Diseases that are still likely", ["disease", "probability"], rows)
