"""SB3's actor-critic policy with the specialists already seen masked out."""

from typing import Any

import numpy as np
import torch
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy

from rarediag.agents.layers import through
from rarediag.agents.observations import is_masked, mask_scores

_ILLEGAL_LOGIT = -1e8  # −∞ would make the entropy NaN


class MaskedActorCritic(ActorCriticPolicy):
    """The two hot paths work on log-probabilities directly: a torch distribution costs more than the network."""

    def forward(self, obs: torch.Tensor, deterministic: bool = False) -> tuple[torch.Tensor, ...]:  # type: ignore[override]
        log_chances = self._logits(obs).log_softmax(dim=1)
        # The largest log-probability plus Gumbel noise is a draw from the distribution.
        noise = 0 if deterministic else np.random.gumbel(size=log_chances.shape)
        noisy = mask_scores(self.observation_space, obs.numpy(), log_chances.detach().numpy() + noise)
        actions = torch.from_numpy(noisy.argmax(axis=1, keepdims=True))
        return actions[:, 0], self.predict_values(obs), log_chances.gather(1, actions)[:, 0]

    def evaluate_actions(self, obs: Any, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        return self.predict_values(obs), *self.log_chances_of(obs, actions)

    def log_chances_of(self, obs: torch.Tensor, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The log-probability of each of `actions`, and the entropy of the distribution that it was drawn from."""
        log_chances = self._logits(obs).log_softmax(dim=1)
        return log_chances.gather(1, actions[:, None])[:, 0], -(log_chances.exp() * log_chances).sum(dim=1)

    def get_distribution(self, obs: Any) -> Distribution:
        return self.action_dist.proba_distribution(action_logits=self._logits(obs))

    def predict_values(self, obs: Any) -> torch.Tensor:
        return through([*self.mlp_extractor.value_net, self.value_net], self._features(obs, actor=False))

    def scores(self, observations: np.ndarray) -> np.ndarray:
        """How good each action looks, and −∞ where it is illegal: (batch, actions)."""
        with torch.inference_mode():
            logits = self._logits(torch.from_numpy(observations)).numpy()
        return mask_scores(self.observation_space, observations, logits)

    def probabilities(self, observations: np.ndarray) -> np.ndarray:
        """The chance that the policy draws each action: (batch, actions)."""
        return torch.from_numpy(self.scores(observations)).double().softmax(dim=1).numpy()

    def set_training_mode(self, mode: bool) -> None:
        """Nothing to do: no layer here depends on the mode, and SB3 would walk through them all at every rollout."""

    def _features(self, obs: torch.Tensor, actor: bool) -> torch.Tensor:
        if is_masked(self.observation_space):
            return obs.float()
        features = self.extract_features(obs)
        return features if isinstance(features, torch.Tensor) else features[0 if actor else 1]

    def _logits(self, obs: torch.Tensor) -> torch.Tensor:
        logits = through([*self.mlp_extractor.policy_net, self.action_net], self._features(obs, actor=True))
        return logits.masked_fill(obs.bool(), _ILLEGAL_LOGIT) if is_masked(self.observation_space) else logits
