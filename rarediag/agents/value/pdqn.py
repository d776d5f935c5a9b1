"""Particle DQN: Metelli, Likmeta and Restelli, "Propagating Uncertainty in Reinforcement Learning via Wasserstein
Barycenters". Each action's outputs are particles of a posterior over its mean value."""

from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3 import DQN

from rarediag.agents.choices import masked
from rarediag.agents.dqn import MeanPolicy
from rarediag.agents.limits import diverged
from rarediag.agents.priors import require_posterior_settings, upper_particle
from rarediag.agents.tabular.kernels import particle_weights
from rarediag.agents.traits import States
from rarediag.agents.value.agent import ValueAgent
from rarediag.agents.value.losses import mean_gradient, mean_loss
from rarediag.agents.value.network import ValueNetwork


class ParticleNetwork(ValueNetwork):
    def __init__(
        self, n_particles: int = 10, q_min: float | None = None, q_max: float | None = None, **kwargs: Any
    ) -> None:
        super().__init__(n_quantiles=n_particles, **kwargs)
        with torch.no_grad():
            self.bias[:] = torch.linspace(*self.traits.scaled_range(q_min, q_max), n_particles)

    def as_returns(self, outputs: np.ndarray) -> np.ndarray:
        """The mean alone: the particles' spread is doubt about it, not a spread of outcomes."""
        return self.rank(outputs)[..., None]


class ParticlePolicy(MeanPolicy):
    network_class = ParticleNetwork
    network_keys = ("n_particles", "q_min", "q_max")


class ParticleDQN(ValueAgent, DQN):  # type: ignore[misc]
    policy_aliases: ClassVar = {"MlpPolicy": ParticlePolicy}
    policy_keys = ("net_arch", *ParticlePolicy.network_keys)

    def __init__(
        self,
        policy: Any,
        env: Any,
        estimator: str = "optimistic",
        exploration: str = "optimistic",
        delta: float = 0.1,
        huber: bool = False,
        **kwargs: Any,
    ) -> None:
        require_posterior_settings(estimator, exploration, delta)
        self.estimator, self.exploration, self.delta, self.huber = estimator, exploration, delta, huber
        super().__init__(policy, env, **kwargs)

    def loss(self, predicted: torch.Tensor, targets: torch.Tensor) -> torch.Tensor:
        """Particles are paired by rank, which makes the squared error the squared Wasserstein distance."""
        return mean_loss(predicted.sort().values, targets, self.huber) / predicted.shape[1]

    def loss_gradient(self, predicted: np.ndarray, targets: np.ndarray) -> np.ndarray:
        ranks = predicted.argsort(axis=1).argsort(axis=1)
        paired = np.take_along_axis(targets, ranks, axis=1)
        return mean_gradient(predicted, paired, self.huber) / predicted.shape[1]

    def _preferred(self, states: States) -> np.ndarray:
        particles = np.sort(self._online.outputs(states.observations))
        return self._scores(self.exploration, particles, states.masks).argmax(axis=1)

    def _evaluate_target(self, states: States) -> np.ndarray:
        particles = np.sort(self._target.outputs(states.observations))
        judged = np.sort(self._online.outputs(states.observations)) if self.double_q else particles
        if self.estimator != "posterior":
            actions = self._scores(self.estimator, judged, states.masks).argmax(axis=1)
            return particles[actions, np.arange(len(states))]
        if not np.isfinite(judged).all():  # they have no order to sweep in
            raise diverged()
        means = self._scores("mean", judged, states.masks).astype(np.float64, order="C")
        weights = np.zeros_like(means)
        by_state = judged.swapaxes(0, 1).astype(np.float64, order="C")
        for cells, row, into in zip(by_state, means, weights, strict=True):
            if row.max() > -np.inf:  # a terminal state may have no legal action
                particle_weights(cells, row, into)
        return np.einsum("ba,abp->bp", weights.astype(np.float32), particles)

    def _scores(self, kind: str, particles: np.ndarray, masks: np.ndarray) -> np.ndarray:
        """Sorted particles (actions, batch, particles) to scores (batch, actions)."""
        count = particles.shape[-1]
        if kind == "posterior":
            drawn = np.random.randint(count, size=(*particles.shape[:2], 1))
            scores = np.take_along_axis(particles, drawn, axis=2)[..., 0]
        elif kind == "optimistic":
            scores = particles[..., upper_particle(self.delta, count)]
        else:
            scores = self._online.rank(particles)
        return masked(scores.T, masks)
