"""Learning on a scenario of specialists."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from rarediag.agents.learner import Learner
from rarediag.agents.referrals import AgentPolicy
from rarediag.envs.encoder import Encoder
from rarediag.envs.export import require_exportable, require_few_specialists
from rarediag.evaluation.distribution import DEFAULT_TAIL, Distribution
from rarediag.evaluation.evaluate import WORK, evaluate, exact_outcomes
from rarediag.evaluation.objective import Objective
from rarediag.model import Order, Policy, Scenario
from rarediag.model.patients import sample_costs, simplified
from rarediag.planning.yardstick import Yardstick, baseline, regret
from rarediag.runs.folder import Settings
from rarediag.runs.tasks.task import Measurement, Task

CURVE_WORK = 4 * WORK  # for the exact columns of a tree's curves, all points together
FRONTIER_ALPHAS = [*(k / 8 for k in range(32)), 4.0, 6.0, 10.0]


class PathwayTask(Task):
    def __init__(self, settings: Settings, scenario: Scenario) -> None:
        self.scenario, self.encoder, self._objective = scenario, Encoder(scenario), settings.objective
        super().__init__(settings, self.encoder.q_range)
        self._known: tuple[list[int], Distribution | None] = [], None  # the last order, and its cost
        if self.algorithm.is_tabular:
            (require_few_specialists if self.algorithm.learns_frontier else require_exportable)(scenario)

    def _env(self) -> Any:
        if self.algorithm.is_tabular or self.algorithm.learns_frontier:
            return self.scenario
        from rarediag.envs.batched import BatchedPathways

        return BatchedPathways(self.scenario, self.settings.n_envs)

    def policy(self, agent: Learner, samples: bool = False) -> AgentPolicy:
        return AgentPolicy(agent.policy, self.encoder, samples)

    def measure(self, agent: Learner, rng: np.random.Generator, hint: Any) -> tuple[Measurement, Any]:
        """The hint is the last order."""
        scenario = self.scenario.merged[0]
        policy = simplified(scenario, self.policy(agent), hint or ())
        hint = policy.specialists if isinstance(policy, Order) else None
        cost = self._exact_cost(policy)
        score = math.nan
        if cost:
            score = self._objective.score(cost) if self._objective.allows(cost) else math.inf
        if self.samples(agent):
            policy = self.policy(agent, samples=True)
            cost = self._exact_cost(policy)
        patients = self.settings.evaluation.patients
        if cost and scenario.branches:  # the same as following them, and sooner
            rewards = -rng.choice(cost.costs, patients, p=cost.shares)
        else:
            rewards = -sample_costs(scenario, policy, patients, rng)
        return Measurement(rewards, *((-cost.mean, cost.variance) if cost else (math.nan, math.nan)), score), hint

    def _exact_cost(self, policy: Policy) -> Distribution | None:
        order = policy.specialists if isinstance(policy, Order) else []
        if order and order == self._known[0]:
            return self._known[1]
        work = min(CURVE_WORK / self.settings.evaluation.points, WORK) if self.scenario.branches else WORK
        outcomes = exact_outcomes(self.scenario, policy, work)
        cost = outcomes.cost if outcomes else None
        if order:
            self._known = order, cost
        return cost

    def summary(self, agent: Learner, last: Measurement) -> dict[str, Any]:
        policy = self.policy(agent)
        assessment = self._yardstick.assess(policy, self._objective, DEFAULT_TAIL)
        if self.samples(agent):
            cost = evaluate(self.scenario, self.policy(agent, samples=True)).cost
            assessment = assessment.but(sampling=baseline(cost, self._objective, DEFAULT_TAIL))
        summary = assessment.record()
        if not policy.is_actor:
            start = policy.learned_costs(self.scenario.blank())[0, self.scenario.indices(assessment.order)[0]]
            summary["learned"] = {"mean": start.mean(), "variance": start.var() if len(start) > 1 else None}
        if self.algorithm.learns_frontier:
            summary["learned_frontier"] = self._learned_frontier(agent)
        return summary

    @property
    def best_score(self) -> float:
        return self._yardstick.optimum(self._objective).score

    def regret(self, score: float) -> float:
        return math.nan if math.isnan(score) else regret(score, self.best_score)

    @cached_property
    def _yardstick(self) -> Yardstick:
        return Yardstick(self.scenario)

    def _learned_frontier(self, agent: Learner) -> list[dict[str, Any]]:
        """Each policy that the agent hands over as α rises, from the α at which it first does."""
        points = {}
        for alpha in FRONTIER_ALPHAS:
            if (aim := self.aimed(agent, Objective(alpha)).policy.aim) not in points:
                cost = evaluate(self.scenario, self.policy(agent), WORK / 8).cost
                points[aim] = {"alpha": alpha, "mean": cost.mean, "variance": cost.variance, "exact": cost.exact}
        self.aimed(agent)
        return list(points.values())
