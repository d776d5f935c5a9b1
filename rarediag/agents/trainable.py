"""What makes an SB3 algorithm a `Learner`: flat settings, a monitor, and its whole state as plain data."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self, cast

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from rarediag.agents.global_state import use_one_thread
from rarediag.agents.learner import Monitor
from rarediag.agents.limits import diverged, usable_steps
from rarediag.errors import UserError
from rarediag.threads import one_thread

# SB3's advice about sizes that do not divide each other, which does no harm.
_NEEDLESS_WARNINGS = "You have specified a mini-batch size|The number of environments used is greater"


@dataclass(frozen=True)
class FallingRate:
    """A learning rate that falls linearly to `final_share` of its start, and stays there if a rollout overshoots."""

    start: float
    final_share: float

    def __call__(self, progress_remaining: float) -> float:
        return self.start * (self.final_share + (1 - self.final_share) * max(progress_remaining, 0))


class Trainable(BaseAlgorithm):
    """A mixin that goes before the SB3 class. Networks this small run on the CPU."""

    policy_keys: ClassVar[tuple[str, ...]] = ("net_arch",)  # the settings that SB3 wants under `policy_kwargs`
    progress_fields: ClassVar[tuple[str, ...]] = ("num_timesteps", "_n_updates", "_episode_num", "_last_obs")
    loss_is_stated: ClassVar[bool] = True

    _last_obs: Any

    def __init__(
        self, policy: Any, env: Any, policy_kwargs: dict[str, Any] | None = None, device: Any = "cpu", **kwargs: Any
    ) -> None:
        if str(device) not in ("auto", "cpu"):
            raise UserError(f"these agents run on the CPU, not on {device}")
        policy_kwargs = {key: kwargs.pop(key) for key in self.policy_keys if key in kwargs} | (policy_kwargs or {})
        self.updates = 0  # optimiser steps; SB3's own count is of epochs for PPO
        self._latest_loss: Callable[[], torch.Tensor] | None = None
        self._logger = Logger(None, [])
        super().__init__(policy, env, policy_kwargs=policy_kwargs, device="cpu", **kwargs)

    @classmethod
    def from_settings(
        cls, env: Any, seed: int | None, learning_rate: Any, final_rate_share: float, **rest: Any
    ) -> Self:
        use_one_thread()
        schedule = learning_rate if callable(learning_rate) else FallingRate(learning_rate, final_rate_share)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", _NEEDLESS_WARNINGS)
                return cls("MlpPolicy", env, seed=seed, learning_rate=schedule, **rest)
        except AssertionError as error:  # how SB3 refuses a combination of settings
            raise UserError(f"algo: {error}") from None

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_latest_loss"]

    # Learning

    def learn(self, *args: Any, **kwargs: Any) -> Self:
        with one_thread():
            super().learn(*args, **kwargs)  # type: ignore[safe-super]
        self.record_loss()
        if not all(np.isfinite(parameter.detach().numpy()).all() for parameter in self.policy.parameters()):
            raise diverged()
        return self

    def learn_until(self, steps: int, monitor: Monitor) -> None:
        left = usable_steps(steps, self.n_envs, self._rollout_settings()) - self.num_timesteps
        self.learn(left, _Monitoring(monitor), None, reset_num_timesteps=False)
        if not self.updates:
            raise UserError(f"no episode ended within steps={steps}, so nothing was learned; raise steps")

    def _rollout_settings(self) -> dict[str, Any]:
        """Those that say when updates are made, as conf/algo has them. These are an off-policy agent's."""
        own = vars(self)
        return {
            "train_freq": own["train_freq"].frequency,
            "gradient_steps": own["gradient_steps"],
            "learning_starts": own["learning_starts"],
        }

    def _setup_learn(self, *args: Any, **kwargs: Any) -> tuple[int, BaseCallback]:
        has_own_logger = self._custom_logger
        # With nothing to write, SB3 would still make a logger, which leaves a temporary folder behind.
        self._custom_logger = has_own_logger or not (self.verbose or self.tensorboard_log)
        result = super()._setup_learn(*args, **kwargs)
        self._custom_logger = has_own_logger
        return result

    def record_loss(self) -> None:
        """Record the latest update's loss as `train/loss`. Training needs only its gradient, so it waits for this."""
        if self._latest_loss and self.loss_is_stated:
            self.logger.record("train/loss", self._latest_loss().item())
        self._latest_loss = None

    def dump_logs(self, *args: Any) -> None:
        if self.logger.output_formats:
            self.record_loss()
        super().dump_logs(*args)

    @property
    def episodes(self) -> int:
        """Those that have ended, in an environment of ours, which counts them."""
        return getattr(self.env, "episodes", 0)

    @property
    def training_return(self) -> float | None:
        """The mean return of the episodes so far. None before the first, or if no one has kept count."""
        env: Any = self.env
        if hasattr(env, "total_reward"):
            return env.total_reward / env.episodes if env.episodes else None
        if env is None or not env.has_attr("get_episode_rewards"):  # of SB3's Monitor
            return None
        returns = np.concatenate(env.env_method("get_episode_rewards"))
        return float(returns.mean()) if len(returns) else None

    # State

    def weights(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy().copy() for name, tensor in self.policy.state_dict().items()}

    def load_weights(self, weights: dict[str, np.ndarray]) -> None:
        self.policy.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})

    def snapshot(self) -> dict[str, Any]:
        """A subclass adds its optimisers, and whatever else it keeps."""
        env: Any = self.env
        if not hasattr(env, "snapshot"):
            raise UserError("a snapshot needs an environment that has one, as BatchedPathways does; use save()")
        return {
            "weights": self.weights(),
            "progress": {name: getattr(self, name) for name in self.progress_fields},
            "numpy_rng": np.random.get_state(legacy=False),
            "torch_rng": torch.get_rng_state().numpy(),
            "env": env.snapshot(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.load_weights(state["weights"])
        for name in self.progress_fields:
            setattr(self, name, state["progress"][name])
        np.random.set_state(state["numpy_rng"])
        torch.set_rng_state(torch.tensor(state["torch_rng"]))
        cast(Any, self.env).restore(state["env"])


class _Monitoring(BaseCallback):
    model: Trainable

    def __init__(self, monitor: Monitor) -> None:
        super().__init__()
        self._monitor = monitor

    def _on_step(self) -> bool:
        if self._monitor.due < self.num_timesteps:
            if self.logger.output_formats:
                self.model.record_loss()
            self._monitor.measure_before(self.num_timesteps)  # this step's own update is still to come
        return True

    def _on_rollout_start(self) -> None:
        self._monitor.pause()
