"""A good tree for any size of scenario, with no proof.

It starts as one order. The branch with the most patients is split on the next sign that its order looks for, and each
half looks ahead to the end of the pathway to re-order its remaining visits. No split can make the tree worse.
"""

import heapq
from dataclasses import dataclass, field

import numpy as np

from rarediag.evaluation.loss import Loss
from rarediag.model import History, Policy, Scenario
from rarediag.model.findings import Signs
from rarediag.model.policy import first_unseen
from rarediag.model.sets import sets_before
from rarediag.planning.budget import Budget
from rarediag.planning.orders.heuristics import descend, order_work

LEAF = -1
SMALLEST_SHARE = 1e-5  # of patients, below which a branch is not worth a split
MOST_NODES = 20_000


@dataclass
class Node:
    order: list[int]
    asked: np.ndarray  # the signs on the way here,
    present: np.ndarray  # and which of them were found
    made: int = 0  # the visits of `order` that come before it
    sign: int = LEAF
    children: list[int] = field(default_factory=lambda: [LEAF, LEAF])  # without the sign, and with it


class SignTree(Policy):
    """A patient goes down the tree as far as their signs are known, and follows the order of the node there."""

    reads_signs = True

    def __init__(self, signs: Signs, nodes: list[Node]) -> None:
        self._signs = signs
        self._ranks = np.argsort([node.order for node in nodes], axis=1)
        self._sign = np.array([node.sign for node in nodes])
        self._children = np.array([node.children for node in nodes])
        self._relevant = np.array([node.asked for node in nodes])
        for i in reversed(np.flatnonzero(self._sign != LEAF)):  # children come after their parent
            self._relevant[i] = self._relevant[self._children[i]].any(axis=0)

    def referrals(self, history: History) -> np.ndarray:
        return first_unseen(self._ranks[self.memory(history)], history.seen)

    def relevant_signs(self, history: History) -> np.ndarray:
        return self._relevant[self.memory(history)]

    def memory(self, history: History) -> np.ndarray:
        """Each patient's node."""
        node, moving = np.zeros(len(history), dtype=np.int64), np.arange(len(history))
        while len(moving):
            sign = self._sign[node[moving]]
            is_known = (sign != LEAF) & ((history.seen[moving] & self._signs.finders[sign]) != 0)
            moving, sign = moving[is_known], sign[is_known]
            node[moving] = self._children[node[moving], history.found[moving, sign].astype(np.int64)]
        return node


def grown_tree(scenario: Scenario, loss: Loss, order: list[int], fixed: int, budget: Budget) -> SignTree:
    """The first `fixed` visits of `order` stay. Like the planner of orders, it assumes mean costs and no straying."""
    nothing = np.zeros(len(scenario.signs), dtype=bool)
    nodes, leaves = [Node(order, nothing, nothing)], [(-1.0, 0)]
    while leaves and len(nodes) < MOST_NODES and budget.grant(4 * order_work(scenario)):
        node = nodes[heapq.heappop(leaves)[1]]
        # The signs known after each visit but the last two, which leave no choice.
        unasked = scenario.signs.looked_for(sets_before(node.order)[:-1]) & ~node.asked
        if not unasked.any():
            continue
        made, node.sign = (int(i) for i in np.argwhere(unasked)[0])
        made = max(made, node.made)
        undiagnosed = scenario.survival(node.order[:made])[-1]
        tested = np.arange(len(nothing)) == node.sign
        for is_present in False, True:
            present = node.present | tested if is_present else node.present
            child = Node(node.order, node.asked | tested, present, made)
            likelihood = np.exp(scenario.signs.log_likelihood(child.asked[None], child.present[None])[0])
            weights = np.where(undiagnosed > 0, scenario.prevalence * likelihood, 0)
            node.children[is_present] = len(nodes)
            share = float(weights @ undiagnosed)
            if share > SMALLEST_SHARE:
                child.order, _ = descend(scenario, weights, loss, node.order, max(made, fixed), budget)
                heapq.heappush(leaves, (-share, len(nodes)))
            nodes.append(child)
    return SignTree(scenario.signs, nodes)
