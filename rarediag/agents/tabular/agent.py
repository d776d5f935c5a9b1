"""What every tabular learner does around its rule: learn, predict, save and restore."""

from functools import cached_property, partial
from typing import Any, Self

import gymnasium
import numpy as np

from rarediag.agents.choices import best_actions, masked
from rarediag.agents.learner import Monitor
from rarediag.agents.limits import diverged
from rarediag.agents.tabular import kernels
from rarediag.agents.tabular.kernels import Memory, UpdateRule
from rarediag.agents.tabular.numbering import Numbering
from rarediag.agents.traits import Traits, as_masks
from rarediag.envs.encoder import Encoder
from rarediag.envs.export import StateNumbers, exported
from rarediag.envs.masks import stacked, told_mask
from rarediag.errors import UserError
from rarediag.model import Scenario
from rarediag.model.mdp import TERMINAL, Mdp

_SLICE = 20_000  # steps between two looks at the monitor
_RUNAWAY = 1e100  # TD errors this large will overflow


class TabularAgent:
    """`env` is a scenario, a benchmark's tables, or a Gymnasium environment whose observations can be counted.

    The agent is its own `policy`. Of a Gymnasium environment it remembers each state's latest mask.
    """

    steadier = "a higher algo.rate_exponent, or a lower algo.gamma"  # the advice if it diverges

    def __init__(self, env: Any, seed: int | None) -> None:
        self.env: Any = exported(env) if isinstance(env, Scenario) else env
        if isinstance(env, Scenario):
            self._encoder, self._numbers = Encoder(env), StateNumbers(env)
        self.policy, self._mean_error = self, np.nan
        self._rng = np.random.default_rng(seed)
        if isinstance(self.env, Mdp):
            self.legal, self.q_range = self.env.legal, self.env.q_range
            self._observation_ndim = int(isinstance(env, Scenario))
        elif isinstance(env, gymnasium.Env):
            self._numbering = Numbering(env.observation_space, env.action_space)
            self._observation_ndim = len(self._numbering.shape)
            self.legal = np.ones((self._numbering.count, self.env.action_space.n), dtype=bool)
            self.q_range = Traits.of(env, env.observation_space, self.legal.shape[1]).q_range  # type: ignore[assignment]
        else:
            raise UserError("a tabular learner follows one Gymnasium environment, not a vector of them")

    def begin(self, rule: UpdateRule, prior: np.ndarray, remembered: int = 0) -> None:
        """Every cell starts at `prior`, and the last `remembered` steps are kept."""
        shape = self.legal.shape
        self.rule = rule
        self.memory = Memory(
            cells=np.tile(prior.astype(np.float64), (*shape, 1)),
            summaries=np.zeros((2, *shape)),
            visits=np.zeros(shape),
            rates=np.zeros(shape),
            state_visits=np.zeros(shape[0]),
            recent=np.zeros((remembered, 3), dtype=np.int64),
            recent_rewards=np.zeros(remembered),
            counters=np.array([kernels.NONE, 0, kernels.NONE, 0, 0, 0, 0]),
            totals=np.zeros(2),
            weights=np.zeros(shape[1]),
        )
        kernels.summarise_all(rule, self.memory, self.legal)

    @property
    def num_timesteps(self) -> int:
        return int(self.memory.counters[kernels.STEPS])

    @property
    def updates(self) -> int:
        return int(self.memory.counters[kernels.UPDATES])

    @property
    def episodes(self) -> int:
        return int(self.memory.counters[kernels.EPISODES])

    @property
    def training_return(self) -> float | None:
        return float(self.memory.totals[1] / self.episodes) if self.episodes else None

    def latest_loss(self) -> float:
        """The mean size of the TD errors of the latest steps."""
        return self._mean_error

    def learn(self, total_timesteps: int, callback: Any = None) -> Self:
        """Take that many more steps. However they are cut into calls, the result is the same.

        `callback` is SB3's, a list of them, or a function. It is called after each step, and may stop the learning.
        """
        if callback is None:
            self._take_steps(total_timesteps)
            return self
        from stable_baselines3.common.base_class import BaseAlgorithm

        callback = BaseAlgorithm._init_callback(self, callback)  # type: ignore[arg-type]
        callback.on_training_start(locals(), globals())
        for _ in range(total_timesteps):
            self._take_steps(1)
            if not callback.on_step():
                break
        callback.on_training_end()
        return self

    def _take_steps(self, steps: int) -> None:
        if isinstance(self.env, Mdp):
            errors = kernels.run(self.rule, self.memory, self.env, steps, self._rng)
        else:
            errors = sum(self._step_environment() for _ in range(steps))
        if not errors < _RUNAWAY:
            raise diverged(self.steadier)
        self._mean_error = errors / max(steps, 1)

    def _step_environment(self) -> float:
        """Returns the size of the TD error."""
        if (state := int(self.memory.counters[kernels.STATE])) == kernels.NONE:
            state = self._arrive(*self.env.reset(seed=int(self._rng.integers(2**63))))
        action = kernels.choose(self.rule, self.memory, state, self._rng)
        observation, reward, terminated, truncated, info = self.env.step(action)
        after = TERMINAL if terminated else self._arrive(observation, info)
        ends = bool(terminated or truncated)
        return kernels.observe(self.rule, self.memory, state, action, float(reward), after, ends, self._rng)

    def _arrive(self, observation: Any, info: dict[str, Any]) -> int:
        """The observation's state, whose mask is now the one that came with it."""
        state = self._numbering.of_one(observation)
        if (mask := told_mask(self.env, info)) is not None:
            kernels.allow(self.rule, self.memory, state, stacked([mask], self.legal.shape[1])[0])
        return state

    # What SB3's callbacks ask of a model

    @cached_property
    def logger(self) -> Any:
        from stable_baselines3.common.logger import Logger

        return Logger(None, [])

    def get_env(self) -> Any:
        return self.env

    def get_vec_normalize_env(self) -> None:
        return None

    def learn_until(self, steps: int, monitor: Monitor) -> None:
        while self.num_timesteps < steps:
            monitor.measure_before(self.num_timesteps + 1)
            self.learn(int(min(steps, monitor.due, self.num_timesteps + _SLICE)) - self.num_timesteps)
            monitor.pause()

    def scores(self, observations: np.ndarray, masks: np.ndarray | None = None) -> np.ndarray:
        """Each action's mean value, and −∞ where it is illegal: (batch, actions)."""
        states = self._states(observations)
        if masks is None:
            return self.memory.summaries[kernels.MEAN, states]
        cells = self.memory.cells[states]
        means = cells[..., 0] if self.rule.is_gaussian else cells.mean(axis=-1)
        return masked(means, as_masks(masks, *means.shape))

    def _states(self, observations: np.ndarray) -> np.ndarray:
        if not isinstance(self.env, Mdp):
            return self._numbering.of(observations)
        return self._numbers.of(self._encoder.history(observations)) if observations.ndim == 2 else observations

    def returns(self, observations: np.ndarray) -> np.ndarray:
        """Means alone, (batch, actions, 1): a posterior's spread is doubt about the mean, not a spread of outcomes."""
        return self.scores(observations)[..., None]

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """The legal action of the highest mean, for one observation or a batch. It never explores."""
        scores_of = partial(self.scores, masks=action_masks)
        return best_actions(scores_of, observation, self._observation_ndim), state

    def weights(self) -> dict[str, np.ndarray]:
        """With the counts of visits, by which later learning goes on at the rates that it had reached."""
        legal = self.memory.summaries[kernels.MEAN] > -np.inf
        learned = {"cells": self.memory.cells, "visits": self.memory.visits.astype(np.float32)}
        return learned | ({} if np.array_equal(legal, self.legal) else {"legal": legal})

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.memory.cells[:] = weights["cells"]
        self.memory.visits[:] = weights.get("visits", 0)  # format 1 kept none
        self.memory.state_visits[:] = self.memory.visits.sum(axis=1)
        legal = weights.get("legal", self.legal).reshape(self.legal.shape)
        kernels.summarise_all(self.rule, self.memory, legal)

    def snapshot(self) -> dict[str, Any]:
        env = {} if isinstance(self.env, Mdp) else self.env.snapshot()
        return {"memory": self.memory._asdict(), "rng": self._rng.bit_generator.state, "env": env}

    def restore(self, state: dict[str, Any]) -> None:
        for name, array in self.memory._asdict().items():
            array[:] = state["memory"][name]
        self._rng.bit_generator.state = state["rng"]
        if state["env"]:
            self.env.restore(state["env"])
