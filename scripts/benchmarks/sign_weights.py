"""Fit the weights of the model of signs to published patients, and cross-validate them over diseases.

    scripts/benchmark sign_weights PHENOPACKETS

Only uncited cases count. Each is seen twice: with all its signs, and with the few that a clinician might type.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from rarediag.config.commands import BuildSettings
from rarediag.knowledge.builder import PRIOR
from rarediag.knowledge.cases import Cases
from rarediag.knowledge.kin import SOURCES
from rarediag.knowledge.sources import builder_for
from rarediag.model.phenotypes import ranking
from rarediag.model.phenotypes.reporting import Reporting, row_shares
from rarediag.model.phenotypes.terms import padded

FOLDS = 5
NEAR, FAR = 150, 50  # rivals for each case: the likeliest, and a sample that stands for all the others
PULL = 0.004  # towards NEUTRAL, which knows nothing of the cases
NEUTRAL = {
    "log_weights": [-1.0, 0, 0, 0, 0, 0],
    "powers": [0.5, 0.5],
    "prior": [0.5, 0, 0],
    "sharpness": 1.0,
    "damping": 0.5,
    "silence": 0.0,
}
SHIPPED = {
    "log_weights": np.log([source.weight for source in SOURCES.values()]).tolist(),
    "powers": [SOURCES["itself"].power, SOURCES["name across"].power],
    "prior": list(PRIOR.values()),
    "sharpness": ranking.SHARPNESS,
    "damping": ranking.DAMPING,
    "silence": ranking.SILENCE,
}


def tensor(values):
    return torch.tensor(np.array(values), dtype=torch.float32)


class Problem:
    """The scores of `Ranking` for each case's own disease and its rivals, as a function that autograd can follow."""

    def __init__(self, path):
        builder = builder_for(BuildSettings(catalogue="omim"))
        scenario, rng = builder.scenario(10, []), np.random.default_rng(0)
        cases = [case for case in Cases.read(path, scenario).used if not case.cited]
        few = [rng.permutation(case.signs)[: rng.integers(1, 5)].tolist() for case in cases]
        found = padded([case.signs for case in cases] + few)
        self.disease = np.array([case.disease for case in cases] * 2)
        self.is_whole = np.arange(len(found)) < len(cases)
        silent = (scenario.found_by_specialty(found) == 0) & self.is_whole[:, None]

        scores = np.vstack([block for _, block in scenario.ranking.blocks(found, silent)])
        others = np.argsort(np.where(np.arange(scores.shape[1]) == self.disease[:, None], -np.inf, -scores), axis=1)
        edges = np.geomspace(NEAR, scores.shape[1], FAR + 1).astype(int)
        rivals = others[:, np.r_[:NEAR, (edges[:-1] + edges[1:]) // 2]]  # the first is the case's own
        self.stands_for = tensor(np.r_[np.ones(NEAR), np.diff(edges)])

        case, place = np.nonzero(found >= 0)
        terms, term = np.unique(found[case, place], return_inverse=True)
        frequencies = scenario.reporting.frequencies
        parts = [Reporting(scenario.terms, frequencies, row_shares(builder.ties[kind])) for kind in SOURCES]
        self.ratios = tensor([part.ratios(terms)[term[:, None], rivals[case]] for part in parts])
        self.strengths = tensor([builder.ties[kind].sum(axis=1)[rivals] for kind in SOURCES])
        self.marks = tensor(np.column_stack(list(builder.marks.values()))[rivals])
        self.silence = tensor(np.take_along_axis(silent @ np.log1p(ranking.MEAN_SIGNS * scenario.shares.T), rivals, 1))
        self.case, self.counts = torch.tensor(case), tensor((found >= 0).sum(axis=1))[:, None]
        self.novelty = tensor(scenario.ranking.novelty(found)[case, place])[:, None]

        restated = self.scores({name: tensor(value) for name, value in SHIPPED.items()}).numpy()
        np.testing.assert_allclose(restated, np.take_along_axis(scores, rivals, 1), atol=0.02)

    def scores(self, weights):
        powers = weights["powers"][[0] + [1] * (len(SOURCES) - 1), None, None]
        claims = weights["log_weights"].exp()[:, None, None] * (self.strengths + 1e-30) ** powers * (self.strengths > 0)
        shares = claims / (1 + claims.sum(dim=0))
        ratios = 1 + (shares[:, self.case] * (self.ratios - 1)).sum(dim=0)
        evidence = torch.zeros_like(self.silence).index_add(0, self.case, ratios.log() * self.novelty)
        evidence = evidence * weights["sharpness"] * self.counts ** -weights["damping"]
        return self.marks @ weights["prior"] + evidence - weights["silence"] * self.silence

    def shares(self, rows):
        """Each disease counts once."""
        shares = rows / np.bincount(self.disease)[self.disease]
        return tensor(shares / shares.sum())

    def fit(self, rows):
        weights = {name: tensor(value).requires_grad_() for name, value in NEUTRAL.items()}
        optimizer = torch.optim.LBFGS(weights.values(), max_iter=25, line_search_fn="strong_wolfe")

        def loss():
            optimizer.zero_grad()
            surprise = -(self.scores(weights) + self.stands_for.log()).log_softmax(dim=1)[:, 0]
            drift = sum(((weights[name] - tensor(value)) ** 2).sum() for name, value in NEUTRAL.items())
            total = self.shares(rows) @ surprise + PULL * drift
            total.backward()
            return total

        optimizer.step(loss)
        return {name: value.detach() for name, value in weights.items()}

    def describe(self, label, scores):
        above = (scores > scores[:, :1]).float() @ self.stands_for
        claimed = (scores + self.stands_for.log()).softmax(dim=1)[:, :NEAR].amax(dim=1)
        for view, rows in ("all signs", self.is_whole), ("1 to 4 signs", ~self.is_whole):
            first, in_ten, mean = (self.shares(rows) @ each.float() for each in (above < 1, above < 10, claimed))
            print(f"{label}, {view}: first {first:.1%}, in ten {in_ten:.1%}, mean chance of the first {mean:.1%}")


def main(path):
    torch.set_num_threads(1)
    problem = Problem(Path(path))
    diseases, disease = np.unique(problem.disease, return_inverse=True)
    fold = np.random.default_rng(0).permutation(len(diseases))[disease] % FOLDS
    held_out = torch.zeros_like(problem.silence)
    for each in range(FOLDS):
        held_out[fold == each] = problem.scores(problem.fit(fold != each))[fold == each]
    problem.describe("Held-out diseases", held_out)
    weights = problem.fit(fold >= 0)
    problem.describe("Fitted to all", problem.scores(weights))
    weights["weights"] = weights.pop("log_weights").exp()
    for name, value in weights.items():
        print(name, value.double().round(decimals=2).tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
