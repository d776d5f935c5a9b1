import numpy as np
import pytest

from rarediag.evaluation.objective import Objective
from rarediag.evaluation.orders import order_cost
from rarediag.model import Disease, Rule, RuleScenario, load_scenario
from rarediag.model.generate import random_scenario
from rarediag.planning.bounds import lower_bound
from rarediag.planning.budget import Budget
from rarediag.planning.orders.heuristics import greedy_order, improve, most_needed_order
from rarediag.planning.orders.planner import OrderPlanner
from rarediag.planning.planner import Planner
from tests import truth

PATIENT = 600  # seconds: a test must not depend on how long compiling takes
OBJECTIVES = [Objective(), Objective(0.7), Objective(3.0), Objective(cvar=0.1), Objective(cvar=0.6)]


@pytest.mark.parametrize(
    ("name", "draw", "alpha", "expected"),
    [
        ("doctors5", None, 0, (3.267200, 3.267200, 2.180871)),
        ("doctors5", None, 0.5, (4.005589, 3.267200, 2.180871)),
        ("doctors5", None, 1, (4.658034, 3.395200, 1.594750)),
        ("doctors5", None, 1.5, (5.246857, 3.904000, 0.801451)),
        ("doctors5", None, 2, (5.609476, 4.666667, 0.222222)),
        ("doctors5", None, 3, (6.074773, 4.700000, 0.210000)),
        ("doctors5", "once", 0, (3.733333, 3.733333, 2.462222)),
        ("doctors5", "once", 1, (5.017767, 4.133333, 0.782222)),
        ("doctors10", None, 0, (5.439583, 5.439583, 6.761974)),
        ("doctors10", None, 0.5, (6.739773, 5.439583, 6.761974)),
        ("doctors10", None, 1, (8.015742, 5.639583, 5.646135)),
        ("doctors10", None, 1.5, (8.995105, 6.639488, 2.466191)),
        ("doctors10", None, 2, (9.635421, 7.239040, 1.435660)),
        ("doctors10", None, 3, (10.705640, 8.035200, 0.792361)),
        ("doctors10", "once", 0, (6.160000, 6.160000, 8.934400)),
        ("doctors10", "once", 1, (9.054622, 6.640000, 5.830400)),
    ],
)
def test_optima_found_by_enumerating_every_order(name, draw, alpha, expected):
    plan = OrderPlanner(load_scenario(name, draw)).solve(Objective(alpha), budget=Budget(PATIENT))
    assert (plan.score, plan.cost.mean, plan.cost.variance) == pytest.approx(expected, abs=1e-6)
    assert plan.proven


@pytest.mark.parametrize(
    ("name", "worst", "expected"),
    [
        ("doctors5", 0.25, 4.898133),
        ("doctors5", 0.5, 4.449067),
        ("doctors10", 0.1, 9.416671),
        ("doctors10", 0.25, 8.966717),
    ],
)
def test_best_cvar(name, worst, expected):
    plan = OrderPlanner(load_scenario(name)).solve(Objective(cvar=worst), budget=Budget(PATIENT))
    assert plan.score == pytest.approx(expected, abs=1e-6)


def test_unequal_costs():
    equal = load_scenario("doctors5")
    plan = OrderPlanner(RuleScenario(equal.specialists, [1, 1, 1, 2.5, 3], equal.entries)).solve(budget=Budget(PATIENT))
    assert (plan.cost.mean, plan.cost.variance) == pytest.approx((5.0896, 6.317039), abs=1e-6)


@pytest.mark.parametrize(("name", "points"), [("doctors5", 13), ("doctors10", 21)])
def test_size_of_the_frontier(name, points):
    frontier = OrderPlanner(load_scenario(name)).frontier(Budget(PATIENT))
    assert (len(frontier.points), frontier.complete) == (points, True)


@pytest.mark.parametrize("seed", range(120))
def test_plans_bounds_and_frontier_agree_with_brute_force(seed):
    scenario = truth.awkward_scenario(seed)
    planner = OrderPlanner(scenario)
    first = [scenario.n - 1] if seed % 5 == 0 else []
    orders = list(truth.every_order(scenario, first))
    means, variances = np.array([truth.moments(*order) for order in orders]).T
    for objective in OBJECTIVES:
        scores = np.array([truth.score(*order, objective.alpha, objective.cvar) for order in orders])
        plan = planner.solve(objective, first, Budget(PATIENT))
        assert plan.proven
        assert plan.order[: len(first)] == first
        assert sorted(plan.order) == list(range(scenario.n))
        assert plan.score == pytest.approx(scores.min(), rel=1e-7)
        assert plan.cost.mean == pytest.approx(means[scores <= scores.min() * (1 + 1e-10)].min(), rel=1e-9)
        assert lower_bound(scenario, objective) <= scores.min() * (1 + 1e-9)
    if not first:
        points = set(zip((means / means.max()).round(9), (variances / means.max() ** 2).round(9), strict=True))
        unbeaten = [p for p in points if not any(q != p and q[0] <= p[0] and q[1] <= p[1] for q in points)]
        found = planner.frontier(Budget(PATIENT)).points
        scaled = [(point.cost.mean / means.max(), point.cost.variance / means.max() ** 2) for point in found]
        np.testing.assert_allclose(scaled, sorted(unbeaten), atol=1e-8)


@pytest.mark.parametrize("draw", ["per_visit", "once"])
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_a_search_cut_short_gives_a_valid_bound(draw, objective):
    scenario = random_scenario(3, 12, 9, draw)
    best = OrderPlanner(scenario).solve(objective, budget=Budget(PATIENT))
    hurried = [OrderPlanner(scenario).solve(objective, budget=Budget(s, clock=False)) for s in (0, 5e-4, 0.016, 0.04)]
    assert not hurried[0].proven
    for plan in hurried:
        assert 0 < Planner(scenario).lower_bound(plan, objective) <= best.score * (1 + 1e-9) <= plan.score * (1 + 2e-9)
        assert not plan.proven or plan.score == pytest.approx(best.score)


@pytest.mark.parametrize("draw", ["per_visit", "once"])
def test_too_many_specialists_to_prove(draw):
    scenario = random_scenario(0, 30, 40, draw)
    plan = OrderPlanner(scenario).solve(first=[7, 3], budget=Budget(0.3, clock=False))
    assert not plan.proven
    assert plan.order[:2] == [7, 3]
    assert (
        Planner(scenario).lower_bound(plan, Objective())
        < plan.score
        < order_cost(scenario, greedy_order(scenario, [7, 3])).mean
    )
    assert not OrderPlanner(scenario).frontier(Budget(0.1, clock=False)).complete


@pytest.mark.parametrize("objective", OBJECTIVES)
def test_local_search_ends_where_no_single_move_helps(objective):
    scenario = random_scenario(5, 7, 6)
    order = improve(scenario, objective, list(range(7)), 0, Budget(PATIENT))

    def score(order):
        shares = truth.diagnosed_at(scenario, order).sum(axis=0)
        return truth.score(np.cumsum(scenario.costs[order]), shares, objective.alpha, objective.cvar)

    for moved in order:
        others = [i for i in order if i != moved]
        assert all(score([*others[:k], moved, *others[k:]]) >= score(order) - 1e-9 for k in range(7))


def test_heuristics_by_hand():
    diseases = [
        Disease("x", 3, (Rule(0b011, 0.9),)),
        Disease("y", 1, (Rule(0b100, 0.5),)),
        Disease("z", 1, (Rule(0b010, 0.8),)),
    ]
    scenario = RuleScenario("abc", [1, 2, 1], diseases, "once")
    assert most_needed_order(scenario) == [1, 0, 2]  # named for 4, 3 and 1 patients in 5
    assert greedy_order(scenario) == [2, 1, 0]  # 0.5 per unit of cost against 0.8 / 2
