"""What every agent with a network adds to its SB3 parent: our defaults, and one pair of methods for its whole state."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self, cast

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from rarediag.agents.learner import Monitor
from rarediag.agents.optimizers import FusedAdam
from rarediag.errors import UserError


@dataclass(frozen=True)
class FallingRate:
    """A learning rate that falls linearly to `final_share` of its start, and stays there if a rollout overshoots."""

    start: float
    final_share: float

    def __call__(self, progress_remaining: float) -> float:
        return self.start * (self.final_share + (1 - self.final_share) * max(progress_remaining, 0))


class Agent(BaseAlgorithm):
    """A mixin that goes before the SB3 class. Returns are undiscounted, and networks this small run on the CPU."""

    adam_eps = 1e-8
    policy_keys: ClassVar[tuple[str, ...]] = ("net_arch",)  # the settings that SB3 wants under `policy_kwargs`
    progress_fields: ClassVar[tuple[str, ...]] = ("num_timesteps", "_n_updates", "_episode_num", "_last_obs")

    def __init__(self, policy: Any, env: Any, policy_kwargs: dict[str, Any] | None = None, **kwargs: Any) -> None:
        policy_kwargs = {key: kwargs.pop(key) for key in self.policy_keys if key in kwargs} | (policy_kwargs or {})
        if "optimizer_class" not in policy_kwargs:
            policy_kwargs = self._default_optimizer(kwargs) | policy_kwargs
        super().__init__(policy, env, policy_kwargs=policy_kwargs, **{"gamma": 1.0, **kwargs, "device": "cpu"})
        if not self.verbose and self.tensorboard_log is None:
            self.set_logger(Logger(None, []))  # the default one leaves a temporary folder behind at each learn()

    @classmethod
    def from_settings(
        cls, env: Any, seed: int | None, learning_rate: float, final_rate_share: float, **rest: Any
    ) -> Self:
        torch.set_num_threads(1)  # faster for networks this small, and the same sums on any number of cores
        try:
            return cls("MlpPolicy", env, seed=seed, learning_rate=FallingRate(learning_rate, final_rate_share), **rest)
        except AssertionError as error:  # how SB3 refuses a combination of settings
            raise UserError(f"algo: {error}") from None

    def _default_optimizer(self, settings: dict[str, Any]) -> dict[str, Any]:
        return {"optimizer_class": FusedAdam, "optimizer_kwargs": {"eps": self.adam_eps}}

    @property
    def updates(self) -> int:
        """Optimiser steps so far. SB3's own count is of epochs for PPO."""
        return cast(FusedAdam, self.policy.optimizer).updates

    @property
    def training_return(self) -> float | None:
        env: Any = self.env
        return env.total_reward / env.episodes if env.episodes else None

    def learn_until(self, steps: int, monitor: Monitor) -> None:
        self.learn(steps - self.num_timesteps, _Monitoring(monitor), None, reset_num_timesteps=False)  # type: ignore[arg-type]

    def descend(self, outputs: list[torch.Tensor], gradients: list[np.ndarray], max_grad_norm: float | None) -> None:
        """One optimiser step, given the loss's gradient at some outputs of the network. torch takes it from there."""
        optimizer: Any = self.policy.optimizer
        optimizer.zero_grad()
        slopes = [torch.from_numpy(each.reshape(output.shape)) for output, each in zip(outputs, gradients, strict=True)]
        torch.autograd.backward(outputs, slopes)
        if isinstance(optimizer, FusedAdam):
            return optimizer.step(max_grad_norm)
        if max_grad_norm is not None:  # the user chose one of torch's optimisers
            torch.nn.utils.clip_grad_norm_(self.policy.parameters(), max_grad_norm)
        optimizer.step()

    def weights(self) -> dict[str, np.ndarray]:
        return _arrays(self.policy.state_dict())

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.policy.load_state_dict(_tensors(weights))

    def snapshot(self) -> dict[str, Any]:
        return {
            "weights": self.weights(),
            "optimizer": _arrays(self.policy.optimizer.state_dict()),
            "progress": {name: getattr(self, name) for name in self.progress_fields},
            "numpy_rng": np.random.get_state(legacy=False),
            "torch_rng": torch.get_rng_state().numpy(),
            "env": cast(Any, self.env).snapshot(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.load_weights(state["weights"])
        self.policy.optimizer.load_state_dict(_tensors(state["optimizer"]))
        for name in self.progress_fields:
            setattr(self, name, state["progress"][name])
        np.random.set_state(state["numpy_rng"])
        torch.set_rng_state(torch.tensor(state["torch_rng"]))
        cast(Any, self.env).restore(state["env"])


class _Monitoring(BaseCallback):
    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self._monitor = monitor

    def _on_step(self) -> bool:
        self._monitor.measure_before(self.num_timesteps)  # this step's own update is still to come
        return True

    def _on_rollout_start(self) -> None:
        self._monitor.pause()


def _arrays(tensors: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: tensor.numpy().copy() for name, tensor in tensors.items()}


def _tensors(arrays: dict[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(array) for name, array in arrays.items()}
