"""How far each estimator's parameters are from the truth, by the number of patients: the thesis's Figures 3 and 4."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rarediag.cohort.network import ESTIMATORS, Estimator, fit_network
from rarediag.cohort.simulation import joined, random_referrals, simulate
from rarediag.errors import UserError
from rarediag.model import Scenario
from rarediag.model.policy import Wandering
from rarediag.model.sets import members

MAX_SPECIALISTS, MAX_DISEASES = 12, 100


def parameter_errors(
    scenario: Scenario, sizes: Sequence[int], repeats: int, dropout: float, seed: int
) -> dict[str, Any]:
    """Columns with a row for each estimator, size and repeat. Patients wander by one random transition table."""
    if scenario.n > MAX_SPECIALISTS or len(scenario.diseases) > MAX_DISEASES:
        raise UserError(
            f"this compares whole tables: at most {MAX_SPECIALISTS} specialists and {MAX_DISEASES} diseases"
        )
    referrals, rows = random_referrals(scenario.n, seed), []
    seeds = iter(np.random.SeedSequence(seed).generate_state(len(sizes) * repeats).tolist())
    for size in sizes:
        for repeat in range(repeats):
            cohort = joined(simulate(scenario, referrals, size, next(seeds), dropout))
            for name in ESTIMATORS:
                fitted = fit_network(cohort, Estimator(name))
                rows.append((name, size, repeat, *errors(scenario, referrals, fitted)))
    names = ("estimator", "patients", "repeat", "transition_error", "diagnosis_error")
    return dict(zip(names, map(np.array, zip(*rows, strict=True)), strict=True))


def errors(truth: Scenario, referrals: Wandering, fitted: Scenario) -> tuple[float, float]:
    """The L2 distances between the transition tables, and between the diagnosis tables where patients can arrive."""
    sets = np.arange(truth.everyone)
    seen, specialist = np.nonzero(~members(sets, truth.n))
    true = truth.hazards(seen, specialist)
    reachable = np.zeros((truth.everyone + 1, len(truth.diseases)), dtype=bool)
    reachable[0] = True
    for before, after, goes_on in zip(seen, seen | 1 << specialist, true < 1, strict=True):
        reachable[after] |= reachable[before] & goes_on
    # A disease too rare in the sample for a table of its own is in the last one.
    columns = [fitted.diseases.index(name) if name in fitted.diseases else -1 for name in truth.diseases]
    diagnosis = (fitted.hazards(seen, specialist)[:, columns] - true)[reachable[seen]]
    true_moves = truth.destinations(referrals.chances(sets), sets)
    transition = (fitted.unguided(sets) - true_moves)[reachable[:-1].any(axis=1)]
    return float(np.linalg.norm(transition)), float(np.linalg.norm(diagnosis))
