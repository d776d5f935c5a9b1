"""Exact, sampled and simulated outcomes of policies that read their patients' histories."""

import numpy as np
import pytest

from rarediag.envs import PathwayEnv
from rarediag.envs.batched import BatchedPathways
from rarediag.envs.export import StateNumbers, exported
from rarediag.evaluation.evaluate import evaluate
from rarediag.evaluation.outline import outline
from rarediag.evaluation.sampling import follow_sampled_patients, follow_sampled_routes
from rarediag.model import Order, Policy, load_scenario
from rarediag.model.findings import every_result
from rarediag.model.mdp import sample_scores
from rarediag.model.sets import members, pack, scramble
from rarediag.planning.planner import Planner
from tests import tree_truth, truth


class Whim(Policy):
    """Arbitrary referrals, which change with everything that it reads."""

    def __init__(self, scenario, reads_signs=True, reads_cost=True, is_deterministic=False):
        self.n, self.unit = scenario.n, scenario.costs.mean()
        self.reads_signs, self.reads_cost, self.is_deterministic = reads_signs, reads_cost, is_deterministic

    def referrals(self, history):
        is_late = history.spent > 1.2345 * self.unit * np.bitwise_count(history.seen)
        key = history.seen + 64 * pack(history.found) * self.reads_signs + 4096 * is_late * self.reads_cost
        weights = (scramble(key[:, None] * 8 + np.arange(self.n)) % 100 + 1.0) * ~members(history.seen, self.n)
        if self.is_deterministic:
            return np.eye(self.n)[weights.argmax(axis=1)]
        return weights / weights.sum(axis=1, keepdims=True)


def policies(scenario):
    order = Order(np.random.default_rng(0).permutation(scenario.n).tolist())
    return [order, scenario.wandering, Whim(scenario), Whim(scenario, reads_cost=False, is_deterministic=True)]


@pytest.mark.parametrize("seed", range(32))
def test_exact_outcomes_agree_with_brute_force(seed):
    scenario = tree_truth.branching_scenario(seed)
    for policy in policies(scenario):
        totals, visits, ended, unexplained = map(np.array, zip(*tree_truth.endings(scenario, policy), strict=True))
        found, cost = evaluate(scenario, policy, percentiles=True), tree_truth.distribution(scenario, policy)
        diagnosed = ended if scenario.last_rule else ended - unexplained
        assert found.cost.exact
        assert (found.cost.mean, found.cost.variance) == pytest.approx(truth.moments(*cost))
        assert found.cost.cvar(0.2) == pytest.approx(truth.worst_mean(*cost, 0.2))
        assert found.by_consultation == pytest.approx(np.bincount(visits - 1, diagnosed.sum(axis=1), scenario.n))
        assert found.by_disease.mean == pytest.approx(totals @ ended / scenario.prevalence)
        assert found.by_disease.unexplained == pytest.approx(unexplained.sum(axis=0) / scenario.prevalence)
        for shares, p90 in zip((ended / scenario.prevalence).T, found.by_disease.p90, strict=True):
            assert shares[totals < p90 * (1 - 1e-9)].sum() < 0.9 <= shares[totals <= p90 * (1 + 1e-9)].sum() + 1e-9


@pytest.mark.parametrize("seed", range(32))
def test_sampled_outcomes_agree_with_exact_ones_within_their_error(seed):
    scenario = tree_truth.branching_scenario(seed)
    for sample, policy in (follow_sampled_patients, Whim(scenario)), (follow_sampled_routes, Whim(scenario, False)):
        exact, sampled = evaluate(scenario, policy), sample(scenario, policy, 3e6)
        assert not sampled.cost.exact
        assert abs(sampled.cost.mean - exact.cost.mean) <= 4 * sampled.cost.error + 1e-9 * exact.cost.mean
        assert sampled.cost.error < 0.012 * exact.cost.mean
        assert sampled.by_consultation == pytest.approx(exact.by_consultation, abs=0.02)
        assert sampled.unexplained == pytest.approx(exact.unexplained, abs=0.02)


@pytest.mark.parametrize("seed", [4, 5, 9, 12, 16, 17, 22, 28, 29, 30, 31])
def test_the_batched_environment_and_the_tables_have_the_same_dynamics(seed):
    scenario = tree_truth.branching_scenario(seed)
    policy = Whim(scenario, reads_cost=False, is_deterministic=True)
    exact = evaluate(scenario, policy).cost

    env = BatchedPathways(scenario, 200)
    env.seed(seed)
    observations, paid = env.reset(), 0.0
    for _ in range(300):
        observations, rewards, *_ = env.step(policy.referrals(env.encoder.history(observations)).argmax(axis=1))
        paid -= rewards.sum()
    assert (-env.total_reward / env.episodes, paid / env.episodes) == pytest.approx((exact.mean, exact.mean), rel=0.02)

    seen, found = every_result(StateNumbers(scenario).asked[:-1])
    states = env.encoder.history(np.hstack([members(seen, scenario.n), found]))
    assert StateNumbers(scenario).of(states).tolist() == list(range(len(seen)))
    costs = -sample_scores(
        exported(scenario), policy.referrals(states).cumsum(axis=1), 60_000, np.random.default_rng(0)
    )
    assert (costs.mean(), costs.std()) == pytest.approx((exact.mean, exact.std), abs=0.015 * exact.mean)


def test_one_environment_shows_signs_the_cost_and_who_stays_undiagnosed():
    scenario = tree_truth.branching_scenario(30)
    policy, env = Whim(scenario, is_deterministic=True), PathwayEnv(scenario, observe_cost=True)
    exact, totals, diagnosed = evaluate(scenario, policy), [], []
    for seed in range(2500):
        (observation, info), ended, spent = env.reset(seed=seed), False, 0.0
        while not ended:
            history = env.encoder.history(observation[None])
            history.spent[:] = observation[-1] * scenario.visit_costs.highest.sum()
            assert history.spent[0] == pytest.approx(spent, rel=1e-5)
            observation, reward, ended, _, info = env.step(policy.referrals(history).argmax())
            spent -= reward
        totals.append(spent)
        diagnosed.append(info["diagnosed"])
    assert np.mean(totals) == pytest.approx(exact.cost.mean, rel=0.04)
    assert 0.05 < 1 - np.mean(diagnosed) == pytest.approx(exact.unexplained, abs=0.03)


def test_the_first_branches_of_a_tree_by_hand():
    """The dermatologist's sign shows in 0.8, 0.8, 0.05, 0.4 and 0.05 of five equally common diseases."""
    scenario = load_scenario("signs10")
    root = outline(scenario, Planner(scenario).solve()[0].policy)
    without, found = root.branches
    assert (root.specialist, without.absent, found.found) == ("dermatologist", *[["dermatologist sign"]] * 2)
    assert (without.share, found.share) == pytest.approx((0.58, 0.42))
    assert dict(found.diseases) == pytest.approx({"disease 1": 8 / 21, "disease 2": 8 / 21, "disease 4": 4 / 21})
    assert found.chance == pytest.approx(0.8 * 8 / 21)


@pytest.mark.parametrize("seed", [4, 5, 8, 12, 13, 15])
def test_a_drawn_tree_accounts_for_every_patient(seed):
    scenario = tree_truth.branching_scenario(seed)
    policy = Whim(scenario, is_deterministic=True)
    level, diagnosed, hidden = [outline(scenario, policy)], [], 0.0
    for _ in range(scenario.n):
        diagnosed.append(sum(branch.share * branch.chance for branch in level))
        hidden += sum(branch.not_shown for branch in level)
        level = [child for branch in level for child in branch.branches]
    assert hidden < 0.02
    assert diagnosed == pytest.approx(evaluate(scenario, policy).by_consultation, abs=hidden + 1e-9)
