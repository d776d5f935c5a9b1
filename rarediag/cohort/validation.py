"""Judge a plan by patients who had no part in making it."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import lightgbm
import numpy as np
from scipy.special import logit, stdtrit

from rarediag.cohort.pathways import Cohort
from rarediag.model.held_out import UNSEEN, Forest, HeldOut, features, waiting_of

SPLITS = 10  # each cuts the patients into two halves, and each half gets a model
MAX_FEATURES = 3_000_000  # visits × specialists held out; the patients beyond that go to the network
FEWEST_DIAGNOSED = 10  # among the held out, for an interval narrower than all that is possible

_BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.2,
    "num_leaves": 16,
    "lambda_l2": 2,
    "num_threads": 1,
    "deterministic": True,
    "force_row_wise": True,
    "verbose": -1,
}
_MOST_TREES, _PATIENCE = 200, 15


class Estimate(NamedTuple):
    estimate: float
    low: float
    high: float


def held_out_count(cohort: Cohort) -> int:
    """How many patients to hold out, from the start of a shuffled cohort."""
    affordable = np.cumsum(cohort.length).searchsorted(MAX_FEATURES / len(cohort.specialists))
    return min(len(cohort.length) // 2, int(affordable))


def life_table(length: np.ndarray, diagnosed: np.ndarray, depths: int) -> tuple[np.ndarray, np.ndarray]:
    """The patients at each of the first `depths` visits, and the diagnoses there."""
    leaving = np.bincount(length - 1, minlength=depths + 1)
    return leaving[::-1].cumsum()[::-1][:depths], np.bincount(length - 1, diagnosed, depths)[:depths]


def kaplan_meier(length: np.ndarray, diagnosed: np.ndarray, depths: int) -> np.ndarray:
    patients, diagnoses = life_table(length, diagnosed, depths)
    return diagnoses / np.maximum(patients, 1)


def validate(cohort: Cohort, count: int, order: Sequence[int], rng: np.random.Generator) -> tuple[HeldOut, Estimate]:
    """A model of the first `count` patients, and the gain of `order` over current practice with its 95% interval.

    A statistic of a random half differs from the whole's about as much as that does from the truth. So the model and
    the Kaplan–Meier curve are both fitted afresh to each half, and the spread of the gains gives the interval.
    """
    depths = min(len(cohort.specialists) - 1, int(cohort.length.max()))
    held = _Visits(cohort.take(np.arange(count)), depths)
    splits = [rng.permutation(len(cohort.length)) % 2 == 0 for _ in range(SPLITS)]
    halves = [half for split in splits for half in (split, ~split)]
    trees = held.useful_trees()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        models = list(pool.map(lambda half: held.fit(half[:count], trees), halves))
    model = HeldOut(
        _forest([tree for _, trees in models for tree in trees]),
        np.repeat(np.arange(len(models)), [len(trees) for _, trees in models]),
        np.array([logits for logits, _ in models]),
        kaplan_meier(cohort.length, cohort.diagnosed, depths),
        count,
    )

    hazards, practice = model.hazards(order), waiting_of(model.practice).sum()
    gain = practice - waiting_of(hazards.mean(axis=0)).sum()
    if cohort.diagnosed[:count].sum() < FEWEST_DIAGNOSED:
        return model, Estimate(gain, practice - model.horizon, practice - 1)
    practices = np.array([kaplan_meier(cohort.length[half], cohort.diagnosed[half], depths) for half in halves])
    margin = stdtrit(SPLITS, 0.975) * (waiting_of(practices) - waiting_of(hazards)).sum(axis=1).std(ddof=1)
    # Where all halves agree, what is left of the gain is smoothing. What none of n patients did, 3 in n still may.
    margin = max(margin, 3 / count)
    return model, Estimate(gain, max(gain - margin, practice - model.horizon), min(gain + margin, practice - 1))


class _Visits:
    """The held-out visits as LightGBM's rows. Trees learn only how a visit departs from the rate of its depth."""

    def __init__(self, cohort: Cohort, depths: int) -> None:
        self._cohort, self._depths = cohort, depths
        positions = np.full((len(cohort.length), len(cohort.specialists)), UNSEEN)
        positions[cohort.patient, cohort.specialist] = cohort.depth
        counted = cohort.depth < depths
        self._patient, self._depth = cohort.patient[counted], cohort.depth[counted]
        self._rows, self._diagnosing = features(positions[self._patient], self._depth), cohort.diagnosing[counted]

    def useful_trees(self) -> int:
        """As many as improve the fit to a fifth of the patients."""
        if self._diagnosing.sum() < FEWEST_DIAGNOSED:
            return 0
        checking = np.arange(len(self._cohort.length)) % 5 == 0
        logits = self._logits(~checking)
        booster = lightgbm.train(
            _BOOSTING,
            self._dataset(~checking, logits),
            _MOST_TREES,
            valid_sets=[self._dataset(checking, logits)],
            callbacks=[lightgbm.early_stopping(_PATIENCE, verbose=False)],
        )
        return booster.best_iteration

    def fit(self, patients: np.ndarray, trees: int) -> tuple[np.ndarray, list[dict[str, Any]]]:
        logits = self._logits(patients)
        if not (trees and patients.any()):
            return logits, []
        dump = lightgbm.train(_BOOSTING, self._dataset(patients, logits), trees).dump_model()
        return logits, [tree["tree_structure"] for tree in dump["tree_info"]]

    def _logits(self, patients: np.ndarray) -> np.ndarray:
        visits, diagnoses = life_table(self._cohort.length[patients], self._cohort.diagnosed[patients], self._depths)
        overall = (diagnoses.sum() + 0.5) / (visits.sum() + 1)
        return logit((diagnoses + overall) / (visits + 1))

    def _dataset(self, patients: np.ndarray, logits: np.ndarray) -> lightgbm.Dataset:
        rows = patients[self._patient]
        return lightgbm.Dataset(self._rows[rows], self._diagnosing[rows], init_score=logits[self._depth[rows]])


def _forest(trees: list[dict[str, Any]]) -> Forest:
    nodes: list[tuple[int, float, int, int, float]] = []

    def add(node: dict[str, Any]) -> int:
        if "leaf_value" in node:
            nodes.append((0, 0.0, len(nodes), len(nodes), node["leaf_value"]))
        else:
            children = add(node["left_child"]), add(node["right_child"])
            nodes.append((node["split_feature"], node["threshold"], *children, 0.0))
        return len(nodes) - 1

    roots = np.array([add(tree) for tree in trees], dtype=np.int32)
    feature, threshold, left, right, value = np.array(nodes).reshape(-1, 5).T
    return Forest(roots, feature.astype(np.int8), threshold, left.astype(np.int32), right.astype(np.int32), value)
