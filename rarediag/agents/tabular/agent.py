"""What every tabular learner does around its rule: learn, predict, save and restore."""

from typing import Any, Self

import numpy as np

from rarediag.agents.learner import Monitor
from rarediag.agents.tabular import kernels
from rarediag.agents.tabular.kernels import Memory, Rule
from rarediag.envs.tables import exported
from rarediag.model import Scenario
from rarediag.model.mdp import TERMINAL, Mdp
from rarediag.model.sets import pack

_SLICE = 20_000  # steps between two looks at the monitor


class TabularAgent:
    """`env` is a scenario, a benchmark's tables, or a Gymnasium environment whose observations are an index.

    The agent is its own `policy`. An observation is a state's index or, in a scenario, the flags of those seen.
    """

    def __init__(self, env: Any, seed: int | None) -> None:
        self.env: Any = exported(env) if isinstance(env, Scenario) else env
        self.policy = self
        self._rng = np.random.default_rng(seed)
        if isinstance(self.env, Mdp):
            self.legal, self.q_range = self.env.legal, self.env.q_range
        else:
            self.legal = np.ones((self.env.observation_space.n, self.env.action_space.n), dtype=bool)
            self.q_range = getattr(self.env.observation_space, "q_range", None)  # type: ignore[assignment]

    def begin(self, rule: Rule, prior: np.ndarray, remembered: int = 0) -> None:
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
    def training_return(self) -> float | None:
        episodes = self.memory.counters[kernels.EPISODES]
        return float(self.memory.totals[1] / episodes) if episodes else None

    def learn(self, total_timesteps: int) -> Self:
        """Take that many more steps. However they are cut into calls, the result is the same."""
        if isinstance(self.env, Mdp):
            kernels.run(self.rule, self.memory, self.env, total_timesteps, self._rng)
            return self
        for _ in range(total_timesteps):
            if (state := int(self.memory.counters[kernels.STATE])) == kernels.NONE:
                state = int(self.env.reset(seed=int(self._rng.integers(2**63)))[0])
            action = kernels.choose(self.rule, self.memory, state, self._rng)
            after, reward, terminated, truncated, _ = self.env.step(action)
            step = state, action, float(reward), TERMINAL if terminated else int(after), bool(terminated or truncated)
            kernels.observe(self.rule, self.memory, *step, self._rng)
        return self

    def learn_until(self, steps: int, monitor: Monitor) -> None:
        while self.num_timesteps < steps:
            monitor.measure_before(self.num_timesteps + 1)
            self.learn(int(min(steps, monitor.due, self.num_timesteps + _SLICE)) - self.num_timesteps)
            monitor.pause()

    def scores(self, observations: np.ndarray) -> np.ndarray:
        """Each action's mean value, and −∞ where it is illegal: (batch, actions)."""
        return self.memory.summaries[kernels.MEAN, pack(observations) if observations.ndim == 2 else observations]

    def returns(self, observations: np.ndarray) -> np.ndarray:
        """Means alone, (batch, actions, 1): a posterior's spread is doubt about the mean, not a spread of outcomes."""
        return self.scores(observations)[..., None]

    def predict(self, observation: Any, deterministic: bool = True) -> tuple[np.ndarray, None]:
        """The action of the highest mean, for an index, a row of flags, or a batch of such rows."""
        batch = np.asarray(observation)
        return self.scores(batch).argmax(axis=1) if batch.ndim == 2 else self.scores(batch[None])[0].argmax(), None

    def weights(self) -> dict[str, np.ndarray]:
        return {"cells": self.memory.cells}

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.memory.cells[:] = weights["cells"]
        kernels.summarise_all(self.rule, self.memory, self.legal)

    def snapshot(self) -> dict[str, Any]:
        env = {} if isinstance(self.env, Mdp) else self.env.snapshot()
        return {"memory": self.memory._asdict(), "rng": self._rng.bit_generator.state, "env": env}

    def restore(self, state: dict[str, Any]) -> None:
        for name, array in self.memory._asdict().items():
            array[:] = state["memory"][name]
        self._rng.bit_generator.state = state["rng"]
        if state["env"]:
            self.env.restore(state["env"])
