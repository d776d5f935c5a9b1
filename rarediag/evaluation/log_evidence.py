"""What the log behind a fitted network says of an order. The network's own figures flatter any order chosen on it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rarediag.errors import UserError
from rarediag.evaluation.assessment import Assessment
from rarediag.evaluation.distribution import Distribution
from rarediag.model import Scenario
from rarediag.model.fitted import FittedScenario, Verdict
from rarediag.model.held_out import HeldOut
from rarediag.model.sets import sets_before

SUPPORTED = 10  # patients who took a step, below which it rests on the model alone


def verdict_of(scenario: Scenario) -> Verdict | None:
    return scenario.verdict if isinstance(scenario, FittedScenario) else None


def planned_next(scenario: Scenario, seen: Sequence[int]) -> str | None:
    """Whom `fit` put next, for a patient who has followed its opening so far."""
    verdict = verdict_of(scenario)
    if not verdict or len(seen) >= len(verdict.first):
        return None
    has_followed = scenario.names(seen) == verdict.first[: len(seen)]
    return verdict.first[len(seen)] if has_followed else None


def held_out_cost(held_out: HeldOut, order: Sequence[int], after: int = 0) -> Distribution:
    """The visits that a full order takes, or those that remain after its first `after`."""
    if after >= held_out.horizon - 1 and held_out.horizon < len(order):
        raise UserError(f"no patient in the log saw more than {after} specialists, so it cannot say what follows")
    return _visits(held_out.hazards(order).mean(axis=0)[after:])


def support(scenario: FittedScenario, order: Sequence[int]) -> list[int]:
    """How many of the log's patients took each step of `order`: the same set seen, the same specialist next."""
    return scenario.support(sets_before(order), np.array(order)).tolist()


def with_evidence(assessment: Assessment, scenario: Scenario) -> Assessment:
    if not isinstance(scenario, FittedScenario):
        return assessment
    order = scenario.indices(assessment.order)
    steps = [
        {"specialist": name, "patients": patients, "supported": patients >= SUPPORTED}
        for name, patients in zip(assessment.order, support(scenario, order), strict=True)
    ]
    if scenario.held_out:
        return _with_held_out(assessment, scenario.held_out, order, steps)
    if not scenario.verdict:
        return assessment
    log = {"opening": scenario.verdict.opening, "steps": steps}
    return assessment.but(network_cost=assessment.cost, verdict=scenario.verdict.sentence, log=log)


def _with_held_out(
    assessment: Assessment, held_out: HeldOut, order: Sequence[int], steps: list[dict[str, Any]]
) -> Assessment:
    """For a folder of format 1, whose estimate takes the place of the network's own."""
    cost, tail = held_out_cost(held_out, order), assessment.objective.tail
    needing = np.pad(cost.shares[::-1].cumsum()[::-1], (0, len(order) - held_out.horizon))
    steps = [step | {"share_needing": share} for step, share in zip(steps, needing.tolist(), strict=True)]
    return assessment.but(
        network_cost=assessment.cost,
        cost=cost.described(tail),
        current_practice=_visits(held_out.practice).described(tail),
        log={"held_out_patients": held_out.patients, "horizon": held_out.horizon, "steps": steps},
    )


def _visits(hazards: np.ndarray) -> Distribution:
    waiting = np.append(1, np.cumprod(1 - hazards))
    return Distribution.of_visits(np.ones(len(waiting)), waiting)
