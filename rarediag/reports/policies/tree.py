"""A policy's tree in words, which the terminal and the pages share."""

from collections.abc import Iterator

from rarediag.evaluation.outline import Branch
from rarediag.model import Scenario
from rarediag.reports.numbers import number, percent

LEVELS = 4  # referrals shown in the terminal, and unfolded at first on a page
SMALLEST_PRINTED = 0.03  # share of patients


def condition(branch: Branch) -> str:
    """What sets these patients apart from the others who had no diagnosis at the last visit."""
    parts = [*branch.found, *(f"no {sign}" for sign in branch.absent)]
    if len(branch.absent) > 2:
        parts = [*branch.found, "nothing else found" if branch.found else "nothing found"]
    if branch.spent:
        least, most = map(number, branch.spent)
        parts.append(f"cost so far {least}" if least == most else f"cost so far {least} to {most}")
    return ", ".join(parts) or "still no diagnosis"


def leading_diseases(branch: Branch, most: int | None = None) -> str:
    return ", ".join(f"{name} {100 * chance:.0f}%" for name, chance in branch.diseases[:most] if chance >= 0.005)


def legend(scenario: Scenario) -> str:
    who = "the patients who go where they are referred" if scenario.adherence < 1 else "all patients"
    remark = "The diseases are the likeliest at that point."
    if not scenario.has_hazards:
        remark = (
            "They come from a sample, and the signs are only the commonest: the referral rests on all that is found."
        )
    return (
        "Each line says what the last visit found, for patients who still have no diagnosis, and whom they see next. "
        f"Shares are of {who}. {remark}"
    )


def lines(root: Branch) -> list[str]:
    """The first levels, for a terminal."""
    return [f"start → {root.specialist}", *_lines_under(root, "", LEVELS - 1)]


def _lines_under(branch: Branch, indent: str, levels: int) -> Iterator[str]:
    shown = [child for i, child in enumerate(branch.branches) if child.share >= SMALLEST_PRINTED or i == 0]
    rest = branch.goes_on - sum(child.share for child in shown)
    has_rest = rest >= 0.0005
    for child in shown:
        is_last = child is shown[-1] and not has_rest
        details = "; ".join(filter(None, [f"{percent(child.share)} of patients", leading_diseases(child, 2)]))
        yield f"{indent}{'└' if is_last else '├'}─ {condition(child)} → {child.specialist} ({details})"
        if levels > 1:
            yield from _lines_under(child, indent + ("   " if is_last else "│  "), levels - 1)
    if has_rest:
        yield f"{indent}└─ rarer findings ({percent(rest)} of patients)"
