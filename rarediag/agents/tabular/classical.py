"""Q-learning, Dyna-Q and SARSA(λ), as in Sutton and Barto, "Reinforcement Learning: An Introduction"."""

import math
from typing import Any

import numpy as np

from rarediag.agents.priors import value_range
from rarediag.agents.tabular.agent import TabularAgent
from rarediag.agents.tabular.kernels import MEAN, NEXT_ACTION, UpdateRule

MODEL_STEPS = 100_000  # that Dyna remembers
_FAINTEST_TRACE, _LONGEST_TRACE = 1e-3, 1000


def _rule(estimator: int, gamma: float, rate_exponent: float, epsilon: float, epsilon_exponent: float) -> UpdateRule:
    return UpdateRule(
        shift=np.ones(1),
        upper=(0, 0.0),
        is_gaussian=False,
        estimator=estimator,
        exploration=MEAN,
        gamma=float(gamma),
        rate=(1.0, 0.0, float(rate_exponent)),
        epsilon=(float(epsilon), float(epsilon_exponent)),
        floor=0.0,
        trace_decay=0.0,
        planning_steps=0,
    )


class QLearning(TabularAgent):
    """ε-greedy from zero. With `optimistic` it starts at the highest possible value instead, and acts greedily."""

    def __init__(
        self, env: Any, seed: int | None, optimistic: bool, q_max: float | None, planning_steps: int, **rule: float
    ) -> None:
        super().__init__(env, seed)
        start = 0.0
        if optimistic:
            _, start = value_range(self.q_range, -math.inf, q_max)
            rule["epsilon"] = 0.0
        own = _rule(MEAN, **rule)._replace(planning_steps=planning_steps)
        self.begin(own, np.array([start]), MODEL_STEPS if planning_steps else 0)


class Sarsa(TabularAgent):
    """With accumulating traces that fade by γ · `trace_decay` a step."""

    steadier = "a lower algo.trace_decay, or a higher algo.rate_exponent"

    def __init__(self, env: Any, seed: int | None, trace_decay: float, **rule: float) -> None:
        super().__init__(env, seed)
        traces = (rule["gamma"] * trace_decay) ** np.arange(_LONGEST_TRACE)
        length = int(np.count_nonzero(traces >= _FAINTEST_TRACE))
        own = _rule(NEXT_ACTION, **rule)._replace(trace_decay=float(trace_decay))
        self.begin(own, np.zeros(1), length)
