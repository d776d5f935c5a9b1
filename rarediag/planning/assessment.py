"""How an order fares: against the best one, simple heuristics and wandering, and disease by disease."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

import numpy as np

from rarediag.evaluation.log_evidence import evidence, is_validated
from rarediag.evaluation.objective import MEAN, TIE, Objective
from rarediag.evaluation.outcomes import Outcomes, last_rule_shares, order_outcomes, stochastic_outcomes, survival
from rarediag.model import Scenario
from rarediag.planning.budget import Budget
from rarediag.planning.orders.heuristics import most_needed_order
from rarediag.planning.orders.planner import Plan, Planner

YARDSTICK_SECONDS = 0.5


class Yardstick:
    """What orders on one scenario are measured against. Each piece is worked out once, and the same every time."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self.planner = Planner(scenario)
        self.plans: dict[Objective, Plan] = {}

    def optimum(self, objective: Objective) -> Plan:
        if objective not in self.plans:
            self.plans[objective] = self.planner.solve(objective, budget=Budget(YARDSTICK_SECONDS, clock=False))
        return self.plans[objective]

    @cached_property
    def wandering(self) -> Outcomes:
        return stochastic_outcomes(self.scenario, self.scenario.wandering)

    @cached_property
    def heuristics(self) -> dict[str, list[int]]:
        return {"greedy": self.planner.greedy, "most_needed_first": most_needed_order(self.scenario)}

    def summary(self, order: Sequence[int], objective: Objective, tail: float) -> dict[str, Any]:
        """The keys of summary.json that `train`, `solve` and `evaluate` share. Each `cvar` is of that `tail`."""
        cost = order_outcomes(self.scenario, order).cost
        summary = {
            "objective": {"name": objective.name, **asdict(objective), "tail": tail},
            "order": self.scenario.names(order),
            "cost": cost.described(tail),
            "score": objective.score(cost),
            "regret": regret(objective.score(cost), self.optimum(objective).score),
            "last_rule_share": float(last_rule_shares(self.scenario, order) @ self.scenario.prevalence),
            "dominated": self.optimum(MEAN).cost.dominates(cost),
            "notes": list(self.scenario.notes),
            "optimum": self._plan_summary(self.optimum(objective), tail),
            "mean_optimum": self._plan_summary(self.optimum(MEAN), tail),
            "wandering": self.baseline(self.wandering, objective, tail),
        }
        for name, simple in self.heuristics.items():
            baseline = self.baseline(order_outcomes(self.scenario, simple), objective, tail)
            summary[name] = {"order": self.scenario.names(simple), **baseline}
        if is_validated(self.scenario):  # `cost` becomes the held-out estimate
            return summary | {"network_cost": summary["cost"]} | evidence(self.scenario, order, tail)
        return summary

    def baseline(self, outcomes: Outcomes, objective: Objective, tail: float) -> dict[str, Any]:
        cost = outcomes.cost.described(tail)
        return {"cost": cost, "score": objective.score(outcomes.cost), "exact": outcomes.exact}

    def by_disease(self, order: Sequence[int]) -> dict[str, Any]:
        """Columns with a row for each disease, the commonest first."""
        scenario = self.scenario
        undiagnosed, spent = survival(scenario, order), np.cumsum(scenario.costs[list(order)])
        shares = -np.diff(undiagnosed, axis=0)
        mean = spent @ shares
        columns = {
            "disease": np.array(scenario.diseases, dtype=object),
            "prevalence": scenario.prevalence,
            "mean": mean,
            "std": np.sqrt(np.maximum(((spent[:, None] - mean) ** 2 * shares).sum(axis=0), 0)),
            "p90": spent[np.argmax(undiagnosed[1:] <= 0.1 + 1e-9, axis=0)],
            "last_rule_share": last_rule_shares(scenario, order),
            "wandering_mean": self.wandering.by_disease,
            "mean_optimum_mean": order_outcomes(scenario, self.optimum(MEAN).order).by_disease,
        }
        commonest = np.argsort(-scenario.prevalence, kind="stable")
        return {name: column[commonest].tolist() for name, column in columns.items()}

    def _plan_summary(self, plan: Plan, tail: float) -> dict[str, Any]:
        return {
            "order": self.scenario.names(plan.order),
            "cost": plan.cost.described(tail),
            "score": plan.score,
            "proven": plan.proven,
            "lower_bound": plan.lower_bound,
        }


def regret(score: float, best: float) -> float:
    return score / best - 1 if abs(score - best) > TIE * best else 0.0
