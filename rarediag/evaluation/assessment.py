"""How a policy fares, as summary.json stores it. docs/formats.md explains each key."""

from typing import Any

from rarediag.evaluation.distribution import DEFAULT_TAIL, Distribution
from rarediag.result import Result, optional


class Cost(Result):
    mean: float
    variance: float
    std: float
    median: float
    p90: float
    cvar: float
    exact: bool = True
    error: float | None = optional()  # the standard error of the mean

    @classmethod
    def of(cls, cost: Distribution, tail: float = DEFAULT_TAIL) -> "Cost":
        return cls(**cost.described(tail), exact=cost.exact, error=cost.error)


class Aim(Result):
    name: str
    alpha: float
    cvar: float | None
    max_variance: float | None
    tail: float  # the worst share of which each `Cost.cvar` is the mean


class Baseline(Result):
    order: list[str] | None = optional()
    cost: Cost
    score: float
    exact: bool = True


class Optimum(Result):
    order: list[str]
    cost: Cost
    score: float
    proven: bool
    lower_bound: float | None = optional()


class Assessment(Result):
    """What `train`, `solve` and `evaluate` share. The defaults are for summaries of format 1."""

    objective: Aim
    order: list[str]  # of a tree, the path on which nothing is found
    cost: Cost
    score: float
    regret: float
    branches: bool = False  # whether the scenario has news, so that a policy can be more than an order
    last_rule_share: float
    undiagnosed_share: float = 0.0
    dominated: bool
    notes: list[str]
    optimum: Optimum
    mean_optimum: Optimum
    best_order: Optimum | None = optional()
    wandering: Baseline
    greedy: Baseline
    most_needed_first: Baseline
    sampling: Baseline | None = optional()
    # On a fitted scenario. If that is of format 1, `cost` is its held-out estimate, beside `current_practice`.
    verdict: str | None = optional()
    network_cost: Cost | None = optional()
    current_practice: Cost | None = optional()
    log: dict[str, Any] | None = optional()

    @property
    def model_cost(self) -> Cost:
        """The cost in the scenario itself, on which `score` and `regret` rest."""
        return self.network_cost or self.cost

    @property
    def kind(self) -> str:
        """What to call the things among which the optimum is best."""
        return "policy" if self.branches else "order"


class FrontierSize(Result):
    points: int
    complete: bool


class Solution(Assessment):
    proven: bool
    lower_bound: float
    first: list[str]
    frontier: FrontierSize
