"""Optuna's part: which settings to try next, and how well they must do to escape pruning."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from rarediag.config.tuning import MOST_TRIALS
from rarediag.tuning.space import Among, Dimension, Space, Values, every_setting, size
from rarediag.tuning.trials import Trial

_RANDOM_TRIALS = 6  # that the sampler sees before it models the scores
_FEWEST_FOR_A_BAR = 4
# The share of trials that pass each check: in the middle of the first run, which says little, after it, and later.
_PASSING = 0.75, 0.25, 0.5


class Proposer:
    """What it proposes depends only on the seed, the trial's number and the trials that it has been told of.

    So Optuna needs no storage of its own, and a search that is resumed goes on as an unbroken one would.
    """

    def __init__(self, space: Space, seed: int) -> None:
        self._space, self._seed = space, seed
        self._distributions = {name: _distribution(each) for name, each in space.items()}
        with _quiet():
            self._study = optuna.create_study(direction="minimize")
        self._told: list[Trial] = []

    def tell(self, trial: Trial) -> None:
        """A failed trial is told as pruned at once, which ranks it last: Optuna ignores failures, and repeats them."""
        is_complete = trial.state == "complete"
        self._told.append(trial)
        self._study.add_trial(
            optuna.trial.create_trial(
                state=TrialState.COMPLETE if is_complete else TrialState.PRUNED,
                value=trial.rank if is_complete else None,
                params={name: _param(each, trial.values[name]) for name, each in self._space.items()},
                distributions=self._distributions,
                intermediate_values=dict(enumerate(trial.checks)),
            )
        )

    def propose(self, number: int, tried: list[Values]) -> Values:
        seed = int(np.random.SeedSequence(self._seed, spawn_key=(number,)).generate_state(1)[0])
        self._study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=_RANDOM_TRIALS, seed=seed, constant_liar=False
        )
        with _quiet():
            asked = self._study.ask(self._distributions)
            self._study.tell(asked, state=TrialState.FAIL)  # the sampler ignores it, until `tell` brings its result
        values = {name: _value(each, asked.params[name]) for name, each in self._space.items()}
        if values in tried and size(self._space) <= MOST_TRIALS:  # on the same seeds, it would score the same
            return next(other for other in every_setting(self._space) if other not in tried)
        return values

    def bars(self, count: int) -> list[float]:
        """For each check, a quantile of the scores that earlier trials had there."""
        bars = []
        for check in range(count):
            scores = [trial.checks[check] for trial in self._told if len(trial.checks) > check]
            share = _PASSING[min(check, len(_PASSING) - 1)]
            bars.append(float(np.quantile(scores, share)) if len(scores) >= _FEWEST_FOR_A_BAR else math.inf)
        return bars


def _distribution(dimension: Dimension) -> BaseDistribution:
    if isinstance(dimension, Among):  # by their places, since Optuna takes no list, such as net_arch, for a choice
        return CategoricalDistribution(range(len(dimension.options)))
    if dimension.is_whole:
        return IntDistribution(int(dimension.low), int(dimension.high), log=dimension.is_log)
    return FloatDistribution(dimension.low, dimension.high, log=dimension.is_log)


def _param(dimension: Dimension, value: Any) -> Any:
    return dimension.options.index(value) if isinstance(dimension, Among) else value


def _value(dimension: Dimension, param: Any) -> Any:
    return dimension.options[param] if isinstance(dimension, Among) else dimension.tidied(param)


@contextmanager
def _quiet() -> Iterator[None]:
    """The program that calls us may use Optuna too, so its logging is put back."""
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(verbosity)
