"""Fit the network's tables to a cohort. Patients whose disease is not named enter by expectation–maximisation."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from rarediag.cohort.pathways import Cohort
from rarediag.errors import UserError, unknown
from rarediag.model import RuleScenario
from rarediag.model.fitted import Counts, FittedScenario, Steps, Tables
from rarediag.names import name_key

ESTIMATORS = ("shrink", "mle", "dirichlet")
MAX_DISEASES = 100
MAX_TABLE = 2**24  # steps × diseases
FEWEST_PER_DISEASE = 5
STEPS_PER_PATIENT = 5000  # a longer table of steps takes more patients to earn
UNNAMED, OTHERS = "any disease", "other diseases"

_NEVER_MOVES, _NO_WEIGHT = 1e18, 1e-12  # strengths
_EM_ROUNDS, _EM_WORK, _EM_TOLERANCE = 300, 1e10, 1e-5


@dataclass(frozen=True)
class Estimator:
    """docs/logs.md describes each. An expert's `prior` counts for `prior_patients` at every step."""

    name: str = "shrink"
    pseudocount: float = 1.0
    prior: RuleScenario | None = None
    prior_patients: float = 10.0


class _Layout(NamedTuple):
    """Where each distinct step stands."""

    steps: Steps
    seen: np.ndarray
    specialist: np.ndarray
    reached: np.ndarray  # the position of the set that it leads to


def fit_network(cohort: Cohort, estimator: Estimator, used: np.ndarray | None = None) -> FittedScenario:
    """The hazards and prevalences come from the patients flagged in `used`, and the referrals from all."""
    if estimator.prior:
        cohort = in_terms_of(cohort, estimator.prior)
    layout, step = _lay_out(cohort)
    if not estimator.prior:
        cohort = _with_common_diseases(cohort, len(layout.seen))
    elif len(layout.seen) * len(cohort.diseases) > MAX_TABLE:
        raise UserError("prior: too many diseases for a log of so many distinct steps; merge some, or use top=")
    used = np.ones(len(cohort.length), dtype=bool) if used is None else used
    count = len(cohort.diseases)
    # A referral is a success if that specialist makes the diagnosis, then or at a return visit.
    diagnosing = (cohort.depth == cohort.credited[cohort.patient]) & cohort.diagnosed[cohort.patient]

    def incidence(visits: np.ndarray) -> sparse.csr_array:
        """(patients, steps), with the last, empty row of `Counts` as a column."""
        entries = np.ones(visits.sum()), (cohort.patient[visits], step[visits])
        return sparse.csr_array(entries, shape=(len(cohort.length), len(layout.seen) + 1))

    missed, found = incidence(~diagnosing), incidence(diagnosing)
    named, unnamed = np.flatnonzero(used & (cohort.disease >= 0)), np.flatnonzero(used & (cohort.disease < 0))
    known = sparse.csr_array((np.ones(len(named)), (np.arange(len(named)), cohort.disease[named])), (len(named), count))
    totals = [(missed[named].T @ known).toarray(), (found[named].T @ known).toarray(), known.sum(axis=0)]
    blocks = [(missed[block], found[block]) for block in np.array_split(unnamed, 1 + len(unnamed) * count // 2**21)]

    def maximise(misses: np.ndarray, diagnoses: np.ndarray, patients: np.ndarray) -> FittedScenario:
        if estimator.prior:
            patients = patients + estimator.prior_patients * estimator.prior.prevalence
        tables = _tables(layout, len(cohort.specialists), misses + diagnoses, diagnoses, estimator)
        weights = (patients + _NO_WEIGHT).tolist()
        return FittedScenario(cohort.specialists, cohort.diseases, weights, layout.steps, tables, estimator.prior)

    network = maximise(*totals)
    work = count * (2 * cohort.length[unnamed].sum() + 60 * len(layout.seen))
    # The named alone are the diagnosed, whose rates are too high to start from; an expert's are not.
    hazards = (
        network.hazards(layout.seen, layout.specialist) if estimator.prior else np.full((len(layout.seen), 1), 0.5)
    )
    for _ in range(int(np.clip(_EM_WORK / work, 10, _EM_ROUNDS)) if len(unnamed) else 0):
        before, network = network, maximise(*_expected(blocks, hazards, network.prevalence, totals))
        earlier, hazards = hazards, network.hazards(layout.seen, layout.specialist)
        change = layout.steps.patients @ np.abs(hazards - earlier) @ network.prevalence / len(step)
        if max(change, np.abs(network.prevalence - before.prevalence).max()) < _EM_TOLERANCE:
            break
    return network


def _expected(
    blocks: list[tuple[sparse.csr_array, sparse.csr_array]],
    hazards: np.ndarray,
    prevalence: np.ndarray,
    totals: list[np.ndarray],
) -> list[np.ndarray]:
    """`totals` of misses, diagnoses and patients, with each unnamed patient shared out by their posterior."""
    hazards = np.pad(hazards, ((0, 1), (0, 0))).clip(1e-6, 1 - 1e-6)
    log_missed, log_found = np.log1p(-hazards), np.log(hazards)
    for missed, found in blocks:
        logs = missed @ log_missed + found @ log_found + np.log(prevalence)
        posterior = np.exp(logs - logs.max(axis=1, keepdims=True))
        posterior /= posterior.sum(axis=1, keepdims=True)
        totals = [totals[0] + missed.T @ posterior, totals[1] + found.T @ posterior, totals[2] + posterior.sum(axis=0)]
    return totals


def _lay_out(cohort: Cohort) -> tuple[_Layout, np.ndarray]:
    """The distinct steps, and each visit's position among them."""
    n, seen = len(cohort.specialists), cohort.seen
    sets = np.sort(np.append(pd.unique(seen | np.int64(1) << cohort.specialist), 0))
    position, befores = pd.factorize(seen, sort=True)
    step, keys = pd.factorize(sets.searchsorted(befores)[position] * n + cohort.specialist, sort=True)
    seen, specialist = sets[keys // n], keys % n
    steps = Steps(sets, np.asarray(keys), np.bincount(step))
    return _Layout(steps, seen, specialist, sets.searchsorted(seen | 1 << specialist)), step


def _tables(layout: _Layout, n: int, visits: np.ndarray, diagnoses: np.ndarray, estimator: Estimator) -> Tables:
    def totals(groups: np.ndarray, size: int, strength: float) -> Counts:
        summing = sparse.csc_array((np.ones(len(groups)), groups, np.arange(len(groups) + 1)), (size, len(groups)))
        return Counts(summing @ visits[:-1], summing @ diagnoses[:-1], strength)

    by_set, by_step = (
        totals(layout.reached, len(layout.steps.sets) + 1, _NEVER_MOVES),
        Counts(visits, diagnoses, _NEVER_MOVES),
    )
    shape, everything = (n, n, visits.shape[1]), np.arange(n)
    popularity = np.bincount(layout.specialist, layout.steps.patients, n) + 1
    popularity *= n / popularity.sum()
    if estimator.prior:
        return Tables(np.zeros(shape), by_set, by_step._replace(strength=estimator.prior_patients), popularity)
    if estimator.name == "mle":
        return Tables(np.zeros(shape), by_set._replace(strength=_NO_WEIGHT), by_step, np.full(n, _NO_WEIGHT))
    if estimator.name == "dirichlet":
        count = estimator.pseudocount
        return Tables(np.full(shape, 0.5), by_set._replace(strength=2 * count), by_step, np.full(n, count))

    # An unseen step gets the lower of its depth's rate and its specialist's, each pulled toward zero while it is thin.
    depth = np.bitwise_count(layout.seen).astype(np.int64)
    by_depth, by_specialist = (
        totals(groups, n, 1.0).rate(everything, np.zeros(1)) for groups in (depth, layout.specialist)
    )
    pooled = np.minimum(by_depth[:, None], by_specialist)
    above = pooled[depth, layout.specialist]
    by_set = by_set._replace(strength=_strength(by_set, by_depth[np.bitwise_count(layout.steps.sets).clip(1) - 1]))
    by_step = by_step._replace(strength=_strength(by_step, by_set.rate(layout.reached, above)))
    return Tables(pooled, by_set, by_step, popularity)


def _strength(counts: Counts, above: np.ndarray) -> float:
    """The beta-binomial prior's weight, from how much more the rates scatter around `above` than chance allows."""
    visits, diagnoses = counts.visits[:-1], counts.diagnoses[:-1]
    enough = visits >= 2
    visits, diagnoses, above = visits[enough], diagnoses[enough], above[enough]
    noise = above * (1 - above)
    excess = ((diagnoses - visits * above) ** 2 / visits - noise).sum()
    return float(np.clip((visits - 1) @ noise / max(excess, 1e-9) - 1, 10, 1000))


def _with_common_diseases(cohort: Cohort, steps: int) -> Cohort:
    """Diseases too rare for a table of their own share one."""
    most = max(1, min(MAX_DISEASES, MAX_TABLE // steps))
    fewest = max(FEWEST_PER_DISEASE, steps // STEPS_PER_PATIENT)
    patients = np.bincount(cohort.disease[cohort.disease >= 0], minlength=len(cohort.diseases))
    common = np.argsort(-patients, kind="stable")[: np.count_nonzero(patients >= fewest)]
    has_others = len(common) < np.count_nonzero(patients) or len(common) > most
    common = np.sort(common[: most - has_others])
    if not len(common):
        return replace(cohort, diseases=[UNNAMED], disease=np.zeros_like(cohort.disease))
    position = np.append(np.full(len(patients), len(common)), -1)
    position[common] = np.arange(len(common))
    names = [*(cohort.diseases[d] for d in common), *([OTHERS] if has_others else [])]
    return replace(cohort, diseases=names, disease=position[cohort.disease])


def in_terms_of(cohort: Cohort, prior: RuleScenario) -> Cohort:
    """The cohort with the prior's lists of specialists and diseases."""
    position = {name_key(name): i for i, name in enumerate(prior.diseases)}
    for name in cohort.diseases:
        if name_key(name) not in position:
            raise UserError(f"prior: the log has an {unknown('disease', name, prior.diseases)}")
    try:
        specialist = np.array(prior.indices(cohort.specialists), dtype=np.int8)[cohort.specialist]
    except UserError as error:
        raise UserError(f"prior: the log has an {error}") from None
    disease = np.array([*(position[name_key(name)] for name in cohort.diseases), -1])[cohort.disease]
    return replace(
        cohort, specialists=prior.specialists, diseases=prior.diseases, specialist=specialist, disease=disease
    )
