"""SB3's actor-critic policy with the illegal actions masked out."""

from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy

from rarediag.agents.choices import masked
from rarediag.agents.layers import Layers
from rarediag.agents.limits import require_small_network
from rarediag.agents.policy.losses import draw, legal_logits, log_chances_and_entropy
from rarediag.agents.steps import steps_of
from rarediag.agents.traits import States, Traits


class MaskedActorCritic(ActorCriticPolicy):
    """It works on logits directly: a torch distribution costs more than the network.

    SB3's methods take `States` as well as a tensor of observations, whose masks are then those that it implies.
    """

    action_space: spaces.Discrete

    def __init__(self, *args: Any, traits: Traits, **kwargs: Any) -> None:
        self.traits = traits
        super().__init__(*args, **kwargs)
        actor = steps_of([*self.mlp_extractor.policy_net, self.action_net])
        critic = steps_of([*self.mlp_extractor.value_net, self.value_net])
        self.actor = Layers(self, self.pi_features_extractor, actor)
        self.critic = Layers(self, self.vf_features_extractor, critic)
        self.may_have_modes = self.actor.may_have_modes or self.critic.may_have_modes
        self.eval()

    def _build(self, lr_schedule: Any) -> None:
        for widths in self.net_arch.values() if isinstance(self.net_arch, dict) else [self.net_arch]:
            require_small_network([self.features_dim, *widths, int(self.action_space.n)])
        super()._build(lr_schedule)

    def _get_constructor_parameters(self) -> dict[str, Any]:
        return super()._get_constructor_parameters() | {"traits": self.traits}

    def scores(self, observations: np.ndarray, masks: np.ndarray | None = None) -> np.ndarray:
        """How good each action looks, and −∞ where it is illegal: (batch, actions)."""
        return masked(self.actor.arrays(observations), self.traits.asked(observations, masks).masks)

    def probabilities(self, observations: np.ndarray, masks: np.ndarray | None = None) -> np.ndarray:
        """The chance that the policy draws each action: (batch, actions)."""
        return torch.from_numpy(self.scores(observations, masks)).double().softmax(dim=1).numpy()

    def act(self, observations: np.ndarray, masks: np.ndarray, deterministic: bool = False) -> tuple[np.ndarray, ...]:
        """An action for each observation, and its log-probability."""
        logits = self.actor.arrays(observations)
        if not deterministic:
            return draw(logits, masks, np.random.random(len(logits)))
        log_chances, actions = torch.from_numpy(masked(logits, masks)).log_softmax(dim=1).max(dim=1)
        return actions.numpy(), log_chances.numpy()

    def values(self, observations: np.ndarray) -> np.ndarray:
        """In the reward unit, with no gradient: (batch, 1). A critic with several outputs gives their mean."""
        outputs = self.critic.arrays(observations)
        return outputs if outputs.shape[1] == 1 else outputs.mean(axis=1, keepdims=True)

    def set_training_mode(self, mode: bool) -> None:
        if self.may_have_modes:  # SB3 calls this at every rollout, and walking through the layers is slow
            super().set_training_mode(mode)

    # The rest of SB3's interface

    def forward(self, obs: Any, deterministic: bool = False) -> tuple[torch.Tensor, ...]:  # type: ignore[override]
        """For acting: the results carry no gradient."""
        states = self._states(obs)
        actions, log_chances = self.act(states.observations, states.masks, deterministic)
        return tuple(map(torch.from_numpy, (actions, self.values(states.observations), log_chances)))

    def evaluate_actions(self, obs: Any, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        return self.predict_values(obs), *log_chances_and_entropy(self._logits(obs), actions)

    def get_distribution(self, obs: Any) -> Distribution:
        return self.action_dist.proba_distribution(action_logits=self._logits(obs))

    def predict_values(self, obs: Any) -> torch.Tensor:
        observations = obs.observations if isinstance(obs, States) else obs.numpy()
        return self.critic.tensors(observations).mean(dim=1, keepdim=True)

    def _logits(self, obs: Any) -> torch.Tensor:
        states = self._states(obs)
        return legal_logits(self.actor.tensors(states.observations), states.masks)

    def _states(self, obs: Any) -> States:
        return obs if isinstance(obs, States) else self.traits.asked(obs.numpy())
