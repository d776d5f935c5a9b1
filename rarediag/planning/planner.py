"""The best policy for an objective: an order where news cannot help, else a proven tree, else one that looks ahead."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from rarediag.evaluation.evaluate import WORK, evaluate
from rarediag.evaluation.loss import Loss
from rarediag.evaluation.objective import MEAN, Objective
from rarediag.evaluation.outcomes import Outcomes
from rarediag.model import Order, Policy, Scenario
from rarediag.planning.base import BasePlanner, Hints
from rarediag.planning.bounds import lower_bound
from rarediag.planning.budget import Budget
from rarediag.planning.orders.heuristics import descend
from rarediag.planning.orders.planner import SECONDS, OrderPlanner
from rarediag.planning.orders.refining import refined
from rarediag.planning.plan import Frontier, Plan, Plans, unbeaten
from rarediag.planning.trees.exact import TreeSolver
from rarediag.planning.trees.growing import grown_tree

ORDER_SHARE = 0.25  # of the time, for the best order, where a tree may beat it
FRONTIER_TARGETS = 16


class Planner(BasePlanner):
    """Plans for one scenario. `work` is what it may spend on the outcomes of each plan."""

    def __init__(self, scenario: Scenario, work: float = WORK) -> None:
        self._whole, self._work = scenario, work
        self.scenario = scenario.merged[0]
        self.orders, self._trees = OrderPlanner(scenario), TreeSolver(self.scenario)
        self._relaxed_bound = cache(lambda objective: lower_bound(self.scenario, objective))

    @property
    def simple_orders(self) -> dict[str, list[int]]:
        return {"greedy": self.orders.greedy, "most_needed_first": self.orders.most_needed}

    def orders_suffice(self, objective: Objective) -> bool:
        scenario = self.scenario
        cost_so_far_matters = scenario.visit_costs.vary and not objective.is_mean
        return not scenario.signs and scenario.adherence == 1 and not cost_so_far_matters

    def solve(
        self, objective: Objective = MEAN, first: Sequence[int] = (), budget: Budget | None = None, hints: Hints = ()
    ) -> Plans:
        budget = budget or Budget(SECONDS)
        if objective.max_variance is not None:
            return self._within(objective, budget, hints)
        if self.orders_suffice(objective):
            order = self._best_order(objective, first, budget, hints)
            return Plans(order, order)
        order = self._best_order(objective, first, budget.part(ORDER_SHARE), hints)
        bound = 0.0
        if objective.is_mixed:  # no one loss serves it, so the tree for its α is only a guess
            guess = self.solve(Objective(objective.alpha), first, budget).best
            plan = self._plan(guess.policy, objective)
        elif solution := self._trees.solve(objective, first, budget):
            bound = solution.bound
            plan = self._plan(solution.policy, objective, bound)
            if plan.proven:
                if not plan.cost.exact:  # the solver's score is exact even where the outcomes are sampled
                    plan = replace(plan, score=solution.score)
                return Plans(plan, order)
        else:
            policy = self._looking_ahead(objective.loss_at(order.cost), order.order, first, budget)
            plan = self._plan(policy, objective)
        best = plan if objective.prefers(plan.cost, order.cost) else replace(order, bound=bound)
        return Plans(best, order)

    def minimise(self, loss: Loss, budget: Budget) -> tuple[Policy, bool]:
        """The policy of least expected loss, and whether that is proven."""
        if solution := self._trees.solve(loss, (), budget):
            return solution.policy, True
        start = self.orders.solve(MEAN, (), budget.part(ORDER_SHARE)).order
        order, _ = descend(self.scenario, self.scenario.prevalence, loss, start, 0, budget)
        return self._looking_ahead(loss, order, (), budget), False

    def lower_bound(self, plan: Plan, objective: Objective) -> float:
        return plan.score if plan.proven else min(plan.score, max(plan.bound, self._relaxed_bound(objective)))

    def frontier(self, budget: Budget | None = None, hints: Hints = (), known: Iterable[Plan] = ()) -> Frontier:
        """Of trees it is never complete: it holds the `known` ones, and those that are best for some target."""
        budget = budget or Budget(SECONDS)
        if not self.scenario.branches:
            return self.orders.frontier(budget, hints)
        return Frontier(unbeaten([*known, *self._trade_offs(budget, hints)]), complete=False)

    def outcomes(self, policy: Policy, work: float, percentiles: bool = False) -> Outcomes:
        return evaluate(self._whole, policy, work, percentiles)

    def _trade_offs(self, budget: Budget, hints: Hints) -> list[Plan]:
        """The best trees for a range of targets or, if they are out of reach, the best orders."""
        orders = self.orders.frontier(budget.part(ORDER_SHARE), hints).points
        quickest, steadiest = orders[0].cost, orders[-1].cost
        targets = np.linspace(quickest.mean - 2 * quickest.std, steadiest.mean + steadiest.std, FRONTIER_TARGETS)
        # In the order of the golden ratio, the first few targets already span the range, in case time runs out.
        spread_out = targets[np.argsort(np.arange(FRONTIER_TARGETS) * 0.618 % 1)]
        plans = []
        for target in -math.inf, *spread_out.tolist():
            if solution := self._trees.solve(Loss(target), (), budget):
                plans.append(self._plan(solution.policy, MEAN, work=self._work / FRONTIER_TARGETS))
        if len(plans) < 2:
            shown = orders[:: math.ceil(len(orders) / FRONTIER_TARGETS)]
            plans += [self._plan(point.policy, MEAN, work=self._work / FRONTIER_TARGETS) for point in shown]
        return plans

    def _within(self, objective: Objective, budget: Budget, hints: Hints) -> Plans:
        """The lowest mean under the bound on the variance, or else the nearest to it. It takes no opening."""

        def best(plans: Iterable[Plan]) -> Plan:
            return min(plans, key=lambda plan: objective.rank(plan.cost))

        frontier = self.orders.frontier(budget.part(0.5 if self.scenario.branches else 1), hints)
        order = best(frontier.points)
        if not self.scenario.branches:
            order = replace(order, bound=math.inf if frontier.complete else 0.0)
            return Plans(order, order)
        order = self._plan(order.policy, objective)
        return Plans(best([order, *self._trade_offs(budget, [order.order])]), order)

    def _best_order(self, objective: Objective, first: Sequence[int], budget: Budget, hints: Hints) -> Plan:
        scenario = self.scenario
        if scenario.adherence < 1 or (scenario.visit_costs.vary and not objective.is_mean):
            start = self.orders.solve(objective, first, budget.part(0.3), hints)
            return refined(scenario, objective, start.order, len(first), budget, self._work)
        plan = self.orders.solve(objective, first, budget, hints)
        if scenario.visit_costs.vary:  # the mean stands, but the spread is wider
            return replace(plan, cost=evaluate(scenario, plan.policy, self._work).cost)
        return plan

    def _looking_ahead(self, loss: Loss, order: list[int], first: Sequence[int], budget: Budget) -> Policy:
        if not self.scenario.signs:
            return Order(order)
        return grown_tree(self.scenario, loss, order, len(first), budget.part(0.9))

    def _plan(self, policy: Policy, objective: Objective, bound: float = 0.0, work: float | None = None) -> Plan:
        cost = evaluate(self.scenario, policy, work or self._work).cost
        return Plan.of(self.scenario, policy, cost, objective, bound)
