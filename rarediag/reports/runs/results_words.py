"""What a reader must know of the runs in a report, in sentences that the terminal and the page share."""

from collections import defaultdict
from collections.abc import Sequence

from rarediag.runs.aggregates import why_incomparable
from rarediag.runs.results import Results
from rarediag.runs.study import Pathway


def differences(results: Results) -> list[str]:
    lines = []
    for key, origins in results.differences:
        values = [f"{value} in {_some(names)}" for value, names in origins.items()]
        lines.append(f"{key}: {_some(values, 6, '; ')}")
    return lines


def repeats(results: Results) -> list[str]:
    same = [f"{each.name} (as {each.first})" for each in results.repeats if each.agrees]
    other = [f"{each.name} (as {each.first})" for each in results.repeats if not each.agrees]
    lines = []
    if same:
        lines.append(f"Counted once, since the settings and the seed were met before: {_some(same)}.")
    if other:
        lines.append(f"Left out, since the settings and the seed were met before, with other curves: {_some(other)}.")
    return lines


def incomparable(results: Results) -> list[str]:
    """What the comparisons across scenarios leave out, and why."""
    if len(results.studies) < 2 or all(study.runs[0].summary.regret is None for study in results.studies):
        return []
    left_out = defaultdict(list)
    compared = {group for each in results.comparisons for own in each.groups.values() for group in own.values()}
    for study in results.studies:
        for group in study.groups:
            if group not in compared:
                why = why_incomparable(group) or "no other setting there has that objective"
                left_out[why].append(f"{group.label} on {study.name}")
    return [f"Not compared across scenarios, since {why}: {_some(names)}." for why, names in left_out.items()]


def undrawn(pathway: Pathway) -> str:
    name = pathway.run.settings.algo.name
    return (
        f"The tree of {pathway.label} and its outcomes by disease and by consultation are left out, since a report "
        f"imports nothing by itself. To see them, add --config-dir with the folder that holds algo/{name}.yaml."
    )


def _some(names: Sequence[str], most: int = 3, separator: str = ", ") -> str:
    return separator.join(names[:most]) + (f" and {len(names) - most:,} more" if len(names) > most else "")
