"""How a policy fares: against the best one, the best order, simple heuristics and wandering, and disease by disease."""

from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from rarediag.evaluation.assessment import Aim, Assessment, Baseline, Cost, Optimum
from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.evaluate import WORK, evaluate
from rarediag.evaluation.log_evidence import with_evidence
from rarediag.evaluation.objective import MEAN, TIE, Objective
from rarediag.evaluation.outcomes import Outcomes
from rarediag.model import Order, Policy, Scenario
from rarediag.model.patients import quiet_path
from rarediag.planning.budget import Budget
from rarediag.planning.plan import Plan, Plans
from rarediag.planning.sampled import planner_for

ORDER_SECONDS, TREE_SECONDS = 0.5, 3.0  # of counted work, to find the best policy


class Yardstick:
    """What policies on one scenario are measured against. Each piece is worked out once, and the same every time."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.planner = planner_for(scenario)
        self.plans: dict[Objective, Plans] = {}
        self._outcomes: dict[Policy, Outcomes] = {}

    def optimum(self, objective: Objective) -> Plan:
        if objective not in self.plans:
            seconds = ORDER_SECONDS if self.planner.orders_suffice(objective) else TREE_SECONDS
            self.plans[objective] = self.planner.solve(objective, budget=Budget(seconds, clock=False))
        return self.plans[objective].best

    def best_order(self, objective: Objective) -> Plan:
        self.optimum(objective)
        return self.plans[objective].order

    def outcomes(self, policy: Policy) -> Outcomes:
        if policy not in self._outcomes:
            self._outcomes[policy] = self.planner.outcomes(policy, WORK, percentiles=True)
        return self._outcomes[policy]

    @cached_property
    def wandering(self) -> Outcomes:
        return evaluate(self.scenario, self.scenario.wandering)

    @cached_property
    def heuristics(self) -> dict[str, tuple[list[int], Outcomes]]:
        orders = self.planner.simple_orders
        return {name: (order, self.planner.outcomes(Order(order), WORK / 4)) for name, order in orders.items()}

    def assess(self, policy: Policy, objective: Objective, tail: float) -> Assessment:
        """Each `cvar` in it is of the worst share `tail`."""
        scenario, outcomes = self.scenario, self.outcomes(policy)
        best, quickest = self.optimum(objective), self.optimum(MEAN)
        order = quiet_path(scenario, policy)
        score = best.score if policy is best.policy else objective.score(outcomes.cost)
        heuristics = {
            name: baseline(simple.cost, objective, tail, scenario.names(listed))
            for name, (listed, simple) in self.heuristics.items()
        }
        assessment = Assessment(
            objective=Aim(name=objective.name, **asdict(objective), tail=tail),
            order=scenario.names(order),
            cost=Cost.of(outcomes.cost, tail),
            score=score,
            regret=regret(score, best.score),
            branches=scenario.branches,
            last_rule_share=outcomes.unexplained if scenario.last_rule else 0.0,
            undiagnosed_share=0.0 if scenario.last_rule else outcomes.unexplained,
            dominated=quickest.cost.dominates(outcomes.cost),
            notes=list(scenario.notes),
            optimum=self._described(best, tail, self.planner.lower_bound(best, objective)),
            mean_optimum=self._described(quickest, tail, self.planner.lower_bound(quickest, MEAN)),
            best_order=self._described(self.best_order(objective), tail),
            wandering=baseline(self.wandering.cost, objective, tail),
            greedy=heuristics["greedy"],
            most_needed_first=heuristics["most_needed_first"],
        )
        return with_evidence(assessment, scenario)

    def by_disease(self, policy: Policy) -> dict[str, Any]:
        """Columns with a row for each disease, the commonest first."""
        scenario, own = self.scenario, self.outcomes(policy).by_disease
        columns = {
            "disease": np.array(scenario.diseases, dtype=object),
            "prevalence": scenario.prevalence,
            "mean": own.mean,
            "std": own.std,
            "p90": own.p90,
            "last_rule_share" if scenario.last_rule else "undiagnosed_share": own.unexplained,
            "wandering_mean": self.wandering.by_disease.mean,
            "mean_optimum_mean": self.outcomes(self.optimum(MEAN).policy).by_disease.mean,
        }
        if not scenario.has_hazards:
            # Each mean's error comes from the spread of all patients. A rare disease's own few would not show it.
            columns["error"] = self.outcomes(policy).cost.error / np.sqrt(scenario.prevalence)
        commonest = np.argsort(-scenario.prevalence, kind="stable")
        return {name: column[commonest].tolist() for name, column in columns.items()}

    def _described(self, plan: Plan, tail: float, bound: float | None = None) -> Optimum:
        names, cost = self.scenario.names(plan.order), Cost.of(plan.cost, tail)
        return Optimum(order=names, cost=cost, score=plan.score, proven=plan.proven, lower_bound=bound)


def baseline(cost: Distribution, objective: Objective, tail: float, order: list[str] | None = None) -> Baseline:
    return Baseline(order=order, cost=Cost.of(cost, tail), score=objective.score(cost), exact=cost.exact)


def regret(score: float, best: float) -> float:
    return score / best - 1 if abs(score - best) > TIE * best else 0.0
