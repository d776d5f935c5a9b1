"""Run the trials, and then the winner and the defaults on fresh seeds. Whatever the ledger holds is not run again."""

from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from rarediag.config.tuning import MOST_SEEDS
from rarediag.errors import UserError
from rarediag.runs.folder import Settings
from rarediag.tuning.folder import Ledger
from rarediag.tuning.space import Space, Values, size
from rarediag.tuning.trials import Attempt, Trial

# A trial is proposed and pruned as if the few before it were still running, whether they are or not. The search then
# depends neither on which trial ends first nor, up to this many, on the number of workers.
SIDE_BY_SIDE = 8

Job = tuple[Any, Attempt]  # with its key in the ledger
Progress = Callable[[int], AbstractContextManager[Callable[[int, str], None]]]  # as an audience follows it


class Workers(Protocol):
    count: int

    @property
    def busy(self) -> int: ...

    def start(self, key: Any, attempt: Attempt) -> None: ...

    def next_ended(self) -> tuple[Any, Trial]: ...

    def close(self) -> None: ...


class Fresh(NamedTuple):
    """The winner and the defaults, seed by seed."""

    winner: int
    seeds: list[int]
    best: list[Trial]
    default: list[Trial]


def seeds_of(seed: int, count: int, fresh: bool = False) -> list[int]:
    """Those of the trials, or those of the confirmation. The seeds below 1,000 are left for the user's own runs."""
    first = 1000 * (seed + 1) + (MOST_SEEDS if fresh else 0)
    return [(first + k) % 2**32 for k in range(count)]


@dataclass
class Search:
    base: Settings
    space: Space
    ledger: Ledger
    workers: Workers
    progress: Progress

    @property
    def defaults(self) -> Values:
        return {name: self.base.algo.get(name) for name in self.space}

    def run_trials(self, wanted: int, repeats: int) -> None:
        """The search keeps those that it has already, even if fewer are wanted now."""
        trials = self.ledger.trials
        count = int(min(max(wanted, max(trials, default=0) + 1), size(self.space)))
        self._run("trials", range(count), self._trial_attempts(count, repeats), trials)

    def _trial_attempts(self, count: int, repeats: int) -> Iterator[Job | None]:
        """None where the next must wait for a trial to end. The first is of the defaults, if the space holds them."""
        from rarediag.tuning.proposals import Proposer

        trials, proposer = self.ledger.trials, Proposer(self.space, self.base.seed)
        seeds, lag = seeds_of(self.base.seed, repeats), max(SIDE_BY_SIDE, self.workers.count)
        tried: list[Values] = []
        for number in range(count):
            if number >= lag:
                while number - lag not in trials:
                    yield None
                proposer.tell(trials[number - lag])
            if number in trials:
                tried.append(trials[number].values)
                continue
            if number == 0 and all(value in self.space[name] for name, value in self.defaults.items()):
                tried.append(self.defaults)
            else:
                tried.append(proposer.propose(number, tried))
            yield number, Attempt(tried[-1], seeds, proposer.bars(repeats))

    def _winner(self) -> int:
        """The number of the best trial. If all failed they are forgotten, so that a mended cause gets a new try."""
        trials = self.ledger.trials
        complete = [number for number in sorted(trials) if trials[number].state == "complete"]
        if not complete:
            self.ledger.path.unlink()
            raise UserError(f"all {len(trials)} trials failed; the first: {trials[0].error}")
        return min(complete, key=lambda number: trials[number].rank)

    def run_fresh(self, count: int) -> Fresh:
        """If the defaults are the winner, they run once."""
        winner, seeds = self._winner(), seeds_of(self.base.seed, count, fresh=True)
        values = self.ledger.trials[winner].values
        best = "default" if values == self.defaults else f"trial {winner}"
        sides = {best: values, "default": self.defaults}
        attempts = {f"{side}, seed {seed}": Attempt(sides[side], [seed]) for side in sides for seed in seeds}
        ended = self.ledger.fresh
        self._run("runs on fresh seeds", attempts, (job for job in attempts.items() if job[0] not in ended), ended)
        of_best, of_defaults = ([ended[f"{side}, seed {seed}"] for seed in seeds] for side in (best, "default"))
        return Fresh(winner, seeds, of_best, of_defaults)

    def _run(self, what: str, keys: Collection[Any], jobs: Iterator[Job | None], ended: dict[Any, Trial]) -> None:
        """Keep the workers busy until every one of `keys` has ended. Each is saved as it does."""
        done = sum(key in ended for key in keys)
        if done == len(keys):
            return
        with self.progress(len(keys)) as advance:
            while done < len(keys):
                advance(done, f"{done}/{len(keys)} {what}")
                while self.workers.busy < self.workers.count and (job := next(jobs, None)):
                    self.workers.start(*job)
                key, trial = self.workers.next_ended()
                ended[key] = trial
                self.ledger.save()
                done += 1
            advance(done, f"{done}/{len(keys)} {what}")
