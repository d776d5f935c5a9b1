"""REINFORCE: Williams, "Simple Statistical Gradient-Following Algorithms for Connectionist Reinforcement Learning"."""

from typing import Any

import numpy as np

from rarediag.agents.limits import refuse_unused
from rarediag.agents.policy.a2c import MaskedA2C
from rarediag.agents.policy.episodes import whole_episodes
from rarediag.agents.policy.rollouts import Batch, sums_to_go


class Reinforce(MaskedA2C):
    """It learns from complete returns, and the critic serves only as a baseline."""

    progress_fields = (*MaskedA2C.progress_fields, "_waiting")

    def __init__(self, policy: Any, env: Any, use_rms_prop: bool = False, **kwargs: Any) -> None:
        refuse_unused(self, kwargs, "gae_lambda")
        self._waiting: dict[str, np.ndarray] = {}
        super().__init__(policy, env, use_rms_prop=use_rms_prop, **kwargs)

    def _on_reset(self) -> None:
        self._waiting = {}

    def train(self) -> None:
        steps, self._waiting = whole_episodes(
            self._waiting, self.rollout_buffer, self._last_episode_starts, self.traits
        )
        if len(steps.ends):
            self._update_learning_rate(self.policy.optimizer)
            returns = sums_to_go(steps.rewards, self.gamma, steps.ends).astype(np.float32)
            self.update(Batch(steps.observations, steps.masks, steps.actions, steps.log_probs, returns, None))
            self._n_updates += 1
