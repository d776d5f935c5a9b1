"""Find the loss whose best policy is best for α or for CVaR, given a way to minimise any one loss.

Each search tries a target only where it could beat the best so far. It returns the trials made, and a lower bound on
the score of all other policies, which is infinite once they are ruled out.
"""

import heapq
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rarediag.evaluation.loss import Loss
from rarediag.evaluation.objective import TIE


class Corner(NamedTuple):
    """The policy that minimises E (C − target)²."""

    mean: float
    variance: float
    target: float

    def score(self, alpha: float) -> float:
        return self.mean + alpha * math.sqrt(self.variance)


class Tail(NamedTuple):
    """The policy that minimises E (C − target)⁺, its `excess`."""

    mean: float
    excess: float
    target: float

    def score(self, worst_share: float) -> float:
        return self.target + self.excess / worst_share


def search_corners(
    minimise: Callable[[Loss], Corner], alpha: float, may_go_on: Callable[[], bool]
) -> tuple[list[Corner], float]:
    """For mean + α·std, which is lowest at a corner of the lower convex hull of all policies' (E C, E C²)."""
    corners = [minimise(Loss())]
    corners.append(minimise(Loss(corners[0].score(alpha))))  # the best target is below the best score
    gaps = [_gap(corners[0], corners[1], alpha)]
    while gaps and gaps[0][0] <= min(corner.score(alpha) for corner in corners) * (1 + TIE):
        bound, left, right = heapq.heappop(gaps)
        run = right.mean - left.mean
        if run <= TIE * right.mean:
            continue
        if not may_go_on():
            return corners, bound
        target = (left.mean + right.mean + (right.variance - left.variance) / run) / 2  # where both lose as much
        middle = minimise(Loss(target))
        gain = left.variance - middle.variance + (left.mean - middle.mean) * (left.mean + middle.mean - 2 * target)
        if left.mean < middle.mean < right.mean and gain > TIE * left.variance:
            corners.append(middle)
            heapq.heappush(gaps, _gap(left, middle, alpha))
            heapq.heappush(gaps, _gap(middle, right, alpha))
    return corners, math.inf


def _gap(left: Corner, right: Corner, alpha: float) -> tuple[float, Corner, Corner]:
    """A corner between two has no lower loss than either at their own targets. It does best where it ties with both."""
    run, reach = right.mean - left.mean, right.mean - right.target
    step = 0.0
    if -math.inf < left.target < right.target:
        step = (left.variance - right.variance + run * (run - 2 * reach)) / (2 * (right.target - left.target))
    variance = right.variance + (run - step) * (2 * reach + step - run)
    if variance < 0:
        return left.mean, left, right
    apex = Corner(left.mean + step, variance, math.nan)
    return min(apex.score(alpha), left.score(alpha), right.score(alpha)), left, right


def search_tails(
    minimise: Callable[[Loss], Tail], worst_share: float, totals: np.ndarray, may_go_on: Callable[[], bool]
) -> tuple[list[Tail], float]:
    """For CVaR. The best target is one of the `totals` that a pathway can cost, which come in rising order."""

    def gap(left: Tail, right: Tail) -> tuple[float, Tail, Tail]:
        """Between two targets the least excess never rises, and falls no faster than the target rises."""
        return left.target + left.excess - right.excess + right.excess / worst_share, left, right

    tails = [minimise(Loss(float(totals[0]), squared=False))]
    # The best target is no higher than any policy's score.
    candidates = int(totals.searchsorted(tails[0].score(worst_share), side="right"))
    highest = totals[max(candidates - 1, 0)]
    tails.append(minimise(Loss(float(highest), squared=False)))
    gaps = [gap(*tails)]
    while gaps and gaps[0][0] <= min(tail.score(worst_share) for tail in tails) * (1 + TIE):
        bound, left, right = heapq.heappop(gaps)
        between = totals[(totals > left.target) & (totals < right.target)]
        if not len(between):
            continue
        if not may_go_on():
            return tails, bound
        target = between[np.abs(between - (left.target + right.target) / 2).argmin()]
        middle = minimise(Loss(float(target), squared=False))
        tails.append(middle)
        heapq.heappush(gaps, gap(left, middle))
        heapq.heappush(gaps, gap(middle, right))
    return tails, math.inf
