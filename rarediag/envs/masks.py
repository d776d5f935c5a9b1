"""Which actions are legal, as an environment tells it: by `action_masks()`, or else by `info["action_mask"]`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from rarediag.errors import UserError

METHOD, KEY = "action_masks", "action_mask"


def told_mask(env: gymnasium.Env, info: dict[str, Any]) -> Any:
    """The mask after the reset or the step that gave `info`, or None if the environment tells of none."""
    return env.get_wrapper_attr(METHOD)() if env.has_wrapper_attr(METHOD) else info.get(KEY)


def stacked(masks: Sequence[Any], n_actions: int) -> np.ndarray:
    """Told masks as booleans (batch, actions). None allows every action."""
    legal = np.empty((len(masks), n_actions), dtype=bool)
    legal.fill(True)
    for row, mask in enumerate(masks):
        if mask is None:
            continue
        if np.size(mask) != n_actions:
            raise UserError(f"an action mask has {np.size(mask)} entries, and there are {n_actions} actions")
        if not np.any(mask):
            raise UserError("an action mask allows no action, though the episode has not terminated")
        legal[row] = np.ravel(mask)
    return legal


class MaskAtTimeLimit(gymnasium.Wrapper):
    """Puts a truncated episode's last mask in `info`: a vector environment resets before anyone can ask for it."""

    def step(self, action: Any) -> tuple[Any, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = self.env.step(action)
        if truncated and not terminated:
            info = info | {KEY: np.array(told_mask(self.env, info))}
        return observation, reward, terminated, truncated, info


class VectorMasks:
    """Reads the masks of an SB3 vector environment, through any wrappers."""

    def __init__(self, env: Any) -> None:
        self._env, self._n_actions = env, int(env.action_space.n)
        self._innermost = env.unwrapped
        self._is_batched = hasattr(env, METHOD)
        self._has_method = self._is_batched or env.has_attr(METHOD)
        if self._has_method and not self._is_batched and hasattr(env.unwrapped, "envs"):
            inner = env.unwrapped.envs
            inner[:] = [each if isinstance(each, MaskAtTimeLimit) else MaskAtTimeLimit(each) for each in inner]

    def after_reset(self) -> np.ndarray:
        return self.after_step([{}] * self._env.num_envs, np.ones(self._env.num_envs, dtype=bool))

    def after_step(self, infos: Sequence[dict[str, Any]], dones: np.ndarray) -> np.ndarray:
        """The masks of the observations that the step returned, which where it was `done` are a new episode's."""
        if self._is_batched:
            return np.array(self._env.action_masks(), dtype=bool).reshape(len(dones), self._n_actions)
        if self._has_method:
            return stacked(self._env.env_method(METHOD), self._n_actions)
        latest = zip(infos, self._innermost.reset_infos, dones.tolist(), strict=True)
        return stacked([(first if done else info).get(KEY) for info, first, done in latest], self._n_actions)

    def at_time_limit(self, info: dict[str, Any]) -> np.ndarray:
        """The mask of a truncated episode's last observation."""
        if self._has_method and KEY not in info:
            raise UserError(
                "a time limit's last action mask is lost in this vector environment;"
                " wrap each environment in rarediag.envs.masks.MaskAtTimeLimit"
            )
        return stacked([info.get(KEY)], self._n_actions)[0]
