"""A trained agent's episodes in a Gymnasium environment."""

from collections.abc import Callable, Sequence
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from rarediag.agents.learner import Learner
from rarediag.agents.limits import finite_scores
from rarediag.envs.masks import stacked, told_mask

# From observations, the masks that were told with them and the rewards so far, to actions.
Actor = Callable[[np.ndarray, list[Any], np.ndarray], Sequence[Any]]


def actor_of(agent: Learner, space: spaces.Space, rng: np.random.Generator | None = None) -> Actor:
    """It takes the best actions or, given `rng`, samples from a stochastic policy."""

    def act(observations: np.ndarray, told: list[Any], rewards: np.ndarray) -> Sequence[Any]:
        if not isinstance(space, spaces.Discrete):
            return list(agent.predict(observations, deterministic=True)[0])
        so_far = {"spent": -rewards} if getattr(agent.policy, "reads_cost", False) else {}
        scores = finite_scores(agent.policy.scores(observations, stacked(told, int(space.n)), **so_far))
        return (scores + rng.gumbel(size=scores.shape) if rng else scores).argmax(axis=1).tolist()

    return act


def random_actor(space: spaces.Space, rng: np.random.Generator) -> Actor:
    space.seed(int(rng.integers(2**63)))

    def act(observations: np.ndarray, told: list[Any], rewards: np.ndarray) -> Sequence[Any]:
        if not isinstance(space, spaces.Discrete):
            return [space.sample() for _ in told]
        return [space.sample(mask.astype(np.int8)) for mask in stacked(told, int(space.n))]

    return act


def total_rewards(envs: Sequence[gymnasium.Env], actor: Actor, episodes: int, rng: np.random.Generator) -> np.ndarray:
    """Undiscounted, of each of `episodes` episodes. As many run side by side as there are `envs`."""
    starts = range(0, episodes, len(envs))
    return np.concatenate([_one_each(envs[: episodes - start], actor, rng) for start in starts])


def _one_each(envs: Sequence[gymnasium.Env], actor: Actor, rng: np.random.Generator) -> np.ndarray:
    running = {i: env.reset(seed=int(rng.integers(2**63))) for i, env in enumerate(envs)}
    rewards = np.zeros(len(running))
    while running:
        places = list(running)
        observations = np.array([observation for observation, _ in running.values()])
        told = [told_mask(envs[i], info) for i, (_, info) in running.items()]
        for i, action in zip(places, actor(observations, told, rewards[places]), strict=True):
            observation, reward, terminated, truncated, info = envs[i].step(action)
            running[i] = observation, info
            rewards[i] += float(reward)
            if terminated or truncated:
                del running[i]
    return rewards
