"""Minimise mean + α·std, given a way to minimise any linear mix of the mean and the mean square.

The score is concave in (mean, mean square) and rises with the second, so it is lowest at a corner of the lower convex
hull of all orders. Corners are found one at a time, and only where they could beat the best so far.
"""

import heapq
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rarediag.evaluation.objective import TIE


class Corner(NamedTuple):
    """An order that minimises direction · point, where its point is (mean, mean square)."""

    point: tuple[float, float]
    direction: tuple[float, float]
    order: list[int]


def hull_corners(
    minimise: Callable[[tuple[float, float]], Corner], alpha: float, may_go_on: Callable[[], bool]
) -> tuple[list[Corner], float]:
    """The corners found, and a lower bound on the score of the rest, which is infinite once they are ruled out."""

    def score(mean: float, square: float) -> float:
        return mean + alpha * math.sqrt(max(square - mean**2, 0))

    def gap(left: Corner, right: Corner) -> tuple[float, Corner, Corner]:
        """A corner between two lies in the triangle that their supporting lines close."""
        directions = np.array([left.direction, right.direction])
        if np.linalg.det(directions) != 0:
            mean, square = np.linalg.solve(directions, np.vecdot(directions, [left.point, right.point]))
            if square >= mean**2:
                return min(score(mean, square), score(*left.point), score(*right.point)), left, right
        return left.point[0], left, right

    corners = [minimise((1.0, 0.0)), minimise((-1.0, 0.0))]
    gaps = [gap(*corners)]
    while gaps and gaps[0][0] <= min(score(*corner.point) for corner in corners) * (1 + TIE):
        if not may_go_on():
            return corners, gaps[0][0]
        _, left, right = heapq.heappop(gaps)
        run, rise = np.subtract(right.point, left.point).tolist()
        if run <= TIE * right.point[0]:
            continue
        middle = minimise((-rise / run, 1.0))
        if np.dot(middle.direction, np.subtract(left.point, middle.point)) > TIE * left.point[1]:
            corners.append(middle)
            heapq.heappush(gaps, gap(left, middle))
            heapq.heappush(gaps, gap(middle, right))
    return corners, math.inf
