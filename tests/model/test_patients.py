import numpy as np
import pytest

from rarediag.model import Order, load_scenario
from rarediag.model.generate import random_scenario
from rarediag.model.patients import pathways_of, quiet_path, sample_costs
from rarediag.model.policy import Wandering
from rarediag.model.sets import members, scramble, set_of
from tests import truth


@pytest.mark.parametrize("seed", range(12))
def test_sampled_patients_follow_the_stated_model(seed):
    scenario, rng, count = truth.awkward_scenario(seed), np.random.default_rng(seed), 40_000
    order = rng.permutation(scenario.n).tolist()
    pathways = pathways_of(scenario, Order(order), scenario.draw_patients(count, rng), rng)
    expected, sampled = truth.diagnosed_at(scenario, order), np.zeros((len(scenario.diseases), scenario.n))
    np.add.at(sampled, (pathways.disease, pathways.length - 1), 1 / count)
    assert (np.abs(sampled - expected) <= 4.5 * np.sqrt(np.abs(expected) / count) + 1e-9).all()
    np.testing.assert_allclose(pathways.cost, np.cumsum(scenario.costs[order])[pathways.length - 1])
    at_once = np.cumsum(scenario.costs[order]).searchsorted(sample_costs(scenario, Order(order), count, rng))
    assert np.bincount(at_once, minlength=scenario.n) / count == pytest.approx(expected.sum(axis=0), abs=0.012)


def test_sampled_wandering_matches_its_known_moments():
    scenario = load_scenario("doctors10")
    cost = sample_costs(scenario, scenario.wandering, 200_000, np.random.default_rng(0))
    assert (cost.mean(), cost.var()) == pytest.approx((7.700315, 4.535253), rel=0.01)


def test_sixty_two_specialists():
    scenario = random_scenario(0, 62, 5)
    rng = np.random.default_rng(0)
    lengths = pathways_of(scenario, scenario.wandering, scenario.draw_patients(300, rng), rng).length
    assert lengths.max() == 62


@pytest.mark.parametrize("seed", range(30))
def test_what_lies_ahead_is_the_rest_of_the_same_pathway(seed):
    scenario = truth.awkward_scenario(seed)
    order = np.random.default_rng(seed).permutation(scenario.n).tolist()
    seen, rest = order[: scenario.n // 2], order[scenario.n // 2 :]
    later = truth.diagnosed_at(scenario, order)[:, len(seen) :]
    if later.sum() > 1e-12:
        ahead = scenario.without(seen, later.sum(axis=1))
        waiting = np.append(ahead.survival(ahead.indices(scenario.names(rest)))[:-1] @ ahead.prevalence, 0)
        np.testing.assert_allclose(-np.diff(waiting), later.sum(axis=0) / later.sum(), atol=1e-12)
    else:
        assert scenario.survival(seen)[-1].max() < 1e-12


@pytest.mark.parametrize("n", [1, 7, 30])
def test_no_guess_changes_the_quiet_path(n):
    def chances(seen):
        return np.where(members(seen, n), 0, 1.0 + scramble(seen[:, None] + np.arange(n)) % 1000)

    scenario, rng, expected = random_scenario(0, n, 3), np.random.default_rng(0), []
    for _ in range(n):
        expected.append(int(chances(np.array([set_of(expected)])).argmax()))
    for guess in (), expected, expected[:-2] + expected[:-3:-1], rng.permutation(n).tolist():
        assert quiet_path(scenario, Wandering(chances), guess) == expected
