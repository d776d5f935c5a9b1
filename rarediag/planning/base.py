"""What is asked of a planner, whether it searches exactly or compares policies on sampled patients."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence

from rarediag.evaluation.objective import MEAN, Objective
from rarediag.evaluation.outcomes import Outcomes
from rarediag.model import Policy
from rarediag.planning.budget import Budget
from rarediag.planning.plan import Frontier, Plan, Plans

Hints = Iterable[Sequence[int]]  # good orders, from which a search may start


class BasePlanner(ABC):
    @property
    @abstractmethod
    def simple_orders(self) -> dict[str, list[int]]:
        """The orders `greedy` and `most_needed_first`."""

    @abstractmethod
    def orders_suffice(self, objective: Objective) -> bool:
        """Whether some order is as good as any policy."""

    @abstractmethod
    def solve(
        self, objective: Objective = MEAN, first: Sequence[int] = (), budget: Budget | None = None, hints: Hints = ()
    ) -> Plans:
        """The best policy and the best order whose first referrals are `first`. The policy is never the worse."""

    @abstractmethod
    def lower_bound(self, plan: Plan, objective: Objective) -> float:
        """A score that no policy with the plan's opening beats."""

    @abstractmethod
    def frontier(self, budget: Budget | None = None, hints: Hints = (), known: Iterable[Plan] = ()) -> Frontier:
        """The best trade-offs of mean and variance, among those that it finds and those `known`."""

    @abstractmethod
    def outcomes(self, policy: Policy, work: float, percentiles: bool = False) -> Outcomes:
        """As `evaluate` gives them. The planner may have them already."""
