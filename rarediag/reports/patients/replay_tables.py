"""The tables and sentences of `evaluate cases=`."""

from collections.abc import Callable

from rarediag.knowledge.replay import PLANNER, CaseGroup, DiseaseMean, Replayed
from rarediag.reports.blocks import Table
from rarediag.reports.numbers import percent

CITED = (
    "A case is cited if its disease's annotations were made from its own paper. Only the uncited ones are a test. "
    "Published cases are chosen, and described, once the diagnosis is known: they are not a clinic's patients."
)


def groups_of(replayed: Replayed) -> dict[str, CaseGroup]:
    return {name: group for name, group in (("uncited", replayed.uncited), ("cited", replayed.cited)) if group}


def ranking_table(replayed: Replayed) -> Table:
    rows = [
        [name, f"{group.cases:,}", f"{group.diseases:,}", *map(_share, (group.first, group.in_ten, group.claimed))]
        for name, group in groups_of(replayed).items()
    ]
    header = ["", "cases", "diseases", "first", "in the first ten", "probability given to the first"]
    note = "Figures are averages over diseases. Brackets hold 95% intervals, given five diseases or more."
    return Table("The true disease's place, given all of a patient's signs", header, rows, note)


def referrals_table(name: str, group: CaseGroup) -> Table:
    rows = [
        [_spoken(policy), *map(_share, (each.by_1, each.by_3, each.ever)), _visits(each.consultations)]
        for policy, each in group.policies.items()
    ]
    return Table(f"Shortlisted, of the {name} cases", ["", "by visit 1", "by visit 3", "ever", "mean visits"], rows)


def verdicts(name: str, group: CaseGroup) -> list[str]:
    """Each policy against the planner, on the same patients."""
    sentences = []
    for policy, each in group.policies.items():
        extra = each.more_than_planner
        if extra is None or extra.low is None or extra.high is None:
            continue
        if extra.low > 0:
            verdict = f"{PLANNER} wins"
        elif extra.high < 0:
            verdict = f"{_spoken(policy)} wins"
        else:
            verdict = "no clear winner"
        difference = _with_interval(extra, "{:+.2f}".format)
        sentences.append(
            f"{_spoken(policy).capitalize()} against planner, {name} cases: {difference} visits; {verdict}."
        )
    return sentences


def what_was_left_out(replayed: Replayed) -> list[str]:
    sentences = []
    if replayed.unused:
        reasons = "; ".join(f"{reason} ({count:,})" for reason, count in replayed.unused.items())
        sentences.append(f"Cases used: {replayed.used:,}. Not used, and listed in unused.csv: {reasons}.")
    if replayed.unknown_terms:
        sentences.append(f"Terms passed over, as no current sign of this HPO release: {replayed.unknown_terms:,}.")
    return sentences


def _spoken(policy: str) -> str:
    return policy.replace("_", " ")


def _share(share: DiseaseMean) -> str:
    return _with_interval(share, percent)


def _visits(visits: DiseaseMean) -> str:
    return _with_interval(visits, "{:.2f}".format)


def _with_interval(value: DiseaseMean, written: Callable[[float], str]) -> str:
    if value.low is None or value.high is None:
        return written(value.estimate)
    return f"{written(value.estimate)} [{written(value.low)}, {written(value.high)}]"
