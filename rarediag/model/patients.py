"""Sample patients. The environments and every simulation go through these functions."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from rarediag.compiled import kernel
from rarediag.model.scenario import Scenario
from rarediag.model.sets import sets_before

# A policy as the model sees it: sets seen (patients,) to the probabilities of each next specialist (patients, n).
Referrals = Callable[[np.ndarray], np.ndarray]


class Visits(NamedTuple):
    """One round of consultations, with an entry for each patient still undiagnosed before it."""

    patient: np.ndarray
    specialist: np.ndarray
    diagnosed: np.ndarray


def draw_diseases(scenario: Scenario, count: int, rng: np.random.Generator) -> np.ndarray:
    return scenario.cumulative_prevalence.searchsorted(rng.random(count), side="right")


def consult(
    scenario: Scenario, disease: np.ndarray, seen: np.ndarray, specialist: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Whether each patient's visit ends in a diagnosis."""
    return rng.random(len(seen)) < scenario.hazard(disease, seen, specialist)


def draw_rows(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """One column per row, in proportion to `weights`. A zero weight is never drawn."""
    return _draw_rows(np.ascontiguousarray(weights), rng.random(len(weights)))


@kernel
def _draw_rows(weights: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    drawn = np.zeros(len(weights), dtype=np.int64)
    for row in range(len(weights)):
        total = running = 0.0
        for column in range(weights.shape[1]):
            total += weights[row, column]
        for column in range(weights.shape[1] - 1):
            running += weights[row, column]
            drawn[row] += running <= uniforms[row] * total
    return drawn


def following(order: Sequence[int]) -> Referrals:
    """The policy that visits the specialists in `order`."""
    choices = np.eye(len(order))[list(order)]
    return lambda seen: choices[np.bitwise_count(seen)]


def walk(
    scenario: Scenario, referrals: Referrals, disease: np.ndarray, rng: np.random.Generator, dropout: float = 0.0
) -> Iterator[Visits]:
    """Follow one patient per entry of `disease` to their diagnosis or their dropping out, a round at a time."""
    patient = np.arange(len(disease))
    seen = np.zeros(len(disease), dtype=np.int64)
    while len(patient):
        specialist = draw_rows(referrals(seen), rng)
        diagnosed = consult(scenario, disease[patient], seen, specialist, rng)
        yield Visits(patient, specialist, diagnosed)
        staying = (~diagnosed & (rng.random(len(seen)) >= dropout) if dropout else ~diagnosed).nonzero()[0]
        patient, seen = patient[staying], (seen | 1 << specialist)[staying]


class Pathways(NamedTuple):
    """Each sampled patient's disease, total cost and number of consultations."""

    disease: np.ndarray
    cost: np.ndarray
    length: np.ndarray


def sample_pathways(scenario: Scenario, referrals: Referrals, count: int, rng: np.random.Generator) -> Pathways:
    pathways = Pathways(draw_diseases(scenario, count, rng), np.zeros(count), np.zeros(count, dtype=np.int64))
    for visits in walk(scenario, referrals, pathways.disease, rng):
        pathways.cost[visits.patient] += scenario.costs[visits.specialist]
        pathways.length[visits.patient] += 1
    return pathways


def sample_order(scenario: Scenario, order: Sequence[int], count: int, rng: np.random.Generator) -> np.ndarray:
    """The total costs of patients who follow `order`. Their visits are known, so all can be drawn at once."""
    visits = np.array(order, dtype=np.int64)
    disease = draw_diseases(scenario, count, rng)
    seen, specialist = sets_before(visits).repeat(count), visits.repeat(count)
    diagnosed = consult(scenario, np.concatenate([disease] * len(visits)), seen, specialist, rng)
    return scenario.costs[visits].cumsum()[diagnosed.reshape(-1, count).argmax(axis=0)]
