"""Bounds on values, from which posteriors and supports start."""

import math

from rarediag.errors import UserError, unknown

KINDS = ("mean", "optimistic", "posterior")  # the ways to rank posteriors


def value_range(own: tuple[float, float] | None, low: float | None, high: float | None) -> tuple[float, float]:
    """The bounds that were given, and the environment's `own` for the rest."""
    if own:
        low = own[0] if low is None else low
        high = own[1] if high is None else high
    if low is None or high is None:
        missing = " and ".join(f"algo.{key}" for key, value in (("q_min", low), ("q_max", high)) if value is None)
        raise UserError(f"this environment gives no bounds on its values, so the algorithm needs {missing}")
    if low >= high:
        raise UserError(f"algo.q_min must be below algo.q_max, and they are {low:g} and {high:g}")
    return low, high


def require_posterior_settings(estimator: str, exploration: str, delta: float) -> None:
    for key, kind in ("estimator", estimator), ("exploration", exploration):
        if kind not in KINDS:
            raise UserError(unknown(key, kind, KINDS))
    if not 0 < delta < 1:
        raise UserError(f"delta must be above 0 and below 1, not {delta}")


def upper_particle(delta: float, count: int) -> int:
    """The position of the (1 − δ)-quantile among sorted particles."""
    return math.ceil((1 - delta) * count - 1e-9) - 1
