"""Let a function of typed settings be called with the command's keys."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

from rarediag.config.keys import Keys

Settings = TypeVar("Settings", bound=Keys)
Answer = TypeVar("Answer")


def takes(keys: type[Settings]) -> Callable[[Callable[[Settings], Answer]], Callable[..., Answer]]:
    """A command passes the settings that it has composed; a program passes keywords, as in `solve(cvar=0.1)`."""

    def decorate(function: Callable[[Settings], Answer]) -> Callable[..., Answer]:
        @wraps(function)
        def call(settings: Settings | None = None, /, **given: Any) -> Answer:
            return function(settings or keys.of(given))

        return call

    return decorate
