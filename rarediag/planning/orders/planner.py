"""The best order for an objective, and the mean–variance frontier, by the strongest method that the scenario allows."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np

from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.objective import MEAN, TIE, Objective
from rarediag.evaluation.outcomes import order_outcomes
from rarediag.model import RuleScenario, Scenario
from rarediag.model.sets import sets_before
from rarediag.planning.budget import Budget
from rarediag.planning.hull import Corner, hull_corners
from rarediag.planning.orders import search, set_dp, set_tables
from rarediag.planning.orders.bounds import lower_bound
from rarediag.planning.orders.heuristics import greedy_order, improve, most_needed_order

SECONDS = 8.0
MAX_SET_SPECIALISTS = 24  # 25 bytes a set: 420 MB
MAX_FRONTIER_SPECIALISTS = 16
FRONTIER_ALPHAS = (0.5, 1.0, 2.0, 4.0)  # what stands in for a frontier that cannot be listed whole


class Candidate(NamedTuple):
    order: list[int]
    cost: Distribution


@dataclass(frozen=True)
class Plan:
    """`lower_bound` holds for every order with the same opening, and equals `score` when the plan is proven."""

    order: list[int]
    cost: Distribution
    score: float
    proven: bool
    lower_bound: float


class Frontier(NamedTuple):
    """Orders by rising mean and falling variance. Unless `complete`, others may lie between them or beat them."""

    points: list[Candidate]
    complete: bool


class Planner:
    """Plans for one scenario. Its tables are built once, and serve every objective and opening."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario.merged[0]
        self._waiting: np.ndarray | None = None
        self._tables: search.Tables | None = None

    @cached_property
    def greedy(self) -> list[int]:
        return greedy_order(self.scenario)

    def solve(
        self,
        objective: Objective = MEAN,
        first: Sequence[int] = (),
        budget: Budget | None = None,
        hints: Iterable[Sequence[int]] = (),
    ) -> Plan:
        """The best order that opens with `first`. It is never worse than greedy, most needed first or any hint."""
        budget = budget or Budget(SECONDS)
        if objective.max_variance is not None:
            return self._within(objective, self.frontier(budget, hints))
        greedy = greedy_order(self.scenario, first) if first else self.greedy
        orders = [greedy, most_needed_order(self.scenario), *hints]
        best = self._best(objective, ([*first, *(i for i in order if i not in first)] for order in orders))
        found, bound = self._exact(objective, first, best, budget)
        best = self._best(objective, [*found, best.order])
        if bound == math.inf:
            score = objective.score(best.cost)
            return Plan(best.order, best.cost, score, True, score)
        best = self._candidate(improve(self.scenario, objective, best.order, len(first), budget))
        score = objective.score(best.cost)
        return Plan(best.order, best.cost, score, False, min(score, max(bound, lower_bound(self.scenario, objective))))

    def frontier(self, budget: Budget | None = None, hints: Iterable[Sequence[int]] = ()) -> Frontier:
        budget = budget or Budget(SECONDS)
        orders, complete = self._exact_frontier(budget.part(0.5))
        if not complete:
            orders += [list(order) for order in hints]
            for i, alpha in enumerate((0.0, *FRONTIER_ALPHAS)):
                share = 1 / (len(FRONTIER_ALPHAS) + 1 - i)
                orders.append(self.solve(Objective(alpha), (), budget.part(share), orders[-8:]).order)
        return Frontier(_unbeaten(map(self._candidate, orders)), complete)

    def _within(self, objective: Objective, frontier: Frontier) -> Plan:
        """The frontier's first point under the bound on the variance, or else its nearest. It takes no opening."""
        order, cost = next((point for point in frontier.points if objective.allows(point.cost)), frontier.points[-1])
        bound = cost.mean if frontier.complete else min(cost.mean, lower_bound(self.scenario, MEAN))
        return Plan(order, cost, cost.mean, frontier.complete, bound)

    def _exact(
        self, objective: Objective, first: Sequence[int], known: Candidate, budget: Budget
    ) -> tuple[list[list[int]], float]:
        """Orders worth a look, and a lower bound on the score of all others."""
        if len(first) >= self.scenario.n - 1:
            return [], math.inf
        if (waiting := self._set_table(budget)) is not None:
            return self._over_sets(waiting, objective, first, budget)
        if tables := self._search_tables(budget):
            verdict = (objective.score(known.cost), known.cost.mean, known.cost.variance)
            return search.search(self.scenario, tables, objective, first, [verdict], budget.part(0.85))
        return [], 0.0

    def _over_sets(
        self, waiting: np.ndarray, objective: Objective, first: Sequence[int], budget: Budget
    ) -> tuple[list[list[int]], float]:
        costs, work = self.scenario.costs, self.scenario.n * 2 ** (self.scenario.n - len(first) - 1)

        def minimise(direction: tuple[float, float]) -> Corner:
            tie = set_dp.MEAN_TOTAL if direction[1] else set_dp.SQUARE_TOTAL
            order, cost = self._candidate(set_dp.best_order(waiting, costs, first, (*direction, 0.0), tie))
            return Corner((cost.mean, cost.variance + cost.mean**2), direction, order)

        if not budget.grant(work * (2 if objective.alpha else 1)):
            return [], 0.0
        if objective.alpha:
            corners, bound = hull_corners(minimise, objective.alpha, lambda: budget.grant(work))
            return [corner.order for corner in corners], bound
        tie = set_dp.SQUARE_TOTAL if objective.is_mean else set_dp.MEAN_TOTAL
        return [set_dp.best_order(waiting, costs, first, set_dp.TAIL_TOTAL, tie, objective.worst_share)], math.inf

    def _exact_frontier(self, budget: Budget) -> tuple[list[list[int]], bool]:
        n = self.scenario.n
        if n > MAX_FRONTIER_SPECIALISTS:
            return [], False
        if (waiting := self._set_table(budget)) is not None:
            orders = budget.grant(20 * n * 2**n) and set_dp.frontier_orders(waiting, self.scenario.costs)
            return orders or [], bool(orders)
        if tables := self._search_tables(budget):
            orders, bound = search.search(self.scenario, tables, None, (), [(math.inf, 0.0, math.inf)], budget)
            return orders, bound == math.inf
        return [], False

    def _set_table(self, budget: Budget) -> np.ndarray | None:
        scenario = self.scenario
        if isinstance(scenario, RuleScenario) and scenario.draw == "once" and scenario.n <= MAX_SET_SPECIALISTS:  # noqa: SIM102
            if self._waiting is None and budget.grant(set_tables.table_work(scenario)):
                self._waiting = set_tables.waiting_by_set(scenario)
        return self._waiting

    def _search_tables(self, budget: Budget) -> search.Tables | None:
        size = search.table_size(self.scenario)
        rules = len(self.scenario.needs) if isinstance(self.scenario, RuleScenario) else 0
        work = size * self.scenario.n + 2**self.scenario.n * rules
        if self._tables is None and size <= search.MAX_TABLE and budget.grant(work):
            self._tables = search.search_tables(self.scenario)
        return self._tables

    def _candidate(self, order: list[int]) -> Candidate:
        if self._waiting is None:
            return Candidate(order, order_outcomes(self.scenario, order).cost)
        return Candidate(order, Distribution.of_visits(self.scenario.costs[order], self._waiting[sets_before(order)]))

    def _best(self, objective: Objective, orders: Iterable[list[int]]) -> Candidate:
        return reduce(lambda a, b: b if objective.prefers(b.cost, a.cost) else a, map(self._candidate, orders))


def _unbeaten(candidates: Iterable[Candidate]) -> list[Candidate]:
    kept: list[Candidate] = []
    for candidate in sorted(candidates, key=lambda c: c.cost.mean):
        mean, variance = candidate.cost.mean, candidate.cost.variance
        if not kept or variance < kept[-1].cost.variance - TIE * mean**2:
            if kept and mean <= kept[-1].cost.mean * (1 + TIE):
                kept.pop()
            kept.append(candidate)
    return kept
