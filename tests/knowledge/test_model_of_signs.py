"""The model of signs against its definition, worked out with plain loops."""

import math
from functools import cache

import numpy as np
import pytest
from scipy import sparse

from rarediag.knowledge.annotations import Annotations
from rarediag.knowledge.kin import ties_of
from rarediag.model import History, Order
from rarediag.model.patients import pathways_of
from rarediag.model.phenotypes import ranking, reporting
from rarediag.model.phenotypes.patient import OnePatient
from rarediag.model.phenotypes.terms import padded
from rarediag.model.sets import set_of

# Steps from each term up to its ancestors, and who finds it: neuro 0, eye 1, skin 2, heart 3.
UP = {
    1: {},
    10: {1: 1},
    11: {10: 1, 1: 2},
    12: {10: 1, 20: 1, 1: 2},
    13: {11: 1, 10: 2, 1: 3},
    20: {1: 1},
    30: {1: 1},
    31: {30: 1, 1: 2},
    32: {30: 1, 1: 2},
    40: {1: 1},
    60: {1: 1},
}
FINDERS = [set(), {0}, {0}, {0, 1}, {0}, {1}, {2}, {2}, {2}, {3}, set()]
STEPS = [{list(UP).index(up): steps for up, steps in (ups | {term: 0}).items()} for term, ups in UP.items()]
TREMOR, OPTIC, HAND_TREMOR, RASH, SCAR, HEART = 2, 3, 4, 7, 8, 9


@cache
def chances_of_terms(scenario):
    """P(term | disease), by following every way in which a sign can be reported, and the background."""
    frequencies, sources = scenario.reporting.frequencies.toarray(), scenario.reporting.sources.toarray()
    background = (frequencies.sum(axis=0) + 0.1) / (frequencies.sum() + 0.1 * len(UP))
    chances = np.outer(1 - sources.sum(axis=1), background)
    for disease, source in zip(*sources.nonzero(), strict=True):
        for sign, frequency in enumerate(frequencies[source]):
            picked = sources[disease, source] * frequency / frequencies[source].sum()
            chances[disease, sign] += picked * reporting.EXACT
            climbs = {up: reporting.CLIMB**steps for up, steps in STEPS[sign].items()}
            for up, weight in climbs.items():
                under = [term for term in range(len(UP)) if up in STEPS[term]]
                climbed = picked * (1 - reporting.EXACT) * weight / sum(climbs.values())
                chances[disease, under] += climbed * background[under] / background[under].sum()
    return chances, background


def posterior(scenario, signs, seen):
    chances, background = chances_of_terms(scenario)
    frequencies = scenario.reporting.frequencies.toarray()
    ancestors = np.array([[up in steps for up in range(len(UP))] for steps in STEPS])
    meanings = ancestors * np.log((len(frequencies) + 2) / ((frequencies @ ancestors > 0).sum(axis=0) + 1))
    meanings /= np.linalg.norm(meanings, axis=1, keepdims=True)
    scores = np.log(scenario.catalogue.prior)
    for sign in signs:
        overlap = sum(meanings[sign] @ meanings[other] for other in signs)
        weight = ranking.SHARPNESS / len(signs) ** ranking.DAMPING / overlap
        scores += weight * np.log(chances[:, sign] / background[sign])
    for specialist in set(seen).difference(*(FINDERS[sign] for sign in signs)):
        share = chances @ [specialist in finders for finders in FINDERS]
        scores -= ranking.SILENCE * np.log(1 + ranking.MEAN_SIGNS * share)
    return np.exp(scores) / np.exp(scores).sum()


def test_ratios_shares_and_draws_are_one_distribution(scenario):
    chances, background = chances_of_terms(scenario)
    assert chances.sum(axis=1) == pytest.approx(1)
    assert pytest.approx(chances / background, rel=1e-5) == scenario.reporting.ratios(np.arange(len(UP))).T
    assert scenario.shares == pytest.approx(chances @ [[i in each for i in range(4)] for each in FINDERS], rel=1e-5)
    for disease in range(4):
        drawn = scenario.reporting.draw(np.full(100_000, disease), np.random.default_rng(0))
        assert np.bincount(drawn, minlength=len(UP)) / 100_000 == pytest.approx(chances[disease], abs=0.005)


@pytest.mark.parametrize(
    ("signs", "seen"), [([], []), ([RASH], [3]), ([TREMOR, HAND_TREMOR, SCAR], [1, 0]), ([2, 3, 4, 7, 8, 9], [2])]
)
def test_the_posterior_and_the_planner(scenario, signs, seen):
    truth, patient = posterior(scenario, signs, seen), OnePatient(scenario, seen, signs, [])
    assert patient.prevalence == pytest.approx(truth, rel=0.003)
    expected = truth @ scenario.shares * [i not in seen for i in range(4)]
    outlook = scenario.outlook(patient.blank())
    assert outlook.expected[0] == pytest.approx(expected, rel=0.003)
    assert outlook.certainty[0] == pytest.approx(truth.max(), rel=0.003)
    assert scenario.own_policy.referrals(patient.blank()).argmax() == expected.argmax()


def test_an_absent_sign_counts_against_the_diseases_that_show_it_or_a_kind_of_it(scenario):
    before, after = (OnePatient(scenario, [], [RASH], absent).prevalence for absent in ([], [TREMOR]))
    change = after / before
    assert change / change[0] == pytest.approx([1, 1 - 0.5 * 0.7, 1, 1])  # hand tremor, in 3.5 of 5


def test_a_pathway_ends_when_the_disease_first_leads(scenario):
    rng, order = np.random.default_rng(3), [3, 1, 2, 0]
    patients = scenario.draw_patients(150, rng)
    pathways = pathways_of(scenario, Order(order), patients, rng)
    for disease, row, length, diagnosed in zip(*patients, pathways.length, pathways.diagnosed, strict=True):
        signs, leads = row[row >= 0].tolist(), []
        assert len(set(signs)) == len(signs) > 0
        for seen in (order[:count] for count in range(1, 5)):
            found = [sign for sign in signs if sign == signs[0] or FINDERS[sign] & set(seen)]
            leads.append(posterior(scenario, found, seen).argmax() == disease)
        assert (length, diagnosed) == (leads.index(True) + 1 if any(leads) else 4, any(leads))
    assert set(pathways.length) == {1, 2, 3, 4}
    assert not pathways.diagnosed.all()


def test_rows_do_not_depend_on_what_was_asked_before(scenario):
    history = History.before_any_visit(4, padded([[SCAR, OPTIC], [HEART]] * 20))
    history.seen[:] = set_of([1])
    together = np.vstack([scores for _, scores in scenario.scores(history)])
    alone = OnePatient(scenario, [1], [HEART], [])
    assert (together[-1] == next(alone.scores(alone.blank()))[1][0]).all()


def test_the_fast_exponential():
    scores = np.linspace(7, -200, 5001, dtype=np.float32)[None]
    assert ranking.weights_of(scores.copy()) == pytest.approx(np.exp(scores - 7.0), abs=1e-5)


def test_kin_are_alike_and_share_a_name_or_a_gene(scenario):
    names = ["Alpha syndrome 1", "Alpha syndrome 2", "Beta syndrome", "Alpha 3", "Alpha", "Gamma", *["Filler"] * 30]
    signs = [RASH, RASH, RASH, HEART, RASH, RASH, *[TREMOR] * 30]
    frequencies = sparse.csr_array(([0.5] * 36, (range(36), signs)), shape=(36, len(UP)))
    genes = sparse.csr_array(([1.0] * 4, ([0, 2, 3, 5], [0] * 4)), shape=(36, 1))
    annotations = Annotations(None, [], names, frequencies, [])
    ties = ties_of(np.array([0]), np.arange(36) < 4, annotations, scenario.terms, genes)
    assert {kind: table.nonzero()[1].tolist() for kind, table in ties.items()} == {
        "itself": [0],
        "signs across": [4, 5],
        "name across": [4],
        "name within": [1],
        "gene across": [5],
        "gene within": [2],
    }
    assert math.isclose(ties["name across"].sum(), 1, rel_tol=1e-6)
