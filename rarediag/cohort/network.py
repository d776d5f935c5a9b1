"""Fit a Bayesian network to a cohort. Patients whose disease is not named enter by expectation–maximisation."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from rarediag.cohort.pathways import Cohort
from rarediag.cohort.posteriors import Tallies, Unnamed
from rarediag.errors import UserError, unknown
from rarediag.model import RuleScenario
from rarediag.model.fitted import FittedScenario, HazardCounts, NetworkTables, TakenSteps
from rarediag.names import name_key

ESTIMATORS = ("shrink", "mle", "dirichlet")
MAX_DISEASES = 100
MAX_TABLE = 2**24  # steps × diseases
FEWEST_PER_DISEASE = 5
STEPS_PER_PATIENT = 5000  # a longer table of steps takes more patients to earn
UNNAMED, OTHERS = "any disease", "other diseases"

# Strengths of the level above a table: one that the table's counts never move, and one that they overrule at once.
_NEVER_MOVES, _NO_WEIGHT = 1e18, 1e-12
_EM_ROUNDS, _EM_WORK, _EM_TOLERANCE = 300, 1e10, 1e-5


@dataclass(frozen=True)
class Estimator:
    """docs/logs.md describes each. An expert's `prior` counts for `prior_patients` at every step."""

    name: str = "shrink"
    pseudocount: float = 1.0
    prior: RuleScenario | None = None
    prior_patients: float = 10.0


class _Layout(NamedTuple):
    """Where each distinct step stands. A position past the end of `steps` or its sets means that it is not stored."""

    steps: TakenSteps
    seen: np.ndarray
    specialist: np.ndarray
    patients: np.ndarray
    position: np.ndarray
    reached: np.ndarray  # the position of the set that it leads to


def fit_network(cohort: Cohort, estimator: Estimator, min_count: int = 1) -> FittedScenario:
    """Nothing is stored of a step, a set or a disease, or of a disease at a step, with under `min_count` patients."""
    if estimator.prior:
        cohort = _in_terms_of(cohort, estimator.prior, min_count)
    layout, step = _lay_out(cohort, min_count, merging=not estimator.prior)
    if not estimator.prior:
        cohort = _with_common_diseases(cohort, len(layout.seen), min_count)
    elif len(layout.seen) * len(cohort.diseases) > MAX_TABLE:
        raise UserError("prior: too many diseases for a log of so many distinct steps; merge some, or use top=")
    named, unnamed = _tallied(cohort, step, len(layout.seen))

    def maximise(tallies: Tallies, fewest: int = 0) -> FittedScenario:
        misses, diagnoses, patients = tallies
        if estimator.prior:
            patients = patients + estimator.prior_patients * estimator.prior.prevalence
        tables = _tables(layout, len(cohort.specialists), misses + diagnoses, diagnoses, estimator, fewest)
        weights = (patients + _NO_WEIGHT).tolist()
        return FittedScenario(cohort.specialists, cohort.diseases, weights, layout.steps, tables, estimator.prior)

    network, expected = maximise(named), named
    work = len(cohort.diseases) * (2 * len(unnamed.outcomes) + 60 * len(layout.seen))
    rounds = int(np.clip(_EM_WORK / work, 10, _EM_ROUNDS)) if len(unnamed.ends) else 0
    # The named alone are the diagnosed, whose rates are too high to start from; an expert's are not.
    hazards = np.full((len(layout.seen), 1), 0.5)
    if estimator.prior:
        hazards = network.hazards(layout.seen, layout.specialist, last_rule=False)
    for _ in range(rounds):
        expected = unnamed.added_to(named, hazards, network.prevalence)
        old_hazards, old_prevalence = hazards, network.prevalence
        network = maximise(expected)
        hazards = network.hazards(layout.seen, layout.specialist, last_rule=False)
        hazard_change = layout.patients @ np.abs(hazards - old_hazards) @ network.prevalence / len(step)
        prevalence_change = np.abs(network.prevalence - old_prevalence).max()
        if max(hazard_change, prevalence_change) < _EM_TOLERANCE:
            break
    return maximise(expected, min_count) if min_count > 1 else network


def _tallied(cohort: Cohort, step: np.ndarray, steps: int) -> tuple[Tallies, Unnamed]:
    """The counts of the patients whose disease is named, and the visits of the others."""
    # A referral is a success if that specialist makes the diagnosis, then or at a return visit.
    outcomes = step.copy()
    outcomes[(cohort.starts + cohort.credited)[cohort.diagnosed]] += steps
    is_named, count = cohort.disease >= 0, len(cohort.diseases)
    of_named = np.repeat(is_named, cohort.length)
    cells = outcomes[of_named] * count + np.repeat(cohort.disease[is_named], cohort.length[is_named])
    misses, diagnoses = np.bincount(cells, minlength=2 * steps * count).astype(float).reshape(2, steps, count)
    patients = np.bincount(cohort.disease[is_named], minlength=count).astype(float)
    return Tallies(misses, diagnoses, patients), Unnamed(outcomes[~of_named], np.cumsum(cohort.length[~is_named]))


def _lay_out(cohort: Cohort, min_count: int, merging: bool) -> tuple[_Layout, np.ndarray]:
    """The distinct steps, and each visit's position among them.

    Steps to a set too rare to store differ only by depth and specialist. With `merging`, one stands for all alike.
    """
    n, seen, depth = len(cohort.specialists), cohort.seen, cohort.depth
    code, afters = pd.factorize(seen | np.int64(1) << cohort.specialist, sort=True)
    is_stored = np.bincount(code) >= min_count
    sets = np.append(0, afters[is_stored])
    kind = np.where(merging & ~is_stored[code], depth - n, code)
    step, keys = pd.factorize(kind * n + cohort.specialist, sort=True)
    example = np.full(len(keys), len(step))
    np.minimum.at(example, step, np.arange(len(step)))
    seen, specialist, code, patients = seen[example], keys % n, code[example], np.bincount(step)

    stored = np.flatnonzero((patients >= min_count) & is_stored[code])
    keys = sets.searchsorted(seen[stored]) * n + specialist[stored]
    stored = stored[np.argsort(keys)]
    position = np.full(len(seen), len(stored))
    position[stored] = np.arange(len(stored))
    reached = np.where(is_stored, np.cumsum(is_stored), len(sets))[code]
    return _Layout(
        TakenSteps(sets, np.sort(keys), patients[stored]), seen, specialist, patients, position, reached
    ), step


def _tables(
    layout: _Layout, n: int, visits: np.ndarray, diagnoses: np.ndarray, estimator: Estimator, fewest: int
) -> NetworkTables:
    def totals(groups: np.ndarray, size: int, strength: float) -> HazardCounts:
        """Of the groups below `size`, with the last, empty row of `HazardCounts`."""
        shape = size + 1, len(groups)
        summing = sparse.csc_array(((groups < size).astype(float), groups, np.arange(len(groups) + 1)), shape)
        counts = HazardCounts(summing @ visits, summing @ diagnoses, strength)
        if fewest:
            is_thin = counts.visits < fewest
            counts.visits[is_thin] = counts.diagnoses[is_thin] = 0
        return counts

    by_set = totals(layout.reached, len(layout.steps.sets), _NEVER_MOVES)
    by_step = totals(layout.position, len(layout.steps.keys), _NEVER_MOVES)
    shape, everything = (n, n, visits.shape[1]), np.arange(n)
    popularity = np.bincount(layout.specialist, layout.patients, n) + 1
    popularity *= n / popularity.sum()
    if estimator.prior:
        return NetworkTables(np.zeros(shape), by_set, by_step._replace(strength=estimator.prior_patients), popularity)
    if estimator.name == "mle":
        return NetworkTables(np.zeros(shape), by_set._replace(strength=_NO_WEIGHT), by_step, np.full(n, _NO_WEIGHT))
    if estimator.name == "dirichlet":
        count = estimator.pseudocount
        return NetworkTables(np.full(shape, 0.5), by_set._replace(strength=2 * count), by_step, np.full(n, count))

    # An unseen step gets the lower of its depth's rate and its specialist's, each pulled toward zero while it is thin.
    depth = np.bitwise_count(layout.seen).astype(np.int64)
    by_depth = totals(depth, n, 1.0).rate(everything, np.zeros(1))
    by_specialist = totals(layout.specialist, n, 1.0).rate(everything, np.zeros(1))
    pooled = np.minimum(by_depth[:, None], by_specialist)
    stored = np.argsort(layout.position)[: len(layout.steps.keys)]
    above = pooled[depth[stored], layout.specialist[stored]]
    set_depth = np.bitwise_count(layout.steps.sets).clip(1) - 1
    by_set = by_set._replace(strength=_strength(by_set, by_depth[set_depth]))
    by_step = by_step._replace(strength=_strength(by_step, by_set.rate(layout.reached[stored], above)))
    return NetworkTables(pooled, by_set, by_step, popularity)


def _strength(counts: HazardCounts, above: np.ndarray) -> float:
    """The beta-binomial prior's weight, from how much more the rates scatter around `above` than chance allows."""
    visits, diagnoses = counts.visits[:-1], counts.diagnoses[:-1]
    enough = visits >= 2
    visits, diagnoses, above = visits[enough], diagnoses[enough], above[enough]
    noise = above * (1 - above)
    excess = ((diagnoses - visits * above) ** 2 / visits - noise).sum()
    return float(np.clip((visits - 1) @ noise / max(excess, 1e-9) - 1, 10, 1000))


def _with_common_diseases(cohort: Cohort, steps: int, min_count: int) -> Cohort:
    """Diseases too rare for a table of their own share one."""
    most = max(1, min(MAX_DISEASES, MAX_TABLE // steps))
    fewest = max(FEWEST_PER_DISEASE, min_count, steps // STEPS_PER_PATIENT)
    patients = np.bincount(cohort.disease[cohort.disease >= 0], minlength=len(cohort.diseases))
    common = np.argsort(-patients, kind="stable")[: np.count_nonzero(patients >= fewest)]
    has_others = len(common) < np.count_nonzero(patients) or len(common) > most
    room = most - 1 if has_others else most
    common = np.sort(common[:room])
    if not len(common):
        return replace(cohort, diseases=[UNNAMED], disease=np.zeros_like(cohort.disease))
    position = np.append(np.full(len(patients), len(common)), -1)
    position[common] = np.arange(len(common))
    names = [cohort.diseases[d] for d in common]
    if has_others:
        names.append(OTHERS)
    return replace(cohort, diseases=names, disease=position[cohort.disease])


def _in_terms_of(cohort: Cohort, prior: RuleScenario, min_count: int) -> Cohort:
    """The cohort with the prior's lists of specialists and diseases. A disease of few patients goes unnamed."""
    position = {name_key(name): i for i, name in enumerate(prior.diseases)}
    for name in cohort.diseases:
        if name_key(name) not in position:
            raise UserError(f"prior: the log has an {unknown('disease', name, prior.diseases)}")
    try:
        specialist = np.array(prior.indices(cohort.specialists), dtype=np.int8)[cohort.specialist]
    except UserError as error:
        raise UserError(f"prior: the log has an {error}") from None
    disease = np.array([*(position[name_key(name)] for name in cohort.diseases), -1])[cohort.disease]
    disease[np.bincount(disease + 1)[disease + 1] < min_count] = -1
    return replace(
        cohort, specialists=prior.specialists, diseases=prior.diseases, specialist=specialist, disease=disease
    )
