"""The tables and sentences of `recommend`, for a patient with signs of real diseases."""

from collections.abc import Sequence

from rarediag.evaluation.recommendation import Advice, LikelyDisease, Prospects
from rarediag.reports.blocks import Table
from rarediag.reports.numbers import percent

SPECIALISTS_SHOWN = 5


def findings(advice: Advice) -> list[str]:
    groups = {"Found": advice.signs, "Absent": advice.absent, "Seen": advice.seen}
    return [f"{label}: {_listed(names)}." for label, names in groups.items() if names]


def shortlist_table(advice: Advice, prospects: Prospects) -> Table:
    shown, others = advice.diseases[: prospects.shortlist], advice.diseases[prospects.shortlist :]
    rows = [[row.disease, percent(row.probability), _listed(row.signs_for), _against(row)] for row in shown]
    if others:
        rows.append([f"{len(others):,} others", percent(1 - prospects.probability), "", ""])
    note = (
        "The probabilities assume that the patient has one of these diseases. A sign is listed for a disease that is "
        "known to show it. Signs in neither column say little, or are known only in kindred diseases."
    )
    return Table("The likeliest diseases", ["disease", "probability", "for", "against"], rows, note, prose=(2, 3))


def next_table(advice: Advice) -> Table:
    rows = [
        [
            f"{place}. {referral.specialist}",
            f"{referral.expected_share:.0%}",
            f"{referral.chance:.0%} ± {100 * (referral.chance_error or 0):.0f}",
            _listed(referral.look_for),
        ]
        for place, referral in enumerate(advice.next[:SPECIALISTS_SHOWN], start=1)
    ]
    ranking = f"the agent ({advice.ranked_by})"
    if advice.objective:
        ranking = "the share of the patient's signs that each is expected to find"
    note = (
        f"Ranked by {ranking}. Shortlisted is the chance that the patient's disease is on the list after that visit, "
        "among simulated patients with these findings; ± is its standard error."
    )
    return Table("Whom to see next", ["", "share of signs", "shortlisted", "to look for"], rows, note, prose=(3,))


def outlook(advice: Advice, prospects: Prospects) -> str:
    now = f"The patient's disease is among these with a probability of {percent(prospects.probability)}."
    if prospects.more_visits_help:
        return f"{now} The chance that it is not, and that more consultations add it, is about {prospects.gain:.0%}."
    why = "More consultations are unlikely to help" if advice.next else "Every specialist has been seen"
    if prospects.probability >= 0.5:
        return f"{now} {why}: tests for these diseases would tell more."
    return f"{now} {why}: broader tests, such as sequencing, may tell more."


def _against(disease: LikelyDisease) -> str:
    absent = [f"{sign} (absent)" for sign in disease.missing or []]
    return _listed([*absent, *(f"{sign} (unexplained)" for sign in disease.unexplained or [])])


def _listed(names: Sequence[str] | None) -> str:
    return "; ".join(names or [])
