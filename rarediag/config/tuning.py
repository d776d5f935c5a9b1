"""The keys of `tune`."""

from typing import Any

from pydantic import ConfigDict

from rarediag.config.common import out_key
from rarediag.config.keys import Keys, key, section
from rarediag.config.ranges import NAMES, whole
from rarediag.config.training import Evaluation, RunKeys

MOST_TRIALS = 1000
MOST_SEEDS = 100
FEWEST_FRESH_SEEDS = 6  # with fewer, chance alone lets one side win them all more than one time in twenty


class Searched(Keys):
    """Any hyperparameter, with its range or its choices. They are checked once the algorithm is known."""

    model_config = ConfigDict(extra="allow")


class TrialEvaluation(Evaluation):
    points: int = key({"gym": 10, "elsewhere": 20}, "times that each run is measured", whole(1, 1000))


class TuneSettings(RunKeys):
    evaluation: TrialEvaluation = section()
    trials: int = key(40, "settings to try; more, with the same out=, extend a search", whole(1, MOST_TRIALS))
    space: Searched = section("what to search, as in space.learning_rate=0.0001..0.01 or space.batch_size=64,256")
    only: list[str] | None = key(None, "search just these hyperparameters, as in only=[learning_rate]", NAMES)
    repeats: int = key(3, "seeds that a trial trains on, unless it is pruned", whole(1, MOST_SEEDS))
    confirm: int = key(20, "fresh seeds for the winner against the defaults", whole(FEWEST_FRESH_SEEDS, MOST_SEEDS))
    workers: int | None = key(None, "processes; by default one for each core", whole(1, 1024))
    out: str | None = out_key("by default a new folder under outputs/; name an earlier one to resume or extend it")

    @property
    def fixed(self) -> set[str]:
        """The hyperparameters that algo.KEY= gives."""
        return self.algo.model_fields_set - {"name"}

    @property
    def searched(self) -> dict[str, Any]:
        return self.space.plain()
