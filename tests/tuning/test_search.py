import math
import random

import pytest
from scipy import stats

from rarediag.api.calling.audience import Audience
from rarediag.api.jobs.preparing import prepare
from rarediag.config.tuning import MOST_SEEDS, TuneSettings
from rarediag.tuning.confirmation import Scale, gain_of, verdict_of
from rarediag.tuning.folder import Ledger
from rarediag.tuning.proposals import Proposer
from rarediag.tuning.search import Search, seeds_of
from rarediag.tuning.space import Between, space_of
from rarediag.tuning.trials import Attempt, SeedScore, Trial, run_trial


def trial(score, area=9.0, values=None, checks=()):
    if score is None:
        return Attempt(values or {}, []).failed("diverged")
    runs = [SeedScore(score=score, exact=True, area=area, settled=None)]
    return Trial(values=values or {}, state="complete", runs=runs, checks=list(checks))


class Shuffled:
    """Workers that end in any order, on a score that is least at rate_exponent=0.4."""

    def __init__(self, count):
        self.count, self.running, self.attempts, self.rng = count, [], {}, random.Random(count)

    @property
    def busy(self):
        return len(self.running)

    def start(self, key, attempt):
        assert key not in self.attempts and self.busy < self.count
        self.running.append(key)
        self.attempts[key] = attempt

    def next_ended(self):
        key = self.running.pop(self.rng.randrange(self.busy))
        values = self.attempts[key].values
        score = abs(values["rate_exponent"] - 0.4)
        return key, trial(score, values=values, checks=[score])


def searched(folder, workers, trials, **keys):
    folder.mkdir(exist_ok=True)
    asked = TuneSettings.of(algo="qlearning", only=["rate_exponent"], **keys)
    space, pool = space_of(asked), Shuffled(workers)
    Search(asked, space, Ledger(folder, space, asked), pool, Audience().progress).run_trials(trials, 1)
    return pool.attempts


def test_one_seed_gives_one_search_however_it_is_timed_or_split(tmp_path):
    alone = searched(tmp_path / "alone", 1, 40)
    assert searched(tmp_path / "eight", 8, 40) == alone
    assert searched(tmp_path / "split", 3, 21) | searched(tmp_path / "split", 2, 40) == alone
    assert searched(tmp_path / "other", 1, 2, seed=1)[1].values != alone[1].values


def test_proposals_move_toward_good_scores_and_away_from_failures():
    proposer = Proposer({"x": Between(0.0, 1.0)}, 0)
    for x in range(30):
        proposer.tell(trial(None if x < 15 else x, values={"x": x / 30}))
    assert all(0.4 < proposer.propose(number, [])["x"] < 0.7 for number in range(10))


def test_a_small_space_is_tried_once_each(tmp_path):
    attempts = searched(tmp_path, 2, 40, space={"rate_exponent": [0.1, 0.7, 0.3, 0.9, 0.2]})
    assert sorted(attempt.values["rate_exponent"] for attempt in attempts.values()) == [0.1, 0.2, 0.3, 0.7, 0.9]


def test_a_tie_goes_to_the_sooner_and_nothing_else_does():
    assert trial(5.0, area=6).rank < trial(5.0, area=7).rank < trial(5.0001, area=5).rank


def test_the_bars_are_quantiles_of_the_trials_that_got_there():
    proposer = Proposer({"x": Between(0.0, 1.0)}, 0)
    for checks in [9, 1, 1], [1, 2, 1], [2, 4, 1], [4, 8], [3, 16], []:
        proposer.tell(trial(1.0, values={"x": 0.5}, checks=checks))
    assert proposer.bars(3) == [4, 2, math.inf]


def test_a_trial_is_pruned_by_its_bars_but_not_on_a_tie():
    prepared = prepare([TuneSettings.of(algo="qlearning", env="doctors5", steps=300)])
    base = prepared.jobs[0]

    def tried(*bars):
        return run_trial(base, prepared.scenario_of(base), Attempt({"rate_exponent": 0.5}, [3, 4], bars))

    whole = tried()
    midway, first = whole.checks
    assert first == whole.runs[0].score
    assert tried(midway, first) == whole
    assert tried(midway, first - 0.01) == whole.but(state="pruned", runs=whole.runs[:1])
    assert tried(midway - 0.01, first) == whole.but(state="pruned", runs=[], checks=[midway])


@pytest.mark.parametrize("seed", [0, 7, 2**32 - 1])
def test_fresh_seeds_are_fresh(seed):
    seeds = seeds_of(seed, MOST_SEEDS) + seeds_of(seed, MOST_SEEDS, fresh=True)
    assert len(set(seeds)) == 2 * MOST_SEEDS and max(seeds) < 2**32


def test_the_interval_is_that_of_a_paired_t_test():
    best, default = [5, 7, 4, 9, 5, 6, 3], [6, 7, 8, 8, 9, 7, 5]
    gain = gain_of([*map(trial, best), trial(None)], [*map(trial, default), trial(1)])
    assert (gain.low, gain.high) == pytest.approx(stats.ttest_rel(default, best).confidence_interval())
    assert gain.estimate == pytest.approx(11 / 7)


@pytest.mark.parametrize(
    ("best", "default", "verdict"),
    [
        ([1, 2, 1, 2, 1, 2], [3, 3, 3, 3, 3, 4], "better"),
        ([3, 3, 3, 3, 3, 4], [1, 2, 1, 2, 1, 2], "worse"),
        ([1, 1, 1, 1, 1, 1], [1, 1, 1, 1, 1, 9], "no difference shown"),
        ([1 - 1e-15] * 6, [1] * 6, "no difference shown"),
        ([1] * 6 + [None], [2] * 7, "no difference shown"),
        ([9] * 6, [None] * 6, "better"),
        ([None] * 6, [9] * 6, "worse"),
        ([None] * 6, [None] * 6, "no difference shown"),
    ],
)
def test_verdicts(best, default, verdict):
    best, default = list(map(trial, best)), list(map(trial, default))
    assert verdict_of(gain_of(best, default), Scale(1).side(best), Scale(1).side(default)) == verdict
