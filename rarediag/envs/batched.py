"""Many pathways at once, behind SB3's vector interface."""

from dataclasses import fields
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from rarediag.compiled import kernel, lean_kernel
from rarediag.envs.encoder import Encoder, flags_of
from rarediag.model import History, Scenario, load_scenario
from rarediag.model.history import NOBODY
from rarediag.model.sets import members


class BatchedPathways(VecEnv):
    """`PathwayEnv` for `n_envs` patients in one set of arrays. A patient whose pathway ends makes way for a new one.

    It is for agents that mask their actions, and raises on a repeated visit.
    """

    render_mode = None
    _history: History

    def __init__(
        self, scenario: Scenario | str | Path = "doctors10", n_envs: int = 64, observe_cost: bool = False
    ) -> None:
        self.scenario = scenario if isinstance(scenario, Scenario) else load_scenario(scenario)
        self.encoder = Encoder(self.scenario, observe_cost)
        super().__init__(n_envs, self.encoder.space, spaces.Discrete(self.scenario.n))
        self._branches = self.scenario.branches
        self._first_observation = self.encoder.features(self.scenario.blank())
        self._rng = np.random.default_rng()
        self._admit_all()
        self._actions = np.zeros(n_envs, dtype=np.int64)
        self.episodes = 0
        self.total_reward = 0.0  # of the finished episodes

    def reset(self) -> np.ndarray:
        if self._seeds[0] is not None:
            # SB3 offers seed + i to environment i, which would make neighbouring seeds share streams.
            self._rng = np.random.default_rng(self._seeds[0])
            self._reset_seeds()
        self._admit_all()
        return self.encoder.features(self._history)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = np.ascontiguousarray(actions, dtype=np.int64).reshape(self.num_envs)

    def step_wait(self) -> VecEnvStepReturn:
        if not _are_unseen(self._actions, self._history.seen, self.scenario.n):
            raise ValueError("each action must be a specialist whom the patient has not seen; mask the others")
        rewards, ended = self._visit() if self._branches else self._visit_with_no_news()
        observations = self.encoder.features(self._history)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        if len(places := ended.nonzero()[0]):
            for i in places.tolist():
                infos[i] = {"terminal_observation": observations[i].copy(), "episode": self._end_episode(i)}
            observations[places] = self._admit(places)
        return observations, rewards, ended, infos

    def _visit(self) -> tuple[np.ndarray, np.ndarray]:
        """The rewards, and whose pathway has ended."""
        visit = self.scenario.visit(self._patients, self._history, self._actions, self._rng)
        self._history = visit.history
        return np.negative(visit.cost, dtype=np.float32), visit.ended

    def _visit_with_no_news(self) -> tuple[np.ndarray, np.ndarray]:
        """The same from the same random numbers, compiled, where only the diagnosis is left to chance."""
        history, actions = self._history, self._actions
        hazards = self.scenario.hazard(self._patients.disease, history.seen, actions)
        uniforms = self._rng.random(self.num_envs)
        return _see(history.visits, history.seen, history.spent, actions, self.scenario.costs, hazards, uniforms)

    def _end_episode(self, place: int) -> dict[str, float]:
        """Count it, and return its figures under the names of SB3's `Monitor`."""
        reward = -self._history.spent.item(place)
        self.episodes += 1
        self.total_reward += reward
        return {"r": reward, "l": self._history.seen.item(place).bit_count()}

    def action_masks(self) -> np.ndarray:
        return flags_of(self._history.seen, self.scenario.n, False)

    def snapshot(self) -> dict[str, Any]:
        totals = {"episodes": self.episodes, "total_reward": self.total_reward}
        return {"rng": self._rng.bit_generator.state, **self._arrays(), **totals}

    def restore(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
        self.episodes, self.total_reward = state["episodes"], state["total_reward"]
        if "spent" not in state:  # format 1, where the set seen was the whole history
            state = self._arrays() | state | {"spent": members(state["seen"], self.scenario.n) @ self.scenario.costs}
        for name, array in self._arrays().items():
            array[:] = state[name]

    def _arrays(self) -> dict[str, np.ndarray]:
        return self._patients._asdict() | {field.name: getattr(self._history, field.name) for field in fields(History)}

    def _admit_all(self) -> None:
        self._patients = self.scenario.draw_patients(self.num_envs, self._rng)
        self._history = self.scenario.start(self._patients)

    def _admit(self, places: np.ndarray) -> np.ndarray:
        """Put new patients in `places`, and return their observations."""
        patients = self.scenario.draw_patients(len(places), self._rng)
        self._patients.disease[places] = patients.disease
        if not self._branches:  # then everyone starts alike
            _forget(self._history.visits, self._history.seen, self._history.spent, places)
            return self._first_observation
        self._patients.signs[places] = patients.signs
        history = self.scenario.start(patients)
        self._history.put(places, history)
        return self.encoder.features(history)

    # The rest of SB3's interface. There are no inner environments, so this one answers for each.

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        setattr(self, attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        rows = getattr(self, method_name)(*args, **kwargs)
        return [rows[i] for i in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type[gymnasium.Wrapper], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        pass


@lean_kernel
def _are_unseen(actions: np.ndarray, seen: np.ndarray, n: int) -> bool:
    unseen = 0
    for i in range(len(actions)):
        unseen += 0 <= actions[i] < n and not seen[i] >> actions[i] & 1
    return unseen == len(actions)


@kernel
def _see(
    visits: np.ndarray,
    seen: np.ndarray,
    spent: np.ndarray,
    actions: np.ndarray,
    costs: np.ndarray,
    hazards: np.ndarray,
    uniforms: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Add a visit to each history, in place."""
    rewards, ended = np.empty(len(seen), dtype=np.float32), np.empty(len(seen), dtype=np.bool_)
    for i in range(len(seen)):
        made = 0
        while visits[i, made] != NOBODY:
            made += 1
        visits[i, made] = actions[i]
        seen[i] |= 1 << actions[i]
        spent[i] += costs[actions[i]]
        rewards[i] = -costs[actions[i]]
        ended[i] = uniforms[i] < hazards[i] or seen[i] == (1 << len(costs)) - 1
    return rewards, ended


@lean_kernel
def _forget(visits: np.ndarray, seen: np.ndarray, spent: np.ndarray, places: np.ndarray) -> None:
    for i in places:
        seen[i] = spent[i] = 0
        for made in range(visits.shape[1]):
            visits[i, made] = NOBODY
