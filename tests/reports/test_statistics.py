"""The statistics across scenarios, against values worked by hand, SciPy, and a bootstrap written as a loop."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import mannwhitneyu, trim_mean

from rarediag.evaluation.objective import MEAN, Objective
from rarediag.runs.aggregates import comparisons
from rarediag.stats import improvement, interquartile_mean, profile


def strata(*scenarios):
    return [np.array(seeds, dtype=float) for seeds in scenarios]


def test_the_interquartile_mean_by_hand():
    assert interquartile_mean(strata([0, 0, 3, 100], [0, 1, 2, 9])).value == pytest.approx((0 + 1 + 2 + 3) / 4)
    # Two seeds weigh 1/4 each and six 1/12. The middle half is 3/12 of the 4, and the 5, 6 and 7.
    assert interquartile_mean(strata([0, 4], [5, 6, 7, 8, 9, 50])).value == pytest.approx((3 * 4 + 5 + 6 + 7) / 6)
    assert interquartile_mean(strata([0] * 5, [0, 0, 0, 1, 1])).value == 0


@pytest.mark.parametrize("shape", [(1, 1), (1, 3), (3, 5), (2, 7), (4, 6)])
def test_with_equal_seeds_it_is_the_trimmed_mean(shape):
    values = np.random.default_rng(1).exponential(size=shape).round(1)
    assert interquartile_mean(list(values)).value == pytest.approx(trim_mean(values.ravel(), 0.25))


def test_the_probability_of_improvement_by_hand():
    # First scenario: 0 ties with 0 and beats 1 and 5, and 2 beats 5: 3.5 of 6 pairs. Second: 3 beats one of four.
    ours, theirs = strata([0, 2], [3]), strata([0, 1, 5], [0, 1, 2, 4])
    assert improvement(ours, theirs).value == pytest.approx((3.5 / 6 + 1 / 4) / 2)
    assert improvement(theirs, ours).value == pytest.approx((2.5 / 6 + 3 / 4) / 2)
    assert improvement(ours, ours).value == 0.5


def test_the_profile_by_hand():
    shares, *_ = profile(strata([0, 2], [0, 0, 1, 7]), np.array([-1, 0, 0.5, 1, 2, 7]))
    assert shares == pytest.approx([0, 1 / 2, 1 / 2, 5 / 8, 7 / 8, 1])


def test_intervals_are_those_of_drawing_seeds_within_each_scenario():
    rng = np.random.default_rng(2)
    ours = [rng.exponential(size=12), 5 + rng.exponential(size=12)]
    theirs = [2 * rng.exponential(size=12), 5 + rng.exponential(size=12)]
    one, other = (np.stack([rng.choice(seeds, (8000, 12)) for seeds in side], axis=1) for side in (ours, theirs))
    again = [
        trim_mean(one.reshape(8000, 24), 0.25, axis=1),
        (mannwhitneyu(other, one, axis=2, method="asymptotic").statistic / 144).mean(axis=1),
        (one <= 5.6).mean(axis=(1, 2)),
    ]
    found = [interquartile_mean(ours), improvement(ours, theirs), profile(ours, np.array([5.6]))[:, 0]]
    for (_, *interval), values in zip(found, again, strict=True):
        assert interval == pytest.approx(np.quantile(values, [0.025, 0.975]), abs=0.02)
    assert improvement(ours, ours).low < 0.4  # the two sides are drawn apart
    assert interquartile_mean(ours) == found[0]


def test_four_seeds_on_one_scenario_are_too_few_for_an_interval():
    few, many = strata(range(9), range(4)), strata(range(9), range(5))
    assert np.isnan([*interquartile_mean(few)[1:], *improvement(many, few)[1:], *profile(few, np.ones(1))[1:, 0]]).all()
    assert np.isfinite([*interquartile_mean(many), *improvement(many, many)]).all()


def study(name, **settings):
    def group(label, regrets, objective=MEAN, excess=0):
        shared = {"judged_by": objective, "excess_variance": excess}
        runs = [SimpleNamespace(summary=SimpleNamespace(regret=each), **shared) for each in regrets]
        return SimpleNamespace(label=label, runs=runs, objective=objective)

    return SimpleNamespace(name=name, groups=[group(label, *given) for label, given in settings.items()])


def test_a_setting_that_lacks_a_scenario_has_no_mean_and_is_paired_where_it_ran():
    studies = [
        study("easy", poor=([0.4, 0.2],), good=([0.1, 0.2 + 1e-14],), part=([0.0],)),
        study("hard", poor=([0.9],), good=([0.5, 0.7],)),
        study("lone", poor=([0.0],)),
    ]
    (compared,) = comparisons(studies)
    assert (compared.scenarios, compared.ranking) == (["easy", "hard"], ["good", "poor", "part"])
    assert {label: mean.value for label, mean in compared.means.items()} == pytest.approx({"good": 0.35, "poor": 0.6})
    assert [(*each[:3], each.probability.value) for each in compared.improvements] == [
        ("good", "poor", 2, (3.5 / 4 + 1) / 2),
        ("good", "part", 1, 0),
        ("poor", "part", 1, 0),
    ]
    assert list(compared.profiles) == ["good", "poor"]
    assert comparisons([study("easy", good=([0.1],)), study("hard", poor=([0.9],))]) == []


def test_objectives_are_never_ranked_together_nor_a_run_that_breaks_its_bound():
    shy, bound = Objective(alpha=1), Objective(max_variance=2)
    settings = {"c": ([0.0], shy), "a": ([0.3],), "d": ([0.1], shy), "b": ([0.2],), "e": ([0.0], Objective(cvar=0.1))}
    compared = comparisons([study("one", **settings, f=([-0.5], bound, 0.1), g=([0.1], bound))])
    assert [(each.objective, each.ranking) for each in compared] == [(MEAN, ["b", "a"]), (shy, ["c", "d"])]
