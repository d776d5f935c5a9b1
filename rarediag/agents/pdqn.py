"""Particle DQN: Metelli, Likmeta and Restelli, "Propagating Uncertainty in Reinforcement Learning via Wasserstein
Barycenters". Each action's outputs are particles of a posterior over its mean value."""

from typing import Any, ClassVar

import numpy as np
import torch

from rarediag.agents.action_rules import average
from rarediag.agents.dqn import MaskedDQN, MeanPolicy
from rarediag.agents.observations import mask_scores, scaled_range
from rarediag.agents.priors import upper_particle
from rarediag.agents.tabular.kernels import particle_weights
from rarediag.agents.value_network import ValueNetwork


class ParticleNetwork(ValueNetwork):
    def __init__(
        self, n_particles: int = 10, q_min: float | None = None, q_max: float | None = None, **kwargs: Any
    ) -> None:
        super().__init__(n_quantiles=n_particles, **kwargs)
        with torch.no_grad():
            self.bias[:] = torch.linspace(*scaled_range(self.observation_space, q_min, q_max), n_particles)

    def as_returns(self, outputs: np.ndarray) -> np.ndarray:
        """The mean alone: the particles' spread is doubt about it, not a spread of outcomes."""
        return average(outputs)[..., None]


class ParticlePolicy(MeanPolicy):
    network_class = ParticleNetwork
    network_keys = ("n_particles", "q_min", "q_max")


class ParticleDQN(MaskedDQN):
    policy_aliases: ClassVar = {"MlpPolicy": ParticlePolicy}
    policy_keys = ("net_arch", *ParticlePolicy.network_keys)

    def __init__(
        self,
        policy: Any,
        env: Any,
        estimator: str = "optimistic",
        exploration: str = "optimistic",
        delta: float = 0.1,
        **kwargs: Any,
    ) -> None:
        self.estimator, self.exploration, self.delta = estimator, exploration, delta
        super().__init__(policy, env, **kwargs)

    def loss_gradient(self, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
        """Particles are paired by rank, which makes the squared error the squared Wasserstein distance."""
        paired = np.take_along_axis(targets, predicted.argsort(axis=1).argsort(axis=1), axis=1)
        return super().loss_gradient(predicted, paired) / predicted.shape[1]

    def _preferred(self, observations: np.ndarray) -> np.ndarray:
        return self._scores(self.exploration, observations, np.sort(self._online.outputs(observations))).argmax(axis=1)

    def _evaluate_target(self, observations: np.ndarray) -> np.ndarray:
        particles = np.sort(self._target.outputs(observations))
        judged = np.sort(self._online.outputs(observations)) if self.double_q else particles
        if self.estimator != "posterior":
            return particles[
                self._scores(self.estimator, observations, judged).argmax(axis=1), np.arange(len(observations))
            ]
        means = self._scores("mean", observations, judged).astype(np.float64, order="C")
        weights = np.zeros_like(means)
        for cells, row, into in zip(judged.swapaxes(0, 1).astype(np.float64, order="C"), means, weights, strict=True):
            if row.max() > -np.inf:  # a terminal state may have no legal action
                particle_weights(cells, row, into)
        return np.einsum("ba,abp->bp", weights.astype(np.float32), particles)

    def _scores(self, kind: str, observations: np.ndarray, particles: np.ndarray) -> np.ndarray:
        """Sorted particles (actions, batch, particles) to scores (batch, actions)."""
        count = particles.shape[-1]
        if kind == "posterior":
            scores = np.take_along_axis(particles, np.random.randint(count, size=(*particles.shape[:2], 1)), 2)[..., 0]
        else:
            scores = average(particles) if kind == "mean" else particles[..., upper_particle(self.delta, count)]
        return mask_scores(self.observation_space, observations, scores.T)
