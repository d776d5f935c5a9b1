"""What an agent knows of its environment beyond the spaces. It asks the environment, so no wrapper hides any of it."""

import warnings
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rarediag.agents.priors import value_range
from rarediag.envs import SeenSet
from rarediag.envs.masks import MaskAtTimeLimit
from rarediag.errors import UserError
from rarediag.model import Scenario
from rarediag.model.sets import pack

# The classes that leave a pathway's observations and masks as its encoder made them. Named, since a tabular
# learner imports no SB3.
_TRANSPARENT = {
    "rarediag": {"PathwayEnv", "BatchedPathways", MaskAtTimeLimit.__name__},
    "gymnasium": {"OrderEnforcing", "PassiveEnvChecker", "RecordEpisodeStatistics", "TimeLimit"},
    "stable_baselines3": {"DummyVecEnv", "Monitor", "VecCheckNan", "VecMonitor"},
}


@dataclass(slots=True)
class States:
    """A batch of what an agent acts on."""

    observations: np.ndarray
    masks: np.ndarray  # (batch, actions): true where an action is legal
    keys: np.ndarray  # (batch,): equal only where both the observations and the masks are

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: np.ndarray | slice) -> "States":
        if isinstance(rows, slice):
            rows = np.arange(len(self))[rows]
        return States(self.observations.take(rows, axis=0), self.masks.take(rows, axis=0), self.keys.take(rows))


@dataclass
class Traits:
    """Plain data, which SB3 saves with the policy."""

    n_actions: int
    reward_unit: float = 1.0  # networks measure rewards in it, so that one set of defaults serves days and euros
    q_range: tuple[float, float] | None = None  # bounds on any action's value
    encoder: Any = None  # a pathway's, if an observation is long enough to start with its features
    is_plain: bool = False  # observations and masks are the encoder's own, so its keys hold
    implies_masks: bool = True  # every mask so far was the one that `implied` reads from the observation

    @classmethod
    def of(cls, env: Any, space: spaces.Space, n_actions: int) -> "Traits":
        """`env` is None for an agent that was loaded without one."""
        if (encoder := encoder_of(env)) is None and isinstance(space, SeenSet):
            encoder = _SeenFlags(space)
        if encoder is None:
            if (mdp := inner_attribute(env, "mdp")) is None:
                return cls(n_actions)
            return cls(n_actions, float(np.abs(mdp.rewards).max()), mdp.q_range)
        shape = space.shape or ()
        is_readable = len(shape) == 1 and shape >= encoder.space.shape
        return cls(n_actions, encoder.reward_unit, encoder.q_range, encoder if is_readable else None, is_plain(env))

    def scaled_range(self, q_min: float | None, q_max: float | None) -> tuple[float, float]:
        """Bounds on any action's value, in the reward unit."""
        low, high = value_range(self.q_range, q_min, q_max)
        return low / self.reward_unit, high / self.reward_unit

    def keys(self, observations: np.ndarray) -> np.ndarray:
        """Where a wrapper may have changed the observations or the masks, no two states are taken to be the same."""
        return self.encoder.keys(observations) if self.is_plain else np.arange(len(observations))

    def states(self, observations: np.ndarray, masks: np.ndarray) -> States:
        """For observations and masks that came from the environment."""
        return States(observations, masks, self.keys(observations))

    def asked(self, observations: np.ndarray, masks: Any = None) -> States:
        """For a caller's observations, whose masks may be any at all, or left out."""
        if masks is not None:
            batch = len(observations)
            return States(observations, as_masks(masks, batch, self.n_actions), np.arange(batch))
        if self.implies_masks:
            return self.states(observations, self.implied(observations))
        warnings.warn("these observations do not show which actions are legal; pass action_masks=", stacklevel=3)
        return self.states(observations, np.ones((len(observations), self.n_actions), dtype=bool))

    def implied(self, observations: np.ndarray) -> np.ndarray:
        """The masks as far as observations show them: a pathway's show who has been seen."""
        if self.encoder is None:
            return np.ones((len(observations), self.n_actions), dtype=bool)
        return self.encoder.legal(observations[:, : self.encoder.space.shape[0]])

    def notice(self, observations: np.ndarray, masks: np.ndarray) -> None:
        """Learn from the environment's own masks whether a caller may leave them out."""
        if self.is_plain or not self.implies_masks:
            return
        if self.encoder is None:
            self.implies_masks = np.count_nonzero(masks) == masks.size
        else:
            self.implies_masks = np.array_equal(self.implied(observations), masks)


class _SeenFlags:
    """The encoder of an SB3 archive from release 0.1, which holds only the observation space."""

    def __init__(self, space: SeenSet) -> None:
        self.space, self.reward_unit, self.q_range = space, space.reward_unit, space.q_range

    def legal(self, observations: np.ndarray) -> np.ndarray:
        return observations == 0

    def keys(self, observations: np.ndarray) -> np.ndarray:
        return pack(observations)


def as_masks(masks: Any, batch: int, n_actions: int) -> np.ndarray:
    """A caller's masks as booleans (batch, actions). One row serves the whole batch."""
    legal = np.asarray(masks, dtype=bool)
    if legal.shape not in ((batch, n_actions), (n_actions,)):
        raise UserError(f"action masks must have the shape {(batch, n_actions)}, not {legal.shape}")
    return np.broadcast_to(legal, (batch, n_actions)).copy()


def encoder_of(env: Any) -> Any:
    """The encoder of the pathway that `env` is or wraps, or None."""
    if not isinstance(inner_attribute(env, "scenario"), Scenario):
        return None
    return inner_attribute(env, "encoder")


def is_plain(env: Any) -> bool:
    """Whether `env` is a pathway with nothing around it that might change an observation or a mask."""
    package, name = type(env).__module__.partition(".")[0], type(env).__name__
    if name not in _TRANSPARENT.get(package, ()):
        return False
    parts = vars(env)
    inner = parts.get("envs") or [parts[key] for key in ("env", "venv") if key in parts]
    return all(map(is_plain, inner))


def inner_attribute(env: Any, name: str) -> Any:
    if isinstance(env, gymnasium.Env):
        return env.get_wrapper_attr(name) if env.has_wrapper_attr(name) else None
    return env.get_attr(name, 0)[0] if hasattr(env, "has_attr") and env.has_attr(name) else None
