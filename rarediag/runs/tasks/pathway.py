"""Learning on a scenario of specialists."""

import math
from typing import Any

import numpy as np

from rarediag.agents.learner import Learner
from rarediag.envs.spaces import SeenSet
from rarediag.envs.tables import require_exportable
from rarediag.evaluation.distribution import DEFAULT_TAIL, Distribution
from rarediag.evaluation.outcomes import fits_exactly, order_outcomes, stochastic_outcomes
from rarediag.model import Scenario
from rarediag.model.patients import sample_order, sample_pathways
from rarediag.planning.assessment import Yardstick
from rarediag.runs.folder import Settings
from rarediag.runs.policy import Policy
from rarediag.runs.tasks.task import Measurement, Task


class PathwayTask(Task):
    def __init__(self, settings: Settings, scenario: Scenario) -> None:
        super().__init__(settings, SeenSet.of(scenario).q_range)
        self.scenario, self._objective = scenario, settings.objective
        self._known: tuple[list[int], Distribution] | None = None
        if self.algorithm.is_tabular:
            require_exportable(scenario)

    def _env(self) -> Any:
        if self.algorithm.is_tabular:
            return self.scenario
        from rarediag.envs.batched import BatchedPathways

        return BatchedPathways(self.scenario, self.settings.n_envs)

    def measure(self, agent: Learner, rng: np.random.Generator, hint: Any) -> tuple[Measurement, Any]:
        scenario, policy = self.scenario.merged[0], Policy(agent, self.scenario.specialists)
        order = policy.revised(hint) if hint else policy.order()
        if self._known is None or self._known[0] != order:
            self._known = order, order_outcomes(scenario, order).cost
        cost, patients = self._known[1], self.settings.evaluation.patients
        score = self._objective.score(cost) if self._objective.allows(cost) else math.inf
        if not self.samples(agent):
            return Measurement(-sample_order(scenario, order, patients, rng), -cost.mean, cost.variance, score), order
        rewards = -sample_pathways(scenario, policy.referrals, patients, rng).cost
        if not fits_exactly(scenario):
            return Measurement(rewards, score=score), order
        cost = stochastic_outcomes(scenario, policy.referrals).cost
        return Measurement(rewards, -cost.mean, cost.variance, score), order

    def summary(self, agent: Learner, last: Measurement) -> tuple[dict[str, Any], float]:
        yardstick, policy = Yardstick(self.scenario), Policy(agent, self.scenario.specialists)
        summary = yardstick.summary(order := policy.order(), self._objective, DEFAULT_TAIL)
        if self.samples(agent):
            outcomes = stochastic_outcomes(self.scenario, policy.referrals)
            summary["sampling"] = yardstick.baseline(outcomes, self._objective, DEFAULT_TAIL)
        if (learned := policy.learned_costs(0)) is not None:
            start = learned[order[0]]
            summary["learned"] = {"mean": start.mean(), "variance": start.var() if len(start) > 1 else None}
        return summary, summary["optimum"]["score"]
