"""The best order for an objective, and the mean–variance frontier, by the strongest method that the scenario allows."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.loss import Loss
from rarediag.evaluation.objective import MEAN, Objective
from rarediag.evaluation.orders import order_cost
from rarediag.model import Order, RuleScenario, Scenario
from rarediag.model.sets import sets_before
from rarediag.planning.base import Hints
from rarediag.planning.budget import Budget
from rarediag.planning.orders import search, set_dp, set_tables
from rarediag.planning.orders.heuristics import greedy_order, improve, most_needed_order, opening_with, order_work
from rarediag.planning.plan import Frontier, Plan, unbeaten
from rarediag.planning.targets import Corner, search_corners

SECONDS = 8.0
MAX_SET_SPECIALISTS = 24  # 25 bytes a set: 420 MB
MAX_FRONTIER_SPECIALISTS = 16
FRONTIER_ALPHAS = (0.5, 1.0, 2.0, 4.0)  # what stands in for a frontier that cannot be listed whole


class Candidate(NamedTuple):
    order: list[int]
    cost: Distribution

    def as_plan(self, objective: Objective = MEAN, bound: float = 0.0) -> Plan:
        return Plan(Order(self.order), self.order, self.cost, objective.score(self.cost), bound)


class OrderPlanner:
    """It takes each visit at its mean cost, and no patient strays. Its tables serve every objective and opening."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario.merged[0]
        self._waiting: np.ndarray | None = None
        self._tables: search.SearchTables | None = None

    @cached_property
    def greedy(self) -> list[int]:
        return greedy_order(self.scenario)

    @cached_property
    def most_needed(self) -> list[int]:
        return most_needed_order(self.scenario)

    def solve(
        self, objective: Objective = MEAN, first: Sequence[int] = (), budget: Budget | None = None, hints: Hints = ()
    ) -> Plan:
        """The best order that opens with `first`.

        It is never worse than any hint. Nor is it worse than greedy or most needed first, unless an opening leaves no
        time to try them.
        """
        budget = budget or Budget(SECONDS)
        orders = list(hints)
        if not first:
            orders = [self.greedy, self.most_needed, *orders]
        elif budget.grant(order_work(self.scenario) * self.scenario.n / 2) or not orders:
            orders = [greedy_order(self.scenario, first), self.most_needed, *orders]
        best = self._best(objective, (opening_with(first, order) for order in orders))
        found, bound = self._exact(objective, first, best, budget)
        if found:
            best = self._best(objective, [*found, best.order])
        if bound < math.inf and budget.operations > 4 * order_work(self.scenario):
            best = self._candidate(improve(self.scenario, objective, best.order, len(first), budget))
        return best.as_plan(objective, bound)

    def frontier(self, budget: Budget | None = None, hints: Hints = ()) -> Frontier:
        budget = budget or Budget(SECONDS)
        orders, complete = self._exact_frontier(budget.part(0.5))
        if not complete:
            orders += [list(order) for order in hints]
            for i, alpha in enumerate((0.0, *FRONTIER_ALPHAS)):
                share = 1 / (len(FRONTIER_ALPHAS) + 1 - i)
                orders.append(self.solve(Objective(alpha), (), budget.part(share), orders[-8:]).order)
        return Frontier(unbeaten(self._candidate(order).as_plan() for order in orders), complete)

    def _exact(
        self, objective: Objective, first: Sequence[int], known: Candidate, budget: Budget
    ) -> tuple[list[list[int]], float]:
        """Orders worth a look, and a lower bound on the score of all others."""
        if len(first) >= self.scenario.n - 1:
            return [], math.inf
        if not objective.is_mixed and (waiting := self._set_table(budget)) is not None:
            return self._over_sets(waiting, objective, first, budget)
        if tables := self._search_tables(budget):
            grade = (objective.score(known.cost), known.cost.mean, known.cost.variance)
            return search.search(self.scenario, tables, objective, first, [grade], budget.part(0.85))
        return [], 0.0

    def _over_sets(
        self, waiting: np.ndarray, objective: Objective, first: Sequence[int], budget: Budget
    ) -> tuple[list[list[int]], float]:
        costs, n = self.scenario.costs, self.scenario.n
        work = n * 2 ** (n - len(first) - 1)  # of one pass over the sets
        orders = []

        def minimise(loss: Loss) -> Corner:
            of_mean, of_square, centre, _ = loss.terms
            tie = set_dp.MEAN_TOTAL if of_square else set_dp.SQUARE_TOTAL
            orders.append(set_dp.best_order(waiting, costs, first, (of_mean, of_square, 0.0), tie, centre=centre))
            cost = self._candidate(orders[-1]).cost
            return Corner(cost.mean, cost.variance, loss.target)

        if not budget.grant(work * (2 if objective.alpha else 1)):
            return [], 0.0
        if objective.alpha:
            _, bound = search_corners(minimise, objective.alpha, lambda: budget.grant(work))
            return orders, bound
        tie = set_dp.SQUARE_TOTAL if objective.is_mean else set_dp.MEAN_TOTAL
        return [set_dp.best_order(waiting, costs, first, set_dp.TAIL_TOTAL, tie, objective.worst_share)], math.inf

    def _exact_frontier(self, budget: Budget) -> tuple[list[list[int]], bool]:
        n = self.scenario.n
        if n > MAX_FRONTIER_SPECIALISTS:
            return [], False
        if (waiting := self._set_table(budget)) is not None:
            if not budget.grant(20 * n * 2**n):
                return [], False
            orders = set_dp.frontier_orders(waiting, self.scenario.costs)
            return orders, bool(orders)
        if tables := self._search_tables(budget):
            orders, bound = search.search(self.scenario, tables, None, (), [(math.inf, 0.0, math.inf)], budget)
            return orders, bound == math.inf
        return [], False

    def _set_table(self, budget: Budget) -> np.ndarray | None:
        scenario = self.scenario
        if not isinstance(scenario, RuleScenario) or scenario.draw != "once" or scenario.n > MAX_SET_SPECIALISTS:
            return None
        if self._waiting is None and budget.grant(set_tables.table_work(scenario)):
            self._waiting = set_tables.waiting_by_set(scenario)
        return self._waiting

    def _search_tables(self, budget: Budget) -> search.SearchTables | None:
        size = search.table_size(self.scenario)
        rules = len(self.scenario.needs) if isinstance(self.scenario, RuleScenario) else 0
        work = size * self.scenario.n + 2**self.scenario.n * rules
        if self._tables is None and size <= search.MAX_TABLE and budget.grant(work):
            self._tables = search.search_tables(self.scenario)
        return self._tables

    def _candidate(self, order: list[int]) -> Candidate:
        if self._waiting is None:
            return Candidate(order, order_cost(self.scenario, order))
        return Candidate(order, Distribution.of_visits(self.scenario.costs[order], self._waiting[sets_before(order)]))

    def _best(self, objective: Objective, orders: Iterable[list[int]]) -> Candidate:
        best, *others = map(self._candidate, orders)
        for other in others:
            if objective.prefers(other.cost, best.cost):
                best = other
        return best
