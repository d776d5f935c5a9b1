"""PPO: Schulman et al., "Proximal Policy Optimization Algorithms"."""

from collections.abc import Iterator

import numpy as np
import torch
from stable_baselines3 import PPO

from rarediag.agents.policy.agent import OnPolicyAgent
from rarediag.agents.policy.rollouts import Batch


class MaskedPPO(OnPolicyAgent, PPO):
    @property
    def clip(self) -> float:
        return self.clip_range(self._current_progress_remaining)  # type: ignore[operator]

    def loss(self, logits: torch.Tensor, values: torch.Tensor, batch: Batch) -> torch.Tensor:
        if self.clip_range_vf is not None:
            reach = self.clip_range_vf(self._current_progress_remaining)  # type: ignore[operator]
            before = torch.from_numpy(batch.values)[:, None]
            values = before + (values - before).clamp(-reach, reach)
        return super().loss(logits, values, batch)

    def loss_gradient(self, logits: np.ndarray, values: np.ndarray, rows: np.ndarray, batch: Batch) -> list[np.ndarray]:
        gradient = super().loss_gradient if self.clip_range_vf is None else self.autograd_gradient
        return gradient(logits, values, rows, batch)

    def train(self) -> None:
        self._update_learning_rate(self.policy.optimizer)
        for batch in self._minibatches(self.rollout_buffer.batch()):
            if self.target_kl is not None and self._divergence(batch) > 1.5 * self.target_kl:
                break
            self.update(batch)

    def _minibatches(self, rollout: Batch) -> Iterator[Batch]:
        for _ in range(self.n_epochs):
            self._n_updates += 1
            order = np.random.permutation(len(rollout.actions))
            for start in range(0, len(order), self.batch_size):
                yield rollout.take(order[start : start + self.batch_size])

    def _divergence(self, batch: Batch) -> float:
        """SB3's estimate of the KL divergence from the policy that acted."""
        chances = self.policy.probabilities(batch.observations, batch.masks)
        log_ratios = np.log(chances[np.arange(len(chances)), batch.actions]) - batch.log_probs
        return float(np.mean(np.expm1(log_ratios) - log_ratios))
