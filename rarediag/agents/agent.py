"""What every agent with a network adds to its SB3 parent: masks, a stated loss, and its whole state as plain data."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self, cast

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm, maybe_make_env
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger

from rarediag.agents import optimizers
from rarediag.agents.learner import Monitor
from rarediag.agents.limits import diverged, usable_steps
from rarediag.agents.traits import States, Traits, encoder_of, is_plain, require_legal
from rarediag.envs.masks import VectorMasks
from rarediag.errors import UserError

# SB3's advice about sizes that do not divide each other, which does no harm.
_NEEDLESS_WARNINGS = "You have specified a mini-batch size|The number of environments used is greater"


@dataclass(frozen=True)
class FallingRate:
    """A learning rate that falls linearly to `final_share` of its start, and stays there if a rollout overshoots."""

    start: float
    final_share: float

    def __call__(self, progress_remaining: float) -> float:
        return self.start * (self.final_share + (1 - self.final_share) * max(progress_remaining, 0))


class Agent(BaseAlgorithm):
    """A mixin that goes before the SB3 class. On a pathway γ is 1, and networks this small run on the CPU.

    An agent states its `loss`, and autograd gives the gradient. It may add a faster `loss_gradient` in closed form.
    """

    adam_eps = 1e-8
    policy_keys: ClassVar[tuple[str, ...]] = ("net_arch",)  # the settings that SB3 wants under `policy_kwargs`
    progress_fields: ClassVar[tuple[str, ...]] = ("num_timesteps", "_n_updates", "_episode_num", "_last_obs")
    loss_is_stated: ClassVar[bool] = True

    _last_obs: Any

    def __init_subclass__(cls) -> None:
        """A closed form belongs to one loss, so a subclass that replaces only one of the two inherits neither."""
        newest: Any = next((vars(each) for each in cls.__mro__ if vars(each).keys() & {"loss", "loss_gradient"}), {})
        cls.loss_is_stated = "loss" in newest
        if cls.loss_is_stated and "loss_gradient" not in newest:
            own: Any = cls
            own.loss, own.loss_gradient = own.loss, own.autograd_gradient

    def __init__(
        self, policy: Any, env: Any, policy_kwargs: dict[str, Any] | None = None, device: Any = "cpu", **kwargs: Any
    ) -> None:
        if str(device) not in ("auto", "cpu"):
            raise UserError(f"these agents run on the CPU, not on {device}")
        if isinstance(policy, type) and not issubclass(policy, self.policy_aliases["MlpPolicy"]):
            raise UserError(f"the policy must be 'MlpPolicy' or a subclass of {self.policy_aliases['MlpPolicy']}")
        env = maybe_make_env(env, kwargs.get("verbose", 0))
        if env is not None and (not isinstance(env.action_space, spaces.Discrete) or env.action_space.start):
            raise UserError(f"these agents need discrete actions from 0, not {env.action_space}")
        if encoder_of(env):
            kwargs.setdefault("gamma", 1.0)
        policy_kwargs = {key: kwargs.pop(key) for key in self.policy_keys if key in kwargs} | (policy_kwargs or {})
        policy_kwargs.pop("traits", None)  # another agent's
        if "optimizer_class" not in policy_kwargs:
            policy_kwargs |= optimizers.chosen(*self._default_optimizer(kwargs), policy_kwargs.get("optimizer_kwargs"))
        self.updates = 0  # optimiser steps; SB3's own count is of epochs for PPO
        self._last_masks: Any = None
        self._latest_loss: Callable[[], torch.Tensor] | None = None
        self._logger = Logger(None, [])
        super().__init__(policy, env, policy_kwargs=policy_kwargs, device="cpu", **kwargs)

    @classmethod
    def from_settings(
        cls, env: Any, seed: int | None, learning_rate: Any, final_rate_share: float, **rest: Any
    ) -> Self:
        torch.set_num_threads(1)  # faster for networks this small, and the same sums on any number of cores
        schedule = learning_rate if callable(learning_rate) else FallingRate(learning_rate, final_rate_share)
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", _NEEDLESS_WARNINGS)
                return cls("MlpPolicy", env, seed=seed, learning_rate=schedule, **rest)
        except AssertionError as error:  # how SB3 refuses a combination of settings
            raise UserError(f"algo: {error}") from None

    def _default_optimizer(self, settings: dict[str, Any]) -> tuple[type[optimizers.FusedAdam], float]:
        """Its class and its ε."""
        return optimizers.FusedAdam, self.adam_eps

    def _setup_model(self) -> None:
        self._settled_traits()
        super()._setup_model()  # type: ignore[safe-super]

    def _settled_traits(self) -> Traits:
        """The environment's, unless the agent was loaded: then it keeps the unit that it learned in."""
        if "traits" not in self.policy_kwargs:
            n_actions = int(cast(spaces.Discrete, self.action_space).n)
            self.policy_kwargs["traits"] = Traits.of(self.env, self.observation_space, n_actions)
        return self.traits

    def _excluded_save_params(self) -> list[str]:
        return [*super()._excluded_save_params(), "_masks", "_latest_loss"]

    @property
    def traits(self) -> Traits:
        return self.policy_kwargs["traits"]

    # Acting

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = False,
        action_masks: Any = None,
    ) -> tuple[np.ndarray, Any]:
        """As SB3's, among the legal actions. A pathway's observation shows those, so it needs no `action_masks`."""
        self.policy.set_training_mode(False)
        observations, is_batch = self.policy.obs_to_tensor(observation)
        states = self.traits.asked(cast(torch.Tensor, observations).numpy(), action_masks)
        has_choice = states.masks.any(axis=1)  # a pathway's last observation may leave none
        if action_masks is not None and not has_choice.all():
            raise UserError("an action mask allows no action")
        actions = self._choose(states, deterministic)
        require_legal(actions[has_choice], states.masks[has_choice])
        return actions if is_batch else actions.squeeze(axis=0), state

    def _choose(self, states: States, deterministic: bool) -> np.ndarray:
        raise NotImplementedError

    def _arrive(self, observations: Any, masks: np.ndarray) -> None:
        """The environments are now in these states."""
        self._last_obs, self._last_masks = observations, masks
        self.traits.notice(observations, masks)

    # Learning

    def learn(self, *args: Any, **kwargs: Any) -> Self:
        super().learn(*args, **kwargs)  # type: ignore[safe-super]
        self.record_loss()
        if not all(parameter.isfinite().all() for parameter in self.policy.parameters()):
            raise diverged()
        return self

    def learn_until(self, steps: int, monitor: Monitor) -> None:
        left = usable_steps(steps, self.n_envs, self._rollout_settings()) - self.num_timesteps
        self.learn(left, _Monitoring(monitor), None, reset_num_timesteps=False)
        if not self.updates:
            raise UserError(f"no episode ended within steps={steps}, so nothing was learned; raise steps")

    def _rollout_settings(self) -> dict[str, Any]:
        """Those that say when updates are made, as conf/algo has them."""
        raise NotImplementedError

    def _setup_learn(
        self, total_timesteps: int, callback: Any = None, reset_num_timesteps: bool = True, *args: Any, **kwargs: Any
    ) -> tuple[int, BaseCallback]:
        resets = reset_num_timesteps or self._last_obs is None
        has_own_logger = self._custom_logger
        # With nothing to write, SB3 would still make a logger, which leaves a temporary folder behind.
        self._custom_logger = has_own_logger or not (self.verbose or self.tensorboard_log)
        result = super()._setup_learn(total_timesteps, callback, reset_num_timesteps, *args, **kwargs)
        self._custom_logger = has_own_logger
        self.traits.is_plain &= is_plain(self.env)  # it may be another one by now
        self._masks = VectorMasks(self.env)
        if resets or self._last_masks is None:
            self._arrive(self._last_obs, self._masks.after_reset())
        if resets:
            self._on_reset()
        return result

    def _on_reset(self) -> None:
        """The environments have begun new episodes, whatever they were doing."""

    def descend(self, outputs: list[torch.Tensor], gradients: Sequence[np.ndarray], max_norm: float | None) -> None:
        """One optimiser step, given the loss's gradient at some outputs of the network. torch takes it from there."""
        self.policy.optimizer.zero_grad()
        slopes = [torch.from_numpy(each.reshape(output.shape)) for output, each in zip(outputs, gradients, strict=True)]
        torch.autograd.backward(outputs, slopes)
        optimizers.step(self.policy.optimizer, max_norm)
        self.updates += 1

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
        env: Any = self.env
        if not hasattr(env, "snapshot"):
            raise UserError("a snapshot needs an environment that has one, as BatchedPathways does; use save()")
        return {
            "weights": self.weights(),
            "optimizer": optimizers.snapshot(self.policy.optimizer) | {"updates": np.array(self.updates)},
            "progress": {name: getattr(self, name) for name in self.progress_fields},
            "numpy_rng": np.random.get_state(legacy=False),
            "torch_rng": torch.get_rng_state().numpy(),
            "env": env.snapshot(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.load_weights(state["weights"])
        optimizers.restore(self.policy.optimizer, state["optimizer"])
        self.updates = int(state["optimizer"]["updates"])
        for name in self.progress_fields:
            setattr(self, name, state["progress"][name])
        np.random.set_state(state["numpy_rng"])
        torch.set_rng_state(torch.tensor(state["torch_rng"]))
        cast(Any, self.env).restore(state["env"])
        self._last_masks = None  # the environment will tell


def gradients_of(loss: Callable[..., torch.Tensor], *arrays: np.ndarray) -> list[np.ndarray]:
    """By autograd: the gradient of `loss` at each of `arrays`, which it is given as tensors."""
    leaves = [torch.from_numpy(array).requires_grad_() for array in arrays]
    return [gradient.numpy() for gradient in torch.autograd.grad(loss(*leaves), leaves, materialize_grads=True)]


class _Monitoring(BaseCallback):
    model: Agent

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
