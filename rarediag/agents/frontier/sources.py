"""Where a frontier learner's episodes come from. A round of them starts together and is followed to its end, so that
nothing of an environment has to be kept between two rounds."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import gymnasium
import numpy as np
from gymnasium import spaces

from rarediag.agents.tabular.numbering import Numbering
from rarediag.agents.traits import inner_attribute, is_plain
from rarediag.envs.encoder import Encoder, hashed_rows
from rarediag.envs.masks import stacked, told_mask
from rarediag.errors import UserError
from rarediag.model import Scenario


class Sight(NamedTuple):
    """Of the episodes that are still going."""

    observations: np.ndarray
    masks: np.ndarray


class Source(Protocol):
    n_actions: int
    n_features: int
    observation_ndim: int

    def begin(self, lucks: np.ndarray, rng: np.random.Generator) -> Sight:
        """Start an episode for each of `lucks`, or fewer if so many cannot run side by side.

        Episodes with the same number there get the same random numbers, so that policies can be compared more sharply.
        """

    def step(self, actions: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, Sight]:
        """Each action's cost, the positions of the episodes that go on, and what those now see."""

    def keys(self, observations: np.ndarray) -> np.ndarray: ...

    def features(self, observations: np.ndarray) -> np.ndarray: ...

    def implied_masks(self, observations: np.ndarray) -> np.ndarray: ...

    def implied_costs(self, observations: np.ndarray) -> np.ndarray | None:
        """The cost so far, if observations tell it."""

    def require_countable(self) -> None: ...


class _SharedDraws(NamedTuple):
    """Stands in for a generator, and gives patients of the same luck the same numbers."""

    rng: np.random.Generator
    lucks: np.ndarray  # rising

    def random(self, size: int | tuple[int, ...]) -> np.ndarray:
        """`size` starts with the number of patients."""
        return self.rng.random((self.lucks[-1] + 1, *np.atleast_1d(size)[1:]))[self.lucks]


class PatientSource:
    """Sampled patients of a scenario. The learner sees what `PathwayEnv` would show of them."""

    observation_ndim = 1

    def __init__(self, scenario: Scenario) -> None:
        self._scenario, self._encoder = scenario, Encoder(scenario)
        self.n_actions, self.n_features = scenario.n, scenario.n + self._encoder.signs

    def begin(self, lucks: np.ndarray, rng: np.random.Generator) -> Sight:
        self._lucks, self._is_shared = lucks, lucks[-1] + 1 < len(lucks)
        self._patients = self._scenario.draw_patients(lucks[-1] + 1, rng).take(lucks)
        self._history = self._scenario.start(self._patients)
        return self._sight()

    def step(self, actions: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, Sight]:
        draws: Any = _SharedDraws(rng, self._lucks) if self._is_shared else rng
        visit = self._scenario.visit(self._patients, self._history, actions, draws)
        going = (~visit.ended).nonzero()[0]
        self._lucks = self._lucks[going]
        self._patients, self._history = self._patients.take(going), visit.history.take(going)
        return visit.cost, going, self._sight()

    def _sight(self) -> Sight:
        observations = self._encoder.features(self._history)
        return Sight(observations, self._encoder.legal(observations))

    def keys(self, observations: np.ndarray) -> np.ndarray:
        return self._encoder.keys(observations)

    def features(self, observations: np.ndarray) -> np.ndarray:
        return observations

    def implied_masks(self, observations: np.ndarray) -> np.ndarray:
        return self._encoder.legal(observations)

    def implied_costs(self, observations: np.ndarray) -> np.ndarray | None:
        scenario = self._scenario
        return None if scenario.visit_costs.vary else observations[:, : scenario.n] @ scenario.costs

    def require_countable(self) -> None:
        pass


class Environments:
    """Copies of a Gymnasium environment, or only the one if it is not a function that makes them.

    A cost is minus a reward. A time limit ends an episode like any other end: the total up to there is what counts.
    """

    def __init__(self, env: gymnasium.Env | Callable[[], gymnasium.Env]) -> None:
        self._make = None if isinstance(env, gymnasium.Env) else env
        self._envs = [env if isinstance(env, gymnasium.Env) else env()]
        self._space, self._actions = self._envs[0].observation_space, self._envs[0].action_space
        if not isinstance(self._actions, spaces.Discrete) or self._actions.start:
            raise UserError(f"a frontier learner needs discrete actions from 0, not {self._actions}")
        if isinstance(self._space, spaces.Dict):
            raise UserError("a frontier learner needs arrays, not a Dict of them; wrap it in FlattenObservation")
        self.n_actions, self.n_features = int(self._actions.n), spaces.flatdim(self._space)
        self.observation_ndim = 1 if self._space.shape is None else len(self._space.shape)
        self._numbering: Numbering | None = None

    def begin(self, lucks: np.ndarray, rng: np.random.Generator) -> Sight:
        if self._make:
            self._envs += [self._make() for _ in range(len(lucks) - len(self._envs))]
        self._going = self._envs[: len(lucks)]
        seeds = rng.integers(2**63, size=len(lucks))[lucks].tolist()
        return self._sight([env.reset(seed=seed) for env, seed in zip(self._going, seeds, strict=False)])

    def step(self, actions: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, Sight]:
        results = [env.step(action) for env, action in zip(self._going, actions.tolist(), strict=True)]
        costs = np.array([-float(reward) for _, reward, *_ in results])
        going = [i for i, (*_, terminated, truncated, _) in enumerate(results) if not (terminated or truncated)]
        self._going = [self._going[i] for i in going]
        return costs, np.array(going, dtype=np.int64), self._sight([(results[i][0], results[i][-1]) for i in going])

    def _sight(self, latest: list[tuple[Any, dict[str, Any]]]) -> Sight:
        masks = [told_mask(env, info) for env, (_, info) in zip(self._going, latest, strict=True)]
        return Sight(np.array([observation for observation, _ in latest]), stacked(masks, self.n_actions))

    def keys(self, observations: np.ndarray) -> np.ndarray:
        if self._numbering:
            return self._numbering.of(observations)
        return hashed_rows(observations.reshape(len(observations), -1))

    def features(self, observations: np.ndarray) -> np.ndarray:
        if isinstance(self._space, spaces.Box | spaces.MultiBinary):
            return observations.reshape(len(observations), -1)
        if isinstance(self._space, spaces.Discrete):
            return observations[:, None] - self._space.start == np.arange(self._space.n)
        return np.array([spaces.flatten(self._space, observation) for observation in observations])

    def implied_masks(self, observations: np.ndarray) -> np.ndarray:
        return np.ones((len(observations), self.n_actions), dtype=bool)

    def implied_costs(self, observations: np.ndarray) -> None:
        return None

    def require_countable(self) -> None:
        self._numbering = Numbering(self._space, self._actions)


def source_of(env: Any) -> Source:
    """`env` is a scenario, a bare pathway environment, any other Gymnasium one, or a function that makes one."""
    if isinstance(env, Scenario):
        return PatientSource(env)
    if is_plain(env):
        return PatientSource(inner_attribute(env, "scenario"))
    if isinstance(env, gymnasium.Env) or callable(env):
        return Environments(env)
    raise UserError("a frontier learner follows a Gymnasium environment, not a vector of them")
