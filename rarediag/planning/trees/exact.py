"""The best tree, proven by a recursion over every state."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rarediag.evaluation.loss import Loss
from rarediag.evaluation.objective import TIE, Objective
from rarediag.model import History, Policy, Scenario
from rarediag.model.costs import VisitCosts
from rarediag.model.findings import result_number
from rarediag.model.history import NOBODY
from rarediag.model.policy import certain, first_unseen
from rarediag.model.sets import members
from rarediag.planning.budget import Budget
from rarediag.planning.targets import Corner, Tail, search_corners, search_tails
from rarediag.planning.trees.backward import TreeStates, backward, nearest_totals
from rarediag.planning.trees.routes import MAX_STATES, NONE, Routes, find_routes
from rarediag.rows import significant

_STEP_WORK = 60  # the fixed cost of trying one visit after one route


class StateTree(Policy):
    """A referral for every state."""

    def __init__(self, scenario: Scenario, states: TreeStates, choices: np.ndarray) -> None:
        self._scenario, self._states, self._choices = scenario, states, choices
        self.reads_signs, self.reads_cost = bool(scenario.signs), states.costs.shape[1] > 1

    def referrals(self, history: History) -> np.ndarray:
        states, route = self._states, self.memory(history)
        chances = first_unseen(np.arange(self._scenario.n), history.seen)  # for histories that no patient has
        real = np.flatnonzero(route != NONE)
        route, history = route[real], history.take(real)
        results = states.routes.starts[route + 1] - states.routes.starts[route]
        state = states.starts[route] + nearest_totals(states, route, history.spent) * results
        state += result_number(self._scenario.signs.looked_for(history.seen), history.found)
        chances[real] = certain(self._choices[state], self._scenario.n)
        return chances

    def memory(self, history: History) -> np.ndarray:
        """Each patient's route."""
        route = np.zeros(len(history), dtype=np.int64)
        for specialist in history.visits.T[: np.bitwise_count(history.seen).max(initial=0)]:
            moves = (specialist != NOBODY) & (route != NONE)
            route = np.where(moves, self._states.routes.following[route, specialist], route)
        return route


class BestTree(NamedTuple):
    policy: Policy
    score: float
    bound: float  # as in `Plan`


class TreeSolver:
    """Its tables are built once, and serve every objective and opening."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._routes: Routes | None = None
        self._states: dict[bool, TreeStates | None] = {}  # by whether they tell costs so far apart
        self._refused = -1.0  # the most work that proved too little to find the routes

    def solve(self, objective: Objective | Loss, first: Sequence[int], budget: Budget) -> BestTree | None:
        """None if there is no room for the states, or no time for the first passes over them."""
        if (states := self._states_for(objective, budget)) is None:
            return None
        work, forced = self._work(states), self._forced(states, first)
        if isinstance(objective, Objective) and not objective.is_mean:
            if not budget.grant(3 * work):
                return None
            loss, score, bound = self._search(states, objective, forced, lambda: budget.grant(work))
            choices, _, _ = backward(states, loss.terms, forced)
            return BestTree(StateTree(self._scenario, states, choices), score, bound)
        if not budget.grant(work):
            return None
        terms = (objective if isinstance(objective, Loss) else Loss()).terms
        choices, mean, spread = backward(states, terms, forced)
        score = terms.of_mean * mean + terms.of_spread * spread
        return BestTree(StateTree(self._scenario, states, choices), score, math.inf)

    def _search(
        self, states: TreeStates, objective: Objective, forced: np.ndarray, may_go_on: Callable[[], bool]
    ) -> tuple[Loss, float, float]:
        """The loss to minimise, the score that its best policy has at most, and a bound on the others'."""

        def corner(loss: Loss) -> Corner:
            _, mean, square = backward(states, loss.terms, forced)
            return Corner(mean, max(square - (mean - loss.terms.centre) ** 2, 0.0), loss.target)

        def tail(loss: Loss) -> Tail:
            return Tail(*backward(states, loss.terms, forced)[1:], loss.target)

        trials: Sequence[Corner | Tail]
        if objective.alpha:
            parameter = objective.alpha
            trials, bound = search_corners(corner, parameter, may_go_on)
        else:
            parameter = objective.worst_share
            trials, bound = search_tails(tail, parameter, self._final_totals(states), may_go_on)
        score = min(trial.score(parameter) for trial in trials)
        tied = [trial for trial in trials if trial.score(parameter) <= score * (1 + TIE)]
        best = min(tied, key=lambda trial: trial.mean)
        return Loss(best.target, squared=bool(objective.alpha)), score, bound

    def _states_for(self, objective: Objective | Loss, budget: Budget) -> TreeStates | None:
        if self._routes is None and budget.operations > 2 * self._refused:
            self._refused = budget.operations
            self._routes = find_routes(self._scenario, budget)
        if self._routes is None:
            return None
        # What has been spent cannot change the best way to a low mean.
        costs = self._scenario.visit_costs
        by_cost = costs.vary and not objective.is_mean
        if by_cost not in self._states:
            self._states[by_cost] = _states(self._scenario, self._routes, costs if by_cost else VisitCosts(costs.mean))
        return self._states[by_cost]

    def _work(self, states: TreeStates) -> float:
        """Of one pass."""
        unseen = self._scenario.n - np.bitwise_count(states.routes.seen)
        values = (states.chances > 0).sum(axis=1).mean()
        return float(unseen @ (np.diff(states.starts) * (1 + values) + _STEP_WORK))

    def _forced(self, states: TreeStates, first: Sequence[int]) -> np.ndarray:
        """For each route, the referral that the opening `first` fixes, or NONE."""
        seen = states.routes.seen
        forced = np.full(len(seen), NONE)
        in_opening = np.bitwise_count(seen) < len(first)
        for specialist in reversed(first):  # so the earliest who is unseen is written last
            is_unseen = (seen & (1 << specialist)) == 0
            forced[in_opening & is_unseen] = specialist
        return forced

    def _final_totals(self, states: TreeStates) -> np.ndarray:
        """Every cost at which a pathway can end, and some more: a route's total and then any visit."""
        firsts = np.unique(states.routes.seen, return_index=True)[1]
        totals = []
        for route in firsts:
            unseen = ~members(states.routes.seen[route], self._scenario.n)
            next_costs = states.costs[unseen[:, None] & (states.chances > 0)]
            so_far = states.totals[states.total_starts[route] : states.total_ends[route]]
            totals.append(np.unique(np.add.outer(so_far, next_costs)))
        return np.unique(significant(np.concatenate(totals)))


def _states(scenario: Scenario, routes: Routes, costs: VisitCosts) -> TreeStates | None:
    """None if there are too many."""
    sets, of_route = np.unique(routes.seen, return_inverse=True)
    results = np.diff(routes.starts)
    if costs.vary:
        listed, states = [], 0.0
        for seen, width in zip(sets.tolist(), np.bincount(of_route, results), strict=True):
            if (spread := costs.totals(seen)) is None:
                return None
            states += (width + 1) * len(spread.values)
            if states > MAX_STATES:
                return None
            listed.append(spread.values)
        totals, counts = np.concatenate(listed), np.array(list(map(len, listed)))
    else:
        totals, counts = members(sets, scenario.n) @ costs.mean, np.ones(len(sets), dtype=np.int64)
    ends = counts.cumsum()[of_route]
    strays = scenario.unguided(routes.seen) if scenario.adherence < 1 else np.zeros((1, scenario.n))
    return TreeStates(
        routes=routes,
        totals=totals,
        total_starts=ends - counts[of_route],
        total_ends=ends,
        starts=np.append(0, (results * counts[of_route]).cumsum()),
        costs=costs.values,
        chances=costs.chances,
        adherence=float(scenario.adherence),
        strays=(1 - scenario.adherence) * strays,
    )
