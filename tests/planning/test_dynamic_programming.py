import numpy as np
import pytest

from rarediag.model.benchmarks import BENCHMARKS
from rarediag.model.mdp import sample_scores
from rarediag.planning.dynamic_programming import policy_iteration, score_moments, value_iteration


@pytest.mark.parametrize(
    ("name", "start_values", "best", "random"),
    [
        ("chain", (354.7681, 61.3795), 354.573, 130.000),
        ("loop", (39.2000, 7.2010), 40, 3.101),
        ("riverswim", (59_900.9066, 8_027.1070), 59_337.091, 296.719),
        ("sixarms", (298_492.4623, 19_159.6639), 219_619.405, 2_280.766),
    ],
)
def test_known_values_and_scores(name, start_values, best, random):
    mdp = BENCHMARKS[name]()
    starts, uniform = np.diff(mdp.starts, prepend=0), mdp.legal / mdp.legal.shape[1]
    for gamma, expected in zip((0.99, 0.95), start_values, strict=True):
        assert starts @ policy_iteration(mdp, gamma)[1] == pytest.approx(expected, abs=1e-4)
        assert starts @ value_iteration(mdp, gamma).max(axis=1) == pytest.approx(expected, abs=2e-4)
    optimal = np.eye(mdp.legal.shape[1])[policy_iteration(mdp)[0]]
    assert (score_moments(mdp, optimal)[0], score_moments(mdp, uniform)[0]) == pytest.approx((best, random), abs=1e-3)
    sampled = sample_scores(mdp, optimal.cumsum(axis=1), 20_000, np.random.default_rng(0))
    assert (sampled.mean(), sampled.var()) == pytest.approx(score_moments(mdp, optimal), rel=0.05, abs=1e-9)
