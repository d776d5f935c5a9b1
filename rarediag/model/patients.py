"""Follow sampled patients through a scenario under a policy."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rarediag.model.history import History
from rarediag.model.policy import Order, Policy
from rarediag.model.scenario import Patients, Scenario, Visit
from rarediag.model.sets import draw_rows, sets_before

_CHECKED_AT_ONCE = 12


def walk(
    scenario: Scenario, policy: Policy, patients: Patients, rng: np.random.Generator, dropout: float = 0.0
) -> Iterator[tuple[np.ndarray, Visit]]:
    """Round by round, the positions of the patients who make a visit, and that visit.

    After each visit that does not end their pathway, a patient is lost with chance `dropout`.
    """
    positions, history = np.arange(len(patients.disease)), scenario.start(patients)
    while len(positions):
        visit = scenario.visit(patients, history, draw_rows(policy.referrals(history), rng), rng)
        yield positions, visit
        stays = ~visit.ended & (rng.random(len(history)) >= dropout) if dropout else ~visit.ended
        rows = stays.nonzero()[0]
        positions, patients, history = positions[rows], patients.take(rows), visit.history.take(rows)


class Pathways(NamedTuple):
    """How each patient's pathway ended."""

    disease: np.ndarray
    cost: np.ndarray
    length: np.ndarray  # in consultations
    diagnosed: np.ndarray
    unexplained: np.ndarray  # as in `Visit`


def pathways_of(scenario: Scenario, policy: Policy, patients: Patients, rng: np.random.Generator) -> Pathways:
    count = len(patients.disease)
    diagnosed, unexplained = np.zeros((2, count), dtype=bool)
    pathways = Pathways(patients.disease, np.zeros(count), np.zeros(count, dtype=np.int64), diagnosed, unexplained)
    for positions, visit in walk(scenario, policy, patients, rng):
        pathways.cost[positions] = visit.history.spent
        pathways.length[positions] += 1
        diagnosed[positions], unexplained[positions] = scenario.diagnoses(visit), visit.unexplained
    return pathways


def sample_costs(scenario: Scenario, policy: Policy, count: int, rng: np.random.Generator) -> np.ndarray:
    """The total costs of `count` new patients."""
    patients = scenario.draw_patients(count, rng)
    if not isinstance(policy, Order) or scenario.branches:
        return pathways_of(scenario, policy, patients, rng).cost
    # Their visits are known, so all can be drawn at once.
    visits = np.array(policy.specialists, dtype=np.int64)
    seen, specialist = sets_before(visits).repeat(count), visits.repeat(count)
    hazards = scenario.hazard(np.concatenate([patients.disease] * len(visits)), seen, specialist)
    ended = (rng.random(len(seen)) < hazards).reshape(-1, count)
    ended[-1] = True
    return scenario.costs[visits].cumsum()[ended.argmax(axis=0)]


def quiet_path(scenario: Scenario, policy: Policy, guess: Sequence[int] = ()) -> list[int]:
    """The likeliest referrals of a patient who heeds them, shows no sign and has median costs.

    A `guess` at all of them saves time: one question to the policy checks several, and a wrong one is moved back.
    """
    if isinstance(policy, Order):
        return policy.specialists
    found, costs = scenario.blank().found, scenario.visit_costs.typical
    order, settled = list(guess or range(scenario.n)), 0
    at_once = _CHECKED_AT_ONCE if guess else 1
    while settled < scenario.n:
        rows = np.arange(settled, min(settled + at_once, scenario.n))
        referrals = policy.referrals(History.along(order, costs, found).take(rows))
        for specialist in referrals.argmax(axis=1).tolist():
            place, settled = settled, settled + 1
            if specialist != order[place]:  # the later histories were then not this patient's
                order.remove(specialist)
                order.insert(place, specialist)
                break
    return order


def has_news(scenario: Scenario, policy: Policy) -> bool:
    """Whether the policy reads something that differs between patients who have seen the same specialists."""
    return bool((policy.reads_signs and scenario.has_signs) or (policy.reads_cost and scenario.visit_costs.vary))


def simplified(scenario: Scenario, policy: Policy, guess: Sequence[int] = ()) -> Policy:
    """The policy as an `Order`, if all patients follow one."""
    if policy.is_deterministic and scenario.adherence == 1 and not has_news(scenario, policy):
        return Order(quiet_path(scenario, policy, guess))
    return policy
