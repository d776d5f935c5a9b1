"""What every agent for discrete actions adds to its SB3 parent: masks, and a stated loss."""

from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.base_class import maybe_make_env
from stable_baselines3.common.callbacks import BaseCallback

from rarediag.agents import optimizers
from rarediag.agents.choices import require_legal
from rarediag.agents.passes import Pass
from rarediag.agents.trainable import FallingRate, Trainable  # noqa: F401 (release 0.1's archives look for it here)
from rarediag.agents.traits import States, Traits, encoder_of, is_plain
from rarediag.envs.masks import VectorMasks
from rarediag.errors import UserError


class Agent(Trainable):
    """A mixin that goes before the SB3 class. On a pathway γ is 1.

    An agent states its `loss`, and autograd gives the gradient. It may add a faster `loss_gradient` in closed form.
    """

    adam_eps = 1e-8

    def __init_subclass__(cls) -> None:
        """A closed form belongs to one loss, so a subclass that replaces only one of the two inherits neither."""
        definitions = (vars(each).keys() & {"loss", "loss_gradient"} for each in cls.__mro__)
        newest: set[str] = next(filter(None, definitions), set())
        cls.loss_is_stated = "loss" in newest
        if newest == {"loss"}:
            own: Any = cls
            own.loss, own.loss_gradient = own.loss, own.autograd_gradient

    def __init__(self, policy: Any, env: Any, policy_kwargs: dict[str, Any] | None = None, **kwargs: Any) -> None:
        if isinstance(policy, type) and not issubclass(policy, self.policy_aliases["MlpPolicy"]):
            raise UserError(f"the policy must be 'MlpPolicy' or a subclass of {self.policy_aliases['MlpPolicy']}")
        env = maybe_make_env(env, kwargs.get("verbose", 0))
        if env is not None and (not isinstance(env.action_space, spaces.Discrete) or env.action_space.start):
            raise UserError(f"these agents need discrete actions from 0, not {env.action_space}")
        if encoder_of(env):
            kwargs.setdefault("gamma", 1.0)
        policy_kwargs = dict(policy_kwargs or {})
        policy_kwargs.pop("traits", None)  # another agent's
        if "optimizer_class" not in policy_kwargs:
            fused, eps = self._default_optimizer(kwargs)
            policy_kwargs |= optimizers.chosen(fused, eps, policy_kwargs.get("optimizer_kwargs"))
        self._last_masks: Any = None
        super().__init__(policy, env, policy_kwargs=policy_kwargs, **kwargs)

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
        return [*super()._excluded_save_params(), "_masks"]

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

    def _setup_learn(
        self, total_timesteps: int, callback: Any = None, reset_num_timesteps: bool = True, *args: Any, **kwargs: Any
    ) -> tuple[int, BaseCallback]:
        resets = reset_num_timesteps or self._last_obs is None
        result = super()._setup_learn(total_timesteps, callback, reset_num_timesteps, *args, **kwargs)
        self.traits.is_plain &= is_plain(self.env)  # it may be another one by now
        self._masks = VectorMasks(self.env)
        if resets or self._last_masks is None:
            self._arrive(self._last_obs, self._masks.after_reset())
        if resets:
            self._on_reset()
        return result

    def _on_reset(self) -> None:
        """The environments have begun new episodes, whatever they were doing."""

    def descend(self, passes: Sequence[Pass], gradients: Sequence[np.ndarray], max_norm: float | None) -> None:
        optimizers.descend(self.policy.optimizer, passes, gradients, max_norm)
        self.updates += 1

    # State

    def snapshot(self) -> dict[str, Any]:
        optimizer = optimizers.snapshot(self.policy.optimizer) | {"updates": np.array(self.updates)}
        return super().snapshot() | {"optimizer": optimizer}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        optimizers.restore(self.policy.optimizer, state["optimizer"])
        self.updates = int(state["optimizer"]["updates"])
        self._last_masks = None  # the environment will tell


def gradients_of(loss: Callable[..., torch.Tensor], *arrays: np.ndarray) -> list[np.ndarray]:
    """By autograd: the gradient of `loss` at each of `arrays`, which it is given as tensors."""
    leaves = [torch.from_numpy(array).requires_grad_() for array in arrays]
    return [gradient.numpy() for gradient in torch.autograd.grad(loss(*leaves), leaves, materialize_grads=True)]
