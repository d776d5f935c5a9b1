"""What planners return."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from rarediag.evaluation.distribution import Distribution
from rarediag.evaluation.objective import TIE
from rarediag.model import Policy


@dataclass(frozen=True)
class Plan:
    policy: Policy
    order: list[int]  # of a tree, the path on which nothing is found
    cost: Distribution
    score: float
    bound: float  # on the score of whatever the search has not ruled out; infinite once that is nothing

    @property
    def proven(self) -> bool:
        return self.bound == math.inf


class Frontier(NamedTuple):
    """Policies by rising mean and falling variance. Unless `complete`, others may lie between them or beat them."""

    points: list[Plan]
    complete: bool


def unbeaten(candidates: Iterable[Plan]) -> list[Plan]:
    kept: list[Plan] = []
    for candidate in sorted(candidates, key=lambda c: c.cost.mean):
        mean, variance = candidate.cost.mean, candidate.cost.variance
        if not kept or variance < kept[-1].cost.variance - TIE * mean**2:
            if kept and mean <= kept[-1].cost.mean * (1 + TIE):
                kept.pop()
            kept.append(candidate)
    return kept
