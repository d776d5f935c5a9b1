from itertools import permutations

import numpy as np
import pytest

from rarediag.evaluation.evaluate import evaluate
from rarediag.evaluation.objective import Objective
from rarediag.model import Disease, Order, Rule, RuleScenario, Sign, load_scenario
from rarediag.model.generate import random_scenario, with_random_signs, with_random_waits
from rarediag.model.translation import Translated
from rarediag.planning.advice import Case, planned_options
from rarediag.planning.bounds import lower_bound
from rarediag.planning.budget import Budget
from rarediag.planning.plan import improved
from rarediag.planning.planner import Planner
from rarediag.planning.trees import routes
from tests import tree_truth, truth

PATIENT = 600  # seconds
DOCTORS5 = load_scenario("doctors5")
SHOWN = [((0, 0.8), (1, 0.6)), ((2, 0.9),), ((1, 0.9),)]
SIGNS = {
    "entries": [disease._replace(signs=signs) for disease, signs in zip(DOCTORS5.entries, SHOWN, strict=True)],
    "signs": [Sign("nerve", 0b0001), Sign("heart", 0b0010), Sign("lump", 0b1000)],
    "background": 0.1,
}
WAITS = {"costs": [1, 1, 1, [1, 1, 7], [2, 4]]}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        (SIGNS, (3.224467, 4.423278, 4.773451, 3.267200)),
        (SIGNS | {"draw": "once"}, (3.496667, 4.842629, 5.0, 3.733333)),
        (SIGNS | {"adherence": 0.8}, (3.383033, 4.617914, 4.982469, 3.413315)),
        (WAITS, (5.374933, 8.883583, 10.547911, 5.374933)),
        (SIGNS | WAITS | {"adherence": 0.8}, (5.517848, 9.017626, 10.421257, 5.806240)),
    ],
)
def test_optima_found_by_a_recursion_over_every_history(changes, expected):
    planner = Planner(DOCTORS5.changed(**changes))
    plans = [planner.solve(aim, budget=Budget(PATIENT)) for aim in (Objective(), Objective(1.0), Objective(cvar=0.25))]
    assert [*(tree.score for tree, _ in plans), plans[0][1].score] == pytest.approx(expected, abs=1e-6)
    assert all(tree.proven and order.proven for tree, order in plans)


@pytest.mark.parametrize("seed", range(64))
def test_the_best_tree_agrees_with_brute_force(seed):
    scenario = tree_truth.branching_scenario(seed)
    first = [scenario.n - 1, 0][: scenario.n] if seed % 5 == 0 else []
    best = {
        Objective(): tree_truth.least_loss(scenario, lambda total: total, first=first),
        Objective(1.5): tree_truth.best_penalised(scenario, 1.5, first),
        Objective(cvar=0.3): tree_truth.best_cvar(scenario, 0.3, first),
    }
    rests = permutations(set(range(scenario.n)) - set(first))
    orders = [tree_truth.distribution(scenario, Order([*first, *rest])) for rest in rests] if seed < 32 else []
    planner = Planner(scenario)
    for objective, score in best.items():
        tree, order = planner.solve(objective, first, Budget(PATIENT))
        followed = truth.score(*tree_truth.distribution(scenario, tree.policy), objective.alpha, objective.cvar)
        assert tree.proven
        assert (tree.score, followed) == pytest.approx((score, score), rel=1e-7)
        assert lower_bound(scenario, objective) <= score * (1 + 1e-7)
        if orders:
            assert order.score == pytest.approx(min(truth.score(*o, objective.alpha, objective.cvar) for o in orders))


@pytest.mark.parametrize("objective", [Objective(), Objective(0.8), Objective(cvar=0.5)])
@pytest.mark.parametrize("adherence", [1, 0.9])
def test_a_grown_tree_lies_between_the_best_tree_and_the_best_order(monkeypatch, objective, adherence):
    scenario = with_random_signs(random_scenario(4, 7, 6, "once"), 4).changed(adherence=adherence)
    best, _ = Planner(scenario).solve(objective, budget=Budget(0.5, clock=False))
    monkeypatch.setattr(routes, "MAX_STATES", 0)
    planner = Planner(scenario)
    grown, order = planner.solve(objective, budget=Budget(0.5, clock=False))
    assert (best.proven, grown.proven, grown.cost.exact) == (True, False, True)
    assert 0 < planner.lower_bound(grown, objective) <= best.score <= grown.score * (1 + 1e-9)
    assert order.score - grown.score > 0.5 * (order.score - best.score) > 0


def test_a_grown_tree_is_evaluated_as_it_refers(monkeypatch):
    """Its outcomes skip the signs that it will never read; the truth skips none."""
    monkeypatch.setattr(routes, "MAX_STATES", 0)
    scenario = with_random_signs(random_scenario(1, 4, 5), 1, each=2).changed(adherence=0.9)
    grown, order = Planner(scenario).solve(budget=Budget(0.01, clock=False))
    assert grown.score < order.score
    assert (grown.cost.mean, grown.cost.variance) == pytest.approx(
        truth.moments(*tree_truth.distribution(scenario, grown.policy))
    )


@pytest.mark.parametrize("objective", [Objective(2.0), Objective(cvar=0.2)])
def test_a_search_for_the_target_cut_short_gives_a_valid_bound(objective):
    scenario = with_random_waits(with_random_signs(random_scenario(2, 7, 5, "once"), 2), 2)
    best, _ = Planner(scenario).solve(objective, budget=Budget(1, clock=False))
    planners = {seconds: Planner(scenario) for seconds in (0, 0.003, 0.006, 0.01)}
    plans = [(p, p.solve(objective, budget=Budget(seconds, clock=False))[0]) for seconds, p in planners.items()]
    assert best.proven
    assert any(0 < plan.bound < np.inf for _, plan in plans)
    for planner, plan in plans:
        assert 0 < planner.lower_bound(plan, objective) <= best.score * (1 + 1e-9) <= plan.score * (1 + 2e-9)


@pytest.mark.parametrize("seed", [12, 13, 14, 28, 29, 31, 44, 45, 61, 62])
def test_advice_from_the_cost_so_far_follows_the_best_tree(seed):
    """Wherever the tree's patients are, no referral has a lower loss than the one advised."""
    scenario, objective = tree_truth.branching_scenario(seed), Objective(1.5)
    tree, _ = Planner(scenario).solve(objective, budget=Budget(PATIENT))
    target = tree.cost.mean - tree.cost.std / 1.5
    for *_, state in tree_truth.visit(scenario, tree_truth.start(scenario), tree.order[0]):
        if state is None:
            continue
        (visits, known, spent, shares), names = state, scenario.signs.names
        case = Case.of(scenario, scenario.names(visits), [names[i] for i in known if known[i]], [], spent)
        options, proven = planned_options(case, objective, Budget(PATIENT))
        remaining = options[0].remaining
        least = tree_truth.least_loss(scenario, lambda total: (total - target) ** 2, state) / shares.sum()
        assert remaining.shares @ (spent + remaining.costs - target) ** 2 == pytest.approx(least)
        assert case.posterior == pytest.approx(shares / shares.sum())
        assert proven


@pytest.mark.parametrize("draw", ["once", "per_visit"])
@pytest.mark.parametrize("seed", range(8))
def test_a_tiny_variance_is_not_lost_beside_a_huge_mean(draw, seed):
    rng = np.random.default_rng(seed)
    rare = [Disease(f"d{d}", 1e-12, (Rule(int(rng.integers(1, 15)), float(rng.choice([1, 0.5]))),)) for d in range(3)]
    scenario = RuleScenario("abcd", 1e9 + rng.permutation(4), [Disease("common", 1, ()), *rare], draw)
    best = min(truth.score(*order, alpha=100) for order in truth.every_order(scenario))
    plan, _ = Planner(scenario).solve(Objective(100.0), budget=Budget(PATIENT))
    assert plan.proven
    assert plan.score == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("seed", range(10))
def test_a_penalty_on_top_of_cvar(seed):
    scenario = truth.awkward_scenario(seed)
    cvars = [(truth.score(*order, cvar=0.3), truth.moments(*order)[1]) for order in truth.every_order(scenario)]
    plan, _ = Planner(scenario).solve(Objective(0.7, 0.3), budget=Budget(PATIENT))
    assert plan.score == pytest.approx(min(cvar + 0.7 * variance**0.5 for cvar, variance in cvars), rel=1e-7)


def test_a_search_that_ran_out_of_time_takes_a_better_plan_from_the_frontier():
    planner, objective = Planner(load_scenario("doctors10")), Objective(2.0)
    hurried = planner.solve(objective, budget=Budget(0))
    plan, _ = improved(hurried, objective, planner.frontier(Budget(PATIENT)).points)
    assert hurried[0].score > plan.score == pytest.approx(9.635421)
    assert objective.score(evaluate(planner.scenario, plan.policy).cost) == pytest.approx(plan.score)


def test_the_bound_allows_for_signs_that_point_at_the_right_specialist():
    """The first visit, for 0.01, reveals which of six specialists diagnoses. Any one order needs 3.5 of them."""
    diseases = [Disease(f"d{i}", 1, (Rule(2 << i, 1.0),), ((i, 1.0),)) for i in range(6)]
    scenario = RuleScenario("gabcdef", [0.01, *[1] * 6], diseases, "once", signs=[Sign(str(i), 1) for i in range(6)])
    tree, order = Planner(scenario).solve(budget=Budget(PATIENT))
    assert (tree.score, order.score) == pytest.approx((1.01, 3.5))
    assert 0.9 < lower_bound(scenario, Objective()) <= tree.score


def test_a_policy_for_the_whole_pathway_hears_of_one_patients_past():
    scenario = DOCTORS5.changed(**SIGNS | WAITS)
    case = Case.of(scenario, ["oncologist"], ["lump", "heart"], [], 7.0)
    policy = Translated(scenario.wandering, scenario, case.ahead, case.history_in(scenario))
    now = case.ahead.blank()
    later = now.after(np.array([1]), np.array([1.5]), now.found)  # the cardiologist
    assert policy.translate(now).found.tolist() == [[False, False, True]]
    whole = policy.translate(later)
    assert (whole.visits[0, :3].tolist(), whole.seen[0], whole.spent[0]) == ([3, 1, -1], 0b01010, 8.5)
    assert whole.found.tolist() == [[False, True, True]]
