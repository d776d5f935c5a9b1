from itertools import permutations

import numpy as np
import pytest

from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.evaluate import evaluate
from rarediag.evaluation.objective import Objective
from rarediag.model import Order, load_scenario
from rarediag.model.generate import random_scenario
from rarediag.model.policy import Wandering
from rarediag.model.sets import members, set_of
from rarediag.planning.yardstick import Yardstick
from tests import truth

KNOWN_ORDER = ["oncologist", "cardiologist", "neurologist", "dermatologist", "radiologist"]


def test_an_order_worked_by_hand():
    scenario = load_scenario("doctors5")
    order = scenario.indices(KNOWN_ORDER)
    shares = evaluate(scenario, Order(order)).by_consultation
    assert shares == pytest.approx([0.2, 0.146667, 0.085333, 0.322133, 0.245867], abs=1e-6)
    assert evaluate(scenario, Order(order)).by_disease.unexplained == pytest.approx([0.2**2, 0.4**4 * 0.1, 0.8**4])


@pytest.mark.parametrize(("name", "moments"), [("doctors5", (4.064523, 1.484160)), ("doctors10", (7.700315, 4.535253))])
def test_uniform_wandering(name, moments):
    scenario = load_scenario(name)
    cost = evaluate(scenario, scenario.wandering).cost
    assert (cost.mean, cost.variance) == pytest.approx(moments, abs=1e-6)


@pytest.mark.parametrize("seed", range(20))
def test_a_stochastic_policy_is_the_mixture_of_its_orders(seed):
    scenario = truth.awkward_scenario(seed, most=5)
    table = np.random.default_rng(seed).random((2**scenario.n, scenario.n))

    def referrals(seen):
        weights = table[seen] * ~members(seen, scenario.n)
        return weights / weights.sum(axis=1, keepdims=True)

    costs, shares = [], []
    for order in permutations(range(scenario.n)):
        chance = np.prod([referrals(np.array([set_of(order[:k])]))[0, order[k]] for k in range(scenario.n)])
        costs.append(np.cumsum(scenario.costs[list(order)]))
        shares.append(chance * truth.diagnosed_at(scenario, order))
    costs, shares = np.concatenate(costs), np.hstack(shares)
    found = evaluate(scenario, Wandering(referrals))
    assert (found.cost.mean, found.cost.variance) == pytest.approx(truth.moments(costs, shares.sum(axis=0)))
    assert found.by_disease.mean == pytest.approx(shares @ costs / scenario.prevalence)


def test_sampled_orders_stand_in_for_a_large_scenario():
    scenario = random_scenario(1, 9, 7)
    exact = evaluate(scenario, scenario.wandering)
    sampled = evaluate(scenario, scenario.wandering, work=1.5e5)
    assert (exact.cost.exact, sampled.cost.exact) == (True, False)
    assert (sampled.cost.mean, sampled.cost.variance) == pytest.approx((exact.cost.mean, exact.cost.variance), rel=0.02)
    assert sampled.by_disease.mean == pytest.approx(exact.by_disease.mean, rel=0.02)


def test_risk_measures_by_hand():
    cost = Distribution(np.array([1.0, 2.0, 10.0]), np.array([0.6, 0.3, 0.1]))
    assert (cost.mean, cost.variance) == pytest.approx((2.2, 6.96))
    assert [cost.quantile(level) for level in (0.5, 0.9, 0.91)] == [1, 2, 10]
    assert [cost.cvar(worst) for worst in (0.05, 0.2, 1)] == pytest.approx([10, 6, 2.2])
    assert cost.dominates(Distribution(np.array([2.0, 10.0]), np.array([0.9, 0.1])))
    assert not cost.dominates(Distribution(np.array([9.0]), np.array([1.0])))
    assert not cost.dominates(cost)


@pytest.mark.parametrize(("name", "dominated"), [("doctors5", [1.5, 2, 3]), ("doctors10", [1, 1.5, 2, 3])])
def test_which_penalised_optima_only_make_patients_wait(name, dominated):
    yardstick = Yardstick(load_scenario(name))
    objectives = [Objective(alpha) for alpha in (0, 0.5, 1, 1.5, 2, 3)]
    assert [o.alpha for o in objectives if yardstick.assess(yardstick.optimum(o).policy, o, 0.1).dominated] == dominated


def test_the_table_by_disease():
    scenario = load_scenario("doctors5")
    order = scenario.indices(KNOWN_ORDER)
    table = Yardstick(scenario).by_disease(Order(order))
    moments = [truth.moments(np.arange(1, 6), 3 * row) for row in truth.diagnosed_at(scenario, order)]
    np.testing.assert_allclose(np.c_[table["mean"], np.square(table["std"])], moments)
    assert table["p90"] == [5, 3, 5]
