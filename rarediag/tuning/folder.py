"""A search's folder: the settings that it is bound to, and every trial that has ended."""

import math
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from rarediag.errors import DamagedFile, UserError
from rarediag.files import store
from rarediag.runs.binding import Copies, refuse_changes
from rarediag.runs.folder import Settings
from rarediag.tuning.space import Space
from rarediag.tuning.trials import Trial, score_sign

TRIALS = "trials.json"


def bind_search(folder: Path, base: Settings, space: Space, repeats: int, copies: Copies) -> None:
    """Make `folder` the home of this search, unless it is already. One that holds anything else is refused."""
    path = folder / store.CONFIG
    search = {"repeats": repeats} | {f"space.{name}": str(each) for name, each in space.items()}
    scenario = {name: store.checksum(content) for name, content in copies.items()}
    try:
        stored = store.read_record(path) if path.exists() else {}
    except DamagedFile:
        raise DamagedFile(path, "repeat the tune command with another out=") from None
    if "search" not in stored:
        store.require_empty(folder)
        store.write_record(path, {"train": base.record(), "search": search, "scenario": scenario})
        return
    before = Settings.stored(stored["train"], path)
    if scenario and scenario == stored["scenario"]:  # perhaps by another path
        base = base.but(env=before.env)
    refuse_changes(folder, before.flat() | stored["search"], base.flat() | search)
    if stored["scenario"] != scenario:
        raise UserError(f"env: {base.env.name} has changed since {folder} was started; give another out=")


class Ledger:
    """The trials that have ended, by their numbers, and the runs on fresh seeds, by whose they are and the seed.

    Only the command's own process writes it, whole and at once, so a kill can neither lose nor repeat an entry.
    """

    def __init__(self, folder: Path, space: Space, base: Settings) -> None:
        self.path, self._space, self._sign = folder / TRIALS, space, score_sign(base)
        try:
            stored = store.read_record(self.path) if self.path.exists() else {"trials": {}, "fresh": {}}
            self.trials = {int(number): Trial(**trial) for number, trial in stored["trials"].items()}
            self.fresh = {name: Trial(**trial) for name, trial in stored["fresh"].items()}
        except (DamagedFile, KeyError, ValidationError):
            raise DamagedFile(self.path, "delete it to search again, with the same results") from None

    def save(self) -> None:
        trials = {str(number): trial.record() for number, trial in sorted(self.trials.items())}
        fresh = {name: trial.record() for name, trial in sorted(self.fresh.items())}
        store.write_record(self.path, {"trials": trials, "fresh": fresh})
        store.write_table(self.path.with_suffix(".csv"), self.columns())

    def columns(self) -> dict[str, list[Any]]:
        """Those of trials.csv."""
        numbers, sign = sorted(self.trials), self._sign
        trials = [self.trials[number] for number in numbers]
        return {
            "trial": numbers,
            "state": [trial.state for trial in trials],
            "score": [sign * trial.score if trial.runs else math.nan for trial in trials],
            "curve_mean": [sign * trial.area if trial.runs else math.nan for trial in trials],
            "seeds": [len(trial.runs) for trial in trials],
            **{name: [trial.values[name] for trial in trials] for name in self._space},
            "error": [trial.error for trial in trials],
        }
