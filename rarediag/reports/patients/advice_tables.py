"""The tables of `recommend`."""

from collections.abc import Sequence

from rarediag.evaluation.recommendation import Advice, LikelyDisease, Referral
from rarediag.reports.blocks import Table
from rarediag.reports.numbers import mean_of, number, percent


def next_table(advice: Advice) -> Table:
    title = f"Whom to see after {', '.join(advice.seen)}" if advice.seen else "Whom to see first"
    cells = [_cells(referral, advice.tail) for referral in advice.next]
    rows = [[f"{i + 1}. {referral.specialist}", *cells[i].values()] for i, referral in enumerate(advice.next)]
    notes = [*_findings(advice), "The figures are of the cost that remains, that visit included.", _ranking(advice)]
    if not all(referral.remaining.exact for referral in advice.next):
        notes.append("A figure with ± is sampled, and that is its standard error: close ranks may be chance.")
    if advice.next[0].patients is not None:
        source = "are the fitted model's own" if advice.verdict else "come from patients held out from the network"
        notes.append(
            f"All figures {source}. The last column counts the log's patients who had seen just these specialists and "
            "went to that one."
        )
    if advice.by_plan:
        notes.append(f"{advice.next[0].specialist} stands first all the same, on the log's adjusted evidence.")
    return Table(title, ["", *cells[0]], rows, " ".join(notes))


def _cells(referral: Referral, tail: float) -> dict[str, str]:
    cost = referral.remaining
    cells = {
        "diagnosis now": percent(referral.chance),
        "mean": mean_of(cost),
        "std": number(cost.std),
        "90th pct": number(cost.p90),
        f"worst {100 * tail:g}%": number(cost.cvar),
    }
    opinion = referral.agent.record() if referral.agent else {}
    for key, value in opinion.items():
        cells[f"agent's {key}"] = percent(value) if key == "probability" else number(value)
    if referral.patients is not None:
        cells["patients behind it"] = f"{referral.patients:,}" if referral.supported else "too few"
    return cells


def _findings(advice: Advice) -> list[str]:
    groups = {"Found": advice.signs, "Taken as absent": advice.absent}
    return [f"{label}: {', '.join(signs)}." for label, signs in groups.items() if signs]


def _ranking(advice: Advice) -> str:
    if advice.objective:
        way_on = "the best way on" if advice.proven else "the best way on that was found, which is not proven optimal,"
        if advice.spent is None or advice.objective == "mean":
            return f"Ranked by its {advice.objective}, with {way_on} after that visit."
        return (
            f"Ranked by the {advice.objective} of all patients' whole pathways, given a cost so far of "
            f"{advice.spent:g}, with {way_on} after that visit."
        )
    text = f"Ranked by the agent ({advice.ranked_by}), whose policy follows that visit."
    if advice.better:
        text += (
            f" The agent errs here: by the exact figures {advice.better} is the better choice. Agents are least "
            "reliable off their usual path; without run= the planner answers."
        )
    return text


def likely_table(diseases: Sequence[LikelyDisease]) -> Table:
    shown, others = diseases[:10], diseases[10:]
    rows = [[row.disease, percent(row.probability)] for row in shown]
    if others:
        rows.append([f"{len(others):,} others", percent(sum(row.probability for row in others))])
    return Table("Diseases that are still likely", ["disease", "probability"], rows)
