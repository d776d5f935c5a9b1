"""A Gymnasium environment from plain settings: an id, its arguments and its wrappers."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pkgutil import resolve_name
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers

from rarediag.errors import UserError, one_line, unknown

DEFAULT_TIME_LIMIT = 1000

Wrapping = str | Mapping[str, Mapping[str, Any]]  # a wrapper's name, or {name: its arguments}

# Gymnasium's own, apart from those that open windows or write files.
_BUILT_IN = {
    name: value
    for name, value in vars(wrappers).items()
    if isinstance(value, type) and value.__module__ != "gymnasium.wrappers.rendering"
}
_KEEP_STATISTICS = (wrappers.NormalizeObservation, wrappers.NormalizeReward)


@dataclass(frozen=True)
class Recipe:
    id: str
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    wrappers: Sequence[Wrapping] = ()

    @property
    def foreign_code(self) -> list[str]:
        """What making it would import or run, beyond Gymnasium's own. In an id, a module stands before a colon."""
        names = [name for name, _ in map(_named, self.wrappers) if name not in _BUILT_IN]
        return [self.id, *names] if ":" in self.id else names

    def make(self, flatten: bool = True) -> gymnasium.Env:
        """With a time limit and, to `flatten`, observations that are an index or a vector."""
        env = self._bare()
        if not (env.spec and env.spec.max_episode_steps):
            env = wrappers.TimeLimit(env, DEFAULT_TIME_LIMIT)
        for name, arguments in map(_named, self.wrappers):
            env = _wrapped(env, name, arguments)
        return _flattened(env) if flatten else env

    def _bare(self) -> gymnasium.Env:
        try:
            with warnings.catch_warnings(action="ignore"):
                return gymnasium.make(self.id, **{"disable_env_checker": True, **self.kwargs})
        except (gymnasium.error.Error, ImportError) as error:
            if "mujoco" in str(error).lower() and isinstance(error, gymnasium.error.DependencyNotInstalled):
                raise UserError(f"{self.id} needs MuJoCo, which the `mujoco` extra installs") from None
            raise UserError(f"env.id: {one_line(error).partition(': ')[2]}") from None
        except Exception as error:  # an environment refuses an argument in any way that it likes
            if not self.kwargs:
                raise
            raise UserError(f"env.kwargs do not suit {self.id}: {one_line(error)}") from None


def _flattened(env: gymnasium.Env) -> gymnasium.Env:
    space = env.observation_space
    if isinstance(space, spaces.Discrete) and not space.start:
        return env
    if isinstance(space, spaces.Box) and len(space.shape) == 1:  # all that is left is a copy in the space's type
        return wrappers.TransformObservation(env, partial(np.array, dtype=space.dtype), space)
    return wrappers.FlattenObservation(env)


def _named(wrapping: Wrapping) -> tuple[str, Mapping[str, Any]]:
    name, arguments = (wrapping, {}) if isinstance(wrapping, str) else next(iter(wrapping.items()))
    short = name.removeprefix("gymnasium.wrappers").lstrip(".:")
    return short if short in _BUILT_IN else name, arguments


def _wrapped(env: gymnasium.Env, name: str, arguments: Mapping[str, Any]) -> gymnasium.Env:
    if name not in _BUILT_IN and name.isidentifier():
        raise UserError(f"env.wrappers: {unknown('wrapper', name, _BUILT_IN)}")
    try:
        wrapper = _BUILT_IN.get(name) or resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(f"env.wrappers: cannot import {name}: {error}") from None
    if not (isinstance(wrapper, type) and issubclass(wrapper, gymnasium.Wrapper)):
        raise UserError(f"env.wrappers: {name} is not a subclass of gymnasium.Wrapper")
    if issubclass(wrapper, _KEEP_STATISTICS):
        raise UserError(
            f"env.wrappers: {name} keeps statistics from one episode to the next, which a run does not store;"
            " its policy would be measured on other figures than it learned from"
        )
    try:
        return wrapper(env, **arguments)
    except Exception as error:
        raise UserError(f"env.wrappers: {name}: {one_line(error)}") from None
