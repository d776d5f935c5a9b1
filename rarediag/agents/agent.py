"""What every agent adds to its SB3 parent: our defaults, and one pair of methods for its whole state."""

from typing import Any, ClassVar, cast

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.logger import Logger

from rarediag.agents.optimizers import FusedAdam, LeanOptimizer


class Agent(BaseAlgorithm):
    """A mixin that goes before the SB3 class. Returns are undiscounted, and networks this small run on the CPU."""

    adam_eps = 1e-8
    progress_fields: ClassVar[tuple[str, ...]] = ("num_timesteps", "_n_updates", "_episode_num", "_last_obs")

    def __init__(self, policy: Any, env: Any, policy_kwargs: dict[str, Any] | None = None, **kwargs: Any) -> None:
        policy_kwargs = dict(policy_kwargs or {})  # SB3 would change the caller's
        if "optimizer_class" not in policy_kwargs and (optimizer := self._default_optimizer(kwargs)):
            policy_kwargs = optimizer | policy_kwargs
        super().__init__(policy, env, policy_kwargs=policy_kwargs, **{"gamma": 1.0, **kwargs, "device": "cpu"})
        if not self.verbose and self.tensorboard_log is None:
            self.set_logger(Logger(None, []))  # the default one leaves a temporary folder behind at each learn()

    def _default_optimizer(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {"optimizer_class": FusedAdam, "optimizer_kwargs": {"eps": self.adam_eps}}

    @property
    def updates(self) -> int:
        """Optimiser steps so far. SB3's own count is of epochs for PPO."""
        return cast(LeanOptimizer, self.policy.optimizer).updates

    def snapshot(self) -> dict[str, Any]:
        """All that training depends on, as plain data. Take it between rollouts."""
        return {
            "weights": arrays_of(self.policy.state_dict()),
            "optimizer": arrays_of(self.policy.optimizer.state_dict()),
            "progress": {name: getattr(self, name) for name in self.progress_fields},
            "numpy_rng": np.random.get_state(legacy=False),
            "torch_rng": torch.get_rng_state().numpy(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.policy.load_state_dict(tensors_of(state["weights"]))
        self.policy.optimizer.load_state_dict(tensors_of(state["optimizer"]))
        for name in self.progress_fields:
            setattr(self, name, state["progress"][name])
        np.random.set_state(state["numpy_rng"])
        torch.set_rng_state(torch.tensor(state["torch_rng"]))


def arrays_of(tensors: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy() for name, tensor in tensors.items()}


def tensors_of(arrays: dict[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
