"""A decision process as tables: the exploration benchmarks, and small scenarios exported for tabular learners."""

from typing import NamedTuple

import numpy as np

from rarediag.compiled import inlined, kernel

TERMINAL = -1


class Mdp(NamedTuple):
    """Each (state, action) has a few outcomes. Their chances may depend on a hidden case, drawn for each episode."""

    successors: np.ndarray  # (states, actions, outcomes), or TERMINAL
    rewards: np.ndarray  # (states, actions, outcomes)
    thresholds: np.ndarray  # (cases, states, actions, outcomes − 1): the outcomes' cumulative chances
    legal: np.ndarray  # (states, actions)
    starts: np.ndarray  # (states,): cumulative chances
    cases: np.ndarray  # (cases,): cumulative chances
    horizon: int  # episodes are cut here, which is not a terminal state
    q_range: tuple[float, float]  # bounds on any action's value, for priors


@inlined
def draw_index(cumulative: np.ndarray, rng: np.random.Generator) -> int:
    return 0 if cumulative[0] >= 1 else int(np.searchsorted(cumulative, rng.random(), side="right"))


@inlined
def draw_outcome(thresholds: np.ndarray, case: int, state: int, action: int, uniform: float) -> int:
    outcome = 0
    for k in range(thresholds.shape[3]):
        outcome += uniform >= thresholds[case, state, action, k]
    return outcome


@kernel
def sample_scores(mdp: Mdp, policy: np.ndarray, episodes: int, rng: np.random.Generator) -> np.ndarray:
    """The undiscounted sum of rewards in each of some episodes of `policy`: cumulative chances (states, actions)."""
    scores = np.zeros(episodes)
    for episode in range(episodes):
        case, state = draw_index(mdp.cases, rng), draw_index(mdp.starts, rng)
        for _ in range(mdp.horizon):
            action = min(draw_index(policy[state], rng), policy.shape[1] - 1)
            outcome = draw_outcome(mdp.thresholds, case, state, action, rng.random())
            scores[episode] += mdp.rewards[state, action, outcome]
            state = mdp.successors[state, action, outcome]
            if state == TERMINAL:
                break
    return scores
