"""Numbers as people read them."""

import math

from rarediag.evaluation.assessment import Cost


def number(value: float | None) -> str:
    """Four figures or so, at any scale of costs."""
    if value is None or math.isnan(value):
        return "–"
    size = abs(value)
    if size >= 1e9 or 0 < size < 0.01:
        return f"{value:.3g}"
    if size >= 1000:
        return f"{value:,.0f}"
    if size >= 100:
        return f"{value:,.1f}"
    if size >= 10:
        return f"{value:.2f}"
    return f"{value:.3f}"


def amount(value: float) -> str:
    """An estimate or a limit of its interval, to no more figures than a log can bear."""
    size = abs(value)
    if size >= 100 or size == 0:
        return f"{value:,.0f}"
    if size >= 10:
        return f"{value:.1f}"
    if size >= 0.01:
        return f"{value:.2f}"
    return f"{value:.4f}"


def percent(share: float) -> str:
    if math.isnan(share):
        return "–"
    if 1e-6 <= share < 5e-4:  # one rare disease among thousands
        return f"{100 * share:.2g}%"
    rounded = round(100 * share, 1) + 0  # adding 0 turns -0.0 into 0.0
    return f"{rounded:.1f}%"


def mean_of(cost: Cost) -> str:
    """With its standard error, if it was sampled."""
    return number(cost.mean) if cost.error is None else f"{number(cost.mean)} ± {cost.error:.2g}"
