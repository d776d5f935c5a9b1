"""Estimated outcomes, with their error, where there are too many histories to follow. The seed is fixed."""

import numpy as np

from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.outcomes import ByDisease, Outcomes, Tally
from rarediag.model import Policy, Scenario
from rarediag.model.patients import Pathways, pathways_of
from rarediag.model.sets import draw_rows

FEWEST_ROUTES, MOST_ROUTES = 100, 10_000
FEWEST_PATIENTS, MOST_PATIENTS = 1000, 200_000
_BLOCK = 2**13  # patients at a time


def follow_sampled_routes(scenario: Scenario, policy: Policy, work: float) -> Outcomes:
    """For a policy that reads no sign. Its visits do not depend on the disease, so only they are drawn."""
    diseases = len(scenario.diseases)
    count = int(np.clip(work / 2 / (scenario.n * (diseases + policy.work)), FEWEST_ROUTES, MOST_ROUTES))
    rng, tally = np.random.default_rng(0), Tally(scenario, percentiles=False)
    history, waiting, means = scenario.blank(count), np.full((count, diseases), 1 / count), np.zeros(count)
    for visit in range(scenario.n):
        specialist = draw_rows(scenario.destinations(policy.referrals(history), history.seen), rng)
        ended = waiting * scenario.hazards(history.seen, specialist, last_rule=False)
        cost = scenario.visit_costs.draw(specialist, rng)
        history = history.after(specialist, cost, history.found)
        means += cost * (waiting @ scenario.prevalence) * count
        tally.add(visit, history.spent, waiting if visit == scenario.n - 1 else ended)
        waiting = waiting - ended
    return tally.outcomes(waiting.sum(axis=0), standard_error(means))


def follow_sampled_patients(scenario: Scenario, policy: Policy, work: float) -> Outcomes:
    step_work = 60 + scenario.n + len(scenario.signs) + policy.work
    count = int(np.clip(work / (scenario.n * step_work / 2), FEWEST_PATIENTS, MOST_PATIENTS))
    return _follow_patients(scenario, policy, count)


def follow_common_patients(scenario: Scenario, policy: Policy) -> Outcomes:
    """Where every figure is sampled, policies compare best on the same patients."""
    return _follow_patients(scenario, policy, _BLOCK)


def _follow_patients(scenario: Scenario, policy: Policy, count: int) -> Outcomes:
    rng = np.random.default_rng(0)
    sizes = np.diff([*range(0, count, _BLOCK), count])
    blocks = [pathways_of(scenario, policy, scenario.draw_patients(size, rng), rng) for size in sizes]
    return outcomes_of(scenario, Pathways(*map(np.concatenate, zip(*blocks, strict=True))))


def outcomes_of(scenario: Scenario, pathways: Pathways) -> Outcomes:
    count, diseases = len(pathways.cost), len(scenario.diseases)
    patients = np.bincount(pathways.disease, minlength=diseases)

    def by_disease(values: np.ndarray) -> np.ndarray:
        sums = np.bincount(pathways.disease, values, diseases)
        return np.divide(sums, patients, out=np.full(diseases, np.nan), where=patients > 0)

    mean = by_disease(pathways.cost)
    std = np.sqrt(by_disease((pathways.cost - mean[pathways.disease]) ** 2))
    return Outcomes(
        cost=Distribution.of(pathways.cost, error=standard_error(pathways.cost)),
        by_consultation=np.bincount(pathways.length - 1, pathways.diagnosed, scenario.n) / count,
        by_disease=ByDisease(mean, std, np.full(diseases, np.nan), by_disease(pathways.unexplained)),
        unexplained=float(pathways.unexplained.mean()),
    )


def standard_error(sample: np.ndarray) -> float:
    return float(sample.std(ddof=1) / np.sqrt(len(sample)))
