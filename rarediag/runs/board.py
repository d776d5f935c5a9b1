"""What tensorboard=true logs at each point of the curves."""

import math
from pathlib import Path

from rarediag.agents.learner import Learner


class Board:
    """The agent's loss, the mean return of the episodes since the last point, and the policy's measures."""

    def __init__(self, run: Path, agent: Learner) -> None:
        from stable_baselines3.common.logger import configure

        self._agent = agent
        self._logger = configure(str(run / "tensorboard"), ["tensorboard"])
        self._episodes, self._total = self._returns_so_far()
        if hasattr(agent, "set_logger"):  # an SB3 agent, which records its own loss and more
            agent.set_logger(self._logger)

    def log(self, step: int, measures: dict[str, float]) -> None:
        values = {f"eval/{name}": value for name, value in measures.items()}
        episodes, total = self._returns_so_far()
        if episodes > self._episodes:
            values["rollout/ep_rew_mean"] = (total - self._total) / (episodes - self._episodes)
        self._episodes, self._total = episodes, total
        if hasattr(self._agent, "latest_loss"):
            values["train/loss"] = self._agent.latest_loss()
        for name, value in values.items():
            if math.isfinite(value):
                self._logger.record(name, value)
        self._logger.dump(step)

    def close(self) -> None:
        self._logger.close()

    def _returns_so_far(self) -> tuple[int, float]:
        return self._agent.episodes, self._agent.episodes * (self._agent.training_return or 0.0)
