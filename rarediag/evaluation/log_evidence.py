"""What the log behind a fitted network says of an order. The network's own figures flatter any order chosen on it."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rarediag.errors import UserError
from rarediag.evaluation.assessment import Assessment
from rarediag.evaluation.distribution import Distribution
from rarediag.model import Scenario
from rarediag.model.fitted import FittedScenario, Verdict
from rarediag.model.held_out import waiting_of
from rarediag.model.sets import sets_before

SUPPORTED = 10  # patients who took a step, below which it rests on the model alone


def verdict_of(scenario: Scenario) -> Verdict | None:
    return scenario.verdict if isinstance(scenario, FittedScenario) else None


def planned_next(scenario: Scenario, seen: Sequence[int]) -> str | None:
    """Whom `fit` put next, for a patient who has followed its opening so far."""
    first = verdict.first if (verdict := verdict_of(scenario)) else []
    return first[len(seen)] if len(seen) < len(first) and scenario.names(seen) == first[: len(seen)] else None


def has_held_out(scenario: Scenario) -> bool:
    return isinstance(scenario, FittedScenario) and scenario.held_out is not None


def held_out_cost(scenario: Scenario, order: Sequence[int], after: int = 0) -> Distribution:
    """The visits that a full order takes, or those that remain after its first `after`."""
    assert isinstance(scenario, FittedScenario) and scenario.held_out
    if after >= scenario.held_out.horizon - 1 and scenario.held_out.horizon < scenario.n:
        raise UserError(f"no patient in the log saw more than {after} specialists, so it cannot say what follows")
    return _visits(scenario.held_out.hazards(order).mean(axis=0)[after:])


def support(scenario: Scenario, order: Sequence[int]) -> list[int]:
    """How many of the log's patients took each step of `order`: the same set seen, the same specialist next."""
    assert isinstance(scenario, FittedScenario)
    return scenario.support(sets_before(order), np.array(order)).tolist()


def with_evidence(assessment: Assessment, scenario: Scenario) -> Assessment:
    order = scenario.indices(assessment.order)
    if has_held_out(scenario):
        return assessment.but(network_cost=assessment.cost, **_held_out(scenario, order, assessment.objective.tail))
    if not (verdict := verdict_of(scenario)):
        return assessment
    steps = [
        {"specialist": name, "patients": patients, "supported": patients >= SUPPORTED}
        for name, patients in zip(assessment.order, support(scenario, order), strict=True)
    ]
    log = {"opening": verdict.opening, "steps": steps}
    return assessment.but(network_cost=assessment.cost, verdict=verdict.sentence, log=log)


def _held_out(scenario: Scenario, order: Sequence[int], tail: float) -> dict[str, Any]:
    assert isinstance(scenario, FittedScenario) and scenario.held_out
    cost, horizon = held_out_cost(scenario, order), scenario.held_out.horizon
    followed, needed = support(scenario, order), np.pad(cost.shares[::-1].cumsum()[::-1], (0, scenario.n - horizon))
    steps = [
        {"specialist": name, "patients": patients, "supported": patients >= SUPPORTED, "share_needing": share}
        for name, patients, share in zip(scenario.names(order), followed, needed.tolist(), strict=True)
    ]
    return {
        "cost": cost.described(tail),
        "current_practice": _visits(scenario.held_out.practice).described(tail),
        "log": {"held_out_patients": scenario.held_out.patients, "horizon": horizon, "steps": steps},
    }


def _visits(hazards: np.ndarray) -> Distribution:
    return Distribution.of_visits(np.ones(len(hazards) + 1), waiting_of(hazards))
