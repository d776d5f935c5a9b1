import numpy as np
import pytest

from rarediag.evaluation.outcomes import survival
from rarediag.model import load_scenario
from rarediag.model.generate import random_scenario
from rarediag.model.patients import following, sample_order, sample_pathways
from tests import truth


@pytest.mark.parametrize("seed", range(12))
def test_sampled_patients_follow_the_stated_model(seed):
    scenario, rng, count = truth.awkward_scenario(seed), np.random.default_rng(seed), 40_000
    order = rng.permutation(scenario.n).tolist()
    pathways = sample_pathways(scenario, following(order), count, rng)
    expected, sampled = truth.diagnosed_at(scenario, order), np.zeros((len(scenario.diseases), scenario.n))
    np.add.at(sampled, (pathways.disease, pathways.length - 1), 1 / count)
    assert (np.abs(sampled - expected) <= 4.5 * np.sqrt(np.abs(expected) / count) + 1e-9).all()
    np.testing.assert_allclose(pathways.cost, np.cumsum(scenario.costs[order])[pathways.length - 1])
    at_once = np.cumsum(scenario.costs[order]).searchsorted(sample_order(scenario, order, count, rng))
    assert np.bincount(at_once, minlength=scenario.n) / count == pytest.approx(expected.sum(axis=0), abs=0.012)


def test_sampled_wandering_matches_its_known_moments():
    scenario = load_scenario("doctors10")
    cost = sample_pathways(scenario, scenario.wandering, 200_000, np.random.default_rng(0)).cost
    assert (cost.mean(), cost.var()) == pytest.approx((7.700315, 4.535253), rel=0.01)


def test_sixty_two_specialists():
    scenario = random_scenario(0, 62, 5)
    lengths = sample_pathways(scenario, scenario.wandering, 300, np.random.default_rng(0)).length
    assert lengths.max() == 62


@pytest.mark.parametrize("seed", range(30))
def test_what_lies_ahead_is_the_rest_of_the_same_pathway(seed):
    scenario = truth.awkward_scenario(seed)
    order = np.random.default_rng(seed).permutation(scenario.n).tolist()
    seen, rest = order[: scenario.n // 2], order[scenario.n // 2 :]
    later = truth.diagnosed_at(scenario, order)[:, len(seen) :]
    if later.sum() > 1e-12:
        ahead = scenario.without(seen, later.sum(axis=1))
        waiting = survival(ahead, ahead.indices(scenario.names(rest))) @ ahead.prevalence
        np.testing.assert_allclose(-np.diff(waiting), later.sum(axis=0) / later.sum(), atol=1e-12)
    else:
        assert survival(scenario, seen)[-1].max() < 1e-12
