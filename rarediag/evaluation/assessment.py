"""How a policy fares, as summary.json stores it. docs/formats.md explains each key."""

from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from rarediag.evaluation.distribution import DEFAULT_TAIL, Distribution


class Result(BaseModel):
    """Its attributes are the keys of a JSON object. Those that do not apply are None, and are left out of it."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    def record(self) -> dict[str, Any]:
        return self.model_dump(mode="json")

    def but(self, **changes: Any) -> Self:
        return type(self)(**dict(self) | changes)


def optional() -> Any:
    return Field(None, exclude_if=lambda value: value is None)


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


class Opinion(Result):
    """What an agent itself makes of a referral."""

    probability: float | None = optional()
    mean: float | None = optional()
    std: float | None = optional()


class Referral(Result):
    specialist: str
    chance: float  # of a diagnosis at that visit
    remaining: Cost
    then: list[str]  # if nothing more is found
    agent: Opinion | None = optional()
    # On a fitted scenario:
    patients: int | None = optional()
    supported: bool | None = optional()
    network_mean: float | None = optional()
    # On a scenario of real diseases:
    chance_error: float | None = optional()
    expected_share: float | None = optional()  # of the patient's signs, which this specialist should find
    look_for: list[str] | None = optional()


class LikelyDisease(Result):
    disease: str
    probability: float
    # On a scenario of real diseases, and the last three only for its shortlist:
    id: str | None = optional()
    signs_for: list[str] | None = optional()
    unexplained: list[str] | None = optional()  # present, and unusual in this disease
    missing: list[str] | None = optional()  # absent, and known in this disease


class Prospects(Result):
    """Whether a patient's shortlist is worth more consultations."""

    shortlist: int
    probability: float  # that their disease is on it
    gain: float  # the chance that it is not, and that more consultations put it there
    gain_error: float
    more_visits_help: bool


class Advice(Result):
    """What `recommend` answers."""

    ranked_by: str
    better: str | None = None  # a specialist who beats an agent's first choice
    objective: str | None = optional()
    proven: bool | None = optional()
    seen: list[str]
    signs: list[str]
    absent: list[str]
    passed_over: list[str] | None = optional()  # a phenopacket's terms that could not be used
    spent: float | None
    tail: float
    prospects: Prospects | None = optional()
    next: list[Referral]
    diseases: list[LikelyDisease]
    verdict: str | None = optional()  # of a fitted scenario
    by_plan: bool | None = optional()  # whether its plan, and not the planner, chose the first of `next`
    notice: str
