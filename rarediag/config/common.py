"""The keys that several commands share."""

from typing import Any

from pydantic import ConfigDict

from rarediag.config.keys import Keys, key
from rarediag.config.ranges import AMOUNT, PATH, POSITIVE_SHARE, TEXT, one_of, whole
from rarediag.nested import unflatten

DEFAULT_SCENARIO = "doctors10"

DRAW = key(None, "in place of the file's", one_of("per_visit", "once"))
OUT_IF_ASKED = key(None, "by default a new folder under outputs/; from Python, none", TEXT)
CVAR = key(None, "or by the mean cost of this worst share of patients, such as 0.1", POSITIVE_SHARE)


def alpha_key(default: float | None = 0.0, remark: str = "") -> Any:
    return key(default, f"judge by mean + α·std of the cost{remark}", AMOUNT)


def seed_key(help: str = "") -> Any:
    return key(0, help, whole(0, 2**32 - 1))


def out_key(help: str = "by default a new folder under outputs/") -> Any:
    return key(None, help, TEXT)


class Arguments(Keys):
    """Any keys at all, as under env.kwargs."""

    model_config = ConfigDict(extra="allow")

    @classmethod
    def _settled(cls, given: dict[str, Any]) -> dict[str, Any]:
        return unflatten(given)


class Env(Keys):
    name: str = key(DEFAULT_SCENARIO, "env= takes a shipped scenario, a scenario file, or an output folder", PATH)
    draw: str | None = DRAW


class EnvOfRun(Keys):
    name: str | None = key(None, f"env= takes any scenario; by default the run's own, or {DEFAULT_SCENARIO}", PATH)
    draw: str | None = DRAW
