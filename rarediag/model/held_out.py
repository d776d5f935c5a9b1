"""What a folder of format 1 holds in place of a verdict: boosted trees on the visits of patients that it held out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

UNSEEN = 99
OUTDATED = (
    "This scenario was fitted by an earlier release. Its held-out estimate is not adjusted for covariates and can show "
    "a gain where there is none, and every other figure is the network's own. Run fit again for a verdict."
)


class Forest(NamedTuple):
    """The nodes of many trees. A leaf is its own left and right child."""

    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray  # at most this goes left
    left: np.ndarray
    right: np.ndarray
    value: np.ndarray

    def leaves(self, rows: np.ndarray) -> np.ndarray:
        """Each tree's value for each row: (rows, trees)."""
        nodes = np.tile(self.roots, (len(rows), 1))
        for _ in self.value:  # no path is longer than that
            goes_left = np.take_along_axis(rows, self.feature[nodes], axis=1) <= self.threshold[nodes]
            nodes, before = np.where(goes_left, self.left[nodes], self.right[nodes]), nodes
            if (nodes == before).all():
                break
        return self.value[nodes]


class HeldOut(NamedTuple):
    """Several models, each fitted to a random half of the held-out patients. Their average is the estimate."""

    forest: Forest
    model_of_tree: np.ndarray
    depth_logits: np.ndarray  # (models, horizon − 1): where each model starts, before its trees
    practice: np.ndarray  # (horizon − 1,): the Kaplan–Meier hazards of all the log's patients
    patients: int

    @property
    def horizon(self) -> int:
        """Visits are counted up to this one: the log says nothing of later ones."""
        return len(self.practice) + 1

    def hazards(self, order: Sequence[int]) -> np.ndarray:
        """Each model's chance of a diagnosis at each visit of a full order, short of the horizon."""
        depth = np.arange(self.horizon - 1)
        since = depth[:, None] - np.argsort(order)  # the visits since each specialist was seen
        leaves = self.forest.leaves(np.column_stack([np.where(since < 0, UNSEEN, since), depth]))
        sums = (np.arange(len(self.depth_logits))[:, None] == self.model_of_tree) @ leaves.T
        return 1 / (1 + np.exp(-self.depth_logits - sums))
