from dataclasses import replace
from itertools import permutations

import numpy as np
import pytest

from rarediag.cohort.bif import bif_text
from rarediag.cohort.description import kaplan_meier
from rarediag.cohort.network import Estimator, fit_network
from rarediag.cohort.pathways import Cohort
from rarediag.cohort.posteriors import Tallies, Unnamed
from rarediag.cohort.recovery import errors
from rarediag.cohort.simulation import joined, random_referrals, simulate
from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.evaluate import evaluate
from rarediag.evaluation.objective import Objective
from rarediag.evaluation.orders import order_cost
from rarediag.model import Disease, Order, Rule, RuleScenario, load_scenario
from rarediag.model.generate import random_scenario
from rarediag.planning.advice import Case, planned_options
from rarediag.planning.bounds import lower_bound
from rarediag.planning.budget import Budget
from rarediag.planning.orders.planner import OrderPlanner

DOCTORS5 = load_scenario("doctors5")
# a! | a! | a b! | a b | a | b a c!   (! is a diagnosis)
SMALL = Cohort(
    "abc",
    [],
    np.array([0, 0, 0, 1, 0, 1, 0, 1, 0, 2]),
    np.array([1, 1, 2, 2, 1, 3]),
    np.array([1, 1, 1, 0, 0, 1]) > 0,
    np.full(6, -1),
)
STEPS = np.array([0, 0, 0, 0b001, 0b011]), np.array([0, 1, 2, 1, 2])  # a, b, c, a then b, and the last


def log_of(scenario, patients, seed=0, **options):
    return joined(simulate(scenario, scenario.wandering, patients, seed, **options))


def test_the_thesiss_estimators_by_hand():
    mle, dirichlet = (fit_network(SMALL, Estimator(name)) for name in ("mle", "dirichlet"))
    assert mle.hazards(*STEPS)[:, 0] == pytest.approx([2 / 5, 0, 0, 1 / 3, 1])
    assert dirichlet.hazards(*STEPS)[:, 0] == pytest.approx([3 / 7, 1 / 3, 1 / 2, 2 / 5, 1])
    assert mle.unguided(np.array([0, 0b100])) == pytest.approx(np.array([[5 / 6, 1 / 6, 0], [0.5, 0.5, 0]]))
    assert dirichlet.unguided(np.array([0]))[0] == pytest.approx([6 / 9, 2 / 9, 1 / 9])
    assert mle.support(*STEPS).tolist() == [5, 1, 0, 2, 1]


def test_a_diagnosis_at_a_return_visit_by_hand():
    # The last patient went back to b, who made the diagnosis. a and c, seen in between, did not.
    network = fit_network(replace(SMALL, meanwhile=np.array([0, 0, 0, 0, 0, 2])), Estimator("mle"))
    assert network.hazards(*STEPS)[:4, 0] == pytest.approx([2 / 5, 1, 0, 1 / 3])
    assert network.support(*STEPS).tolist() == [5, 1, 0, 2, 1]


def test_an_experts_prior_by_hand():
    prior = RuleScenario("cba", [1, 1, 1], [Disease("d", 1, (Rule(0b001, 0.9), Rule(0b100, 0.1)))])
    network = fit_network(SMALL, Estimator(prior=prior, prior_patients=5))
    assert network.hazards(np.array([0, 0]), np.array([2, 0]))[:, 0] == pytest.approx([(2 + 5 * 0.1) / (5 + 5), 0.9])


def test_a_step_that_nobody_took_does_not_look_attractive():
    scenario = RuleScenario("abcd", [1] * 4, [Disease("d", 1, (Rule(0b0001, 0.1), Rule(0b1000, 0.9)))])
    blocks = (simulate(scenario, Order(o), 300, 0) for o in ([0, 1, 3, 2], [1, 0, 3, 2]))
    cohort = joined(block for run in blocks for block in run)
    assert OrderPlanner(fit_network(cohort, Estimator())).solve().order[0] == 0
    assert OrderPlanner(fit_network(cohort, Estimator("dirichlet"))).solve().order[0] in (2, 3)


def test_censored_patients_with_no_name_enter_by_em():
    cohort = log_of(DOCTORS5, 150_000, dropout=0.2)
    with_em, without = (fit_network(c, Estimator()) for c in (cohort, cohort.take(np.flatnonzero(cohort.diagnosed))))
    assert with_em.prevalence == pytest.approx([1 / 3] * 3, abs=0.01)
    assert errors(DOCTORS5, DOCTORS5.wandering, with_em)[1] < 0.25 * errors(DOCTORS5, DOCTORS5.wandering, without)[1]


def test_simulated_dropout_and_random_transitions():
    referrals = random_referrals(5, seed=3)
    cohort = joined(simulate(DOCTORS5, referrals, 100_000, 0, dropout=0.3))
    assert np.bincount(cohort.specialist[cohort.starts]) / 100_000 == pytest.approx(
        referrals.chances(np.array([0]))[0], abs=0.005
    )
    assert np.mean(cohort.length[~cohort.diagnosing[cohort.starts]] == 1) == pytest.approx(0.3, abs=0.005)
    truth = evaluate(DOCTORS5, referrals).cost.mean
    shares = kaplan_meier(cohort.length, cohort.diagnosed, np.arange(5)).diagnosed
    assert (1 - shares).sum() == pytest.approx(truth, rel=0.01)
    assert not np.allclose(referrals.chances(np.array([0])), random_referrals(5, seed=4).chances(np.array([0])))


@pytest.mark.parametrize("objective", [Objective(), Objective(1.5), Objective(cvar=0.3)])
def test_planning_on_a_fitted_network_agrees_with_brute_force(objective):
    network = fit_network(log_of(random_scenario(4, 5, 3, "once"), 3000, dropout=0.1), Estimator())
    best = min(objective.score(order_cost(network, order)) for order in permutations(range(5)))
    plan = OrderPlanner(network).solve(objective, budget=Budget(600))
    assert (plan.score, plan.proven) == (pytest.approx(best), True)
    assert 1 < lower_bound(network, objective) <= best
    costs = (order_cost(network, [3, 1, *order]) for order in permutations([0, 2, 4]))
    rest = min(objective.score(Distribution.of(cost.costs[2:] - 2, cost.shares[2:])) for cost in costs)
    options, _ = planned_options(Case.of(network, network.names([3, 1]), [], [], None), objective, Budget(600))
    assert objective.score(options[0].remaining) == pytest.approx(rest)


def test_forty_specialists_store_only_what_was_seen():
    cohort = log_of(random_scenario(0, 40, 30), 500, dropout=0.1)
    assert len(fit_network(cohort, Estimator()).steps.keys) <= len(cohort.specialist)


@pytest.mark.parametrize(("others", "rest"), [(100, "few"), (2000, "other diseases")])
def test_a_long_table_of_steps_takes_more_patients_to_earn(others, rest):
    disease = np.repeat([0, 1], [others, 6])
    orders = np.random.default_rng(0).random((len(disease), 40)).argsort(axis=1)[:, :30]
    names, length = [f"s{i}" for i in range(40)], np.full(len(disease), 30)
    cohort = Cohort(names, ["many", "few"], orders.ravel(), length, length > 0, disease)
    assert fit_network(cohort, Estimator()).diseases == ("many", rest)


@pytest.mark.filterwarnings("ignore")
def test_pgmpy_reads_the_network_and_infers_the_same():
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import BIFReader

    drawn = random_scenario(1, 4, 3, "once")
    scenario, referrals = (
        RuleScenario(["a {b}", "é;", "table", "a b"], [1] * 4, drawn.entries, "once"),
        random_referrals(4, 0),
    )
    model = BIFReader(string=bif_text(scenario, referrals)).get_model()
    assert model.check_model()
    inferred = [VariableElimination(model).query([f"Diagnosed{k}"], show_progress=False).values[1] for k in range(1, 5)]
    assert inferred == pytest.approx(evaluate(scenario, referrals).by_consultation.cumsum(), abs=1e-9)


def test_unnamed_patients_are_shared_out_by_bayes_rule():
    hazards, prevalence = np.array([[0.1, 0.5, 0.2], [0.9, 0.3, 0.4]]), np.array([0.5, 0.2, 0.3])
    named = Tallies(np.ones((2, 3)), np.zeros((2, 3)), np.array([1.0, 2, 3]))
    # One missed at step 0 and was diagnosed at step 1; the other missed at step 1.
    tallies = Unnamed(np.array([0, 3, 1]), np.array([2, 3])).added_to(named, hazards, prevalence)
    first, second = np.array([0.405, 0.03, 0.096]) / 0.531, np.array([0.05, 0.14, 0.18]) / 0.37
    np.testing.assert_allclose(tallies.misses, [1 + first, 1 + second])
    np.testing.assert_allclose(tallies.diagnoses, [np.zeros(3), first])
    np.testing.assert_allclose(tallies.patients, named.patients + first + second)
