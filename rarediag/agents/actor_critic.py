"""SB3's actor-critic policy with the specialists already seen masked out."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy

from rarediag.agents.layers import Layers
from rarediag.agents.observations import is_masked, mask_scores
from rarediag.agents.policy_math import draw

_ILLEGAL_LOGIT = -1e8  # −∞ would make torch's entropy NaN


class MaskedActorCritic(ActorCriticPolicy):
    """It works on logits directly: a torch distribution costs more than the network."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.view_layers()

    def view_layers(self) -> None:
        """Call this again if a parameter is given new storage."""
        self.actor = Layers([*self.mlp_extractor.policy_net, self.action_net])
        self.critic = Layers([*self.mlp_extractor.value_net, self.value_net])

    def forward(self, obs: torch.Tensor, deterministic: bool = False) -> tuple[torch.Tensor, ...]:  # type: ignore[override]
        """For acting: the results carry no gradient."""
        scores = self.scores(obs.numpy())
        if deterministic:
            log_chances, actions = torch.from_numpy(scores).log_softmax(dim=1).max(dim=1)
        else:
            actions, log_chances = map(torch.from_numpy, draw(scores, np.random.random(len(scores))))
        values = self.critic.arrays(self._feature_arrays(obs.numpy(), actor=False))
        return (
            actions,
            torch.from_numpy(values if values.shape[1] == 1 else values.mean(axis=1, keepdims=True)),
            log_chances,
        )

    def evaluate_actions(self, obs: Any, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        return self.predict_values(obs), *self.log_chances_of(obs, actions)

    def log_chances_of(self, obs: torch.Tensor, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-probability of each of `actions`, and the entropy of the distribution that it was drawn from."""
        log_chances = self._masked_logits(obs).log_softmax(dim=1)
        return log_chances.gather(1, actions[:, None])[:, 0], -(log_chances.exp() * log_chances).sum(dim=1)

    def get_distribution(self, obs: Any) -> Distribution:
        return self.action_dist.proba_distribution(action_logits=self._masked_logits(obs))

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self.critic.tensors(self.features(obs, actor=False))

    def scores(self, observations: np.ndarray) -> np.ndarray:
        """How good each action looks, and −∞ where it is illegal: (batch, actions)."""
        logits = self.actor.arrays(self._feature_arrays(observations, actor=True))
        return mask_scores(self.observation_space, observations, logits)

    def probabilities(self, observations: np.ndarray) -> np.ndarray:
        """The chance that the policy draws each action: (batch, actions)."""
        return torch.from_numpy(self.scores(observations)).double().softmax(dim=1).numpy()

    def set_training_mode(self, mode: bool) -> None:
        """Nothing to do: no layer here depends on the mode, and SB3 would walk through them all at every rollout."""

    def features(self, obs: torch.Tensor, actor: bool) -> torch.Tensor:
        if is_masked(self.observation_space):
            return obs.float()
        features = self.extract_features(obs)
        return features if isinstance(features, torch.Tensor) else features[0 if actor else 1]

    def _feature_arrays(self, observations: np.ndarray, actor: bool) -> np.ndarray:
        if is_masked(self.observation_space):
            return observations.astype(np.float32)
        return self.features(torch.from_numpy(observations), actor).detach().numpy()

    def _masked_logits(self, obs: torch.Tensor) -> torch.Tensor:
        logits = self.actor.tensors(self.features(obs, actor=True))
        return logits.masked_fill(obs.bool(), _ILLEGAL_LOGIT) if is_masked(self.observation_space) else logits
