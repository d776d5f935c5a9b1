"""TQC (Kuznetsov et al., "Controlling Overestimation Bias with Truncated Mixture of Continuous Distributional Quantile
Critics") with the thesis's penalty, for continuous actions."""

from functools import partial
from typing import Any, ClassVar

import numpy as np
import torch
from sb3_contrib import TQC
from stable_baselines3.common.type_aliases import ReplayBufferSamples
from stable_baselines3.common.utils import polyak_update

from rarediag.agents import optimizers
from rarediag.agents.limits import diverged
from rarediag.agents.trainable import Trainable
from rarediag.agents.value.losses import quantile_gradient, quantile_loss
from rarediag.agents.value.network import even_levels
from rarediag.errors import UserError

_REPLAY_ARRAYS = ("observations", "next_observations", "actions", "rewards", "dones", "timeouts")


def penalised_value(quantiles: torch.Tensor, alpha: float) -> torch.Tensor:
    """Mean − α·std, from (batch, critics, quantiles) to (batch,).

    Each critic's std is its own: how far the critics disagree is doubt, not risk.
    """
    values = quantiles.mean(dim=2)
    if alpha:
        values = values - alpha * quantiles.std(dim=2, correction=0)
    return values.mean(dim=1)


class VarianceTQC(Trainable, TQC):
    """The actor climbs mean − α·std of the critics' quantiles. With α = 0 and κ = 1 its update is the parent's."""

    policy_keys: ClassVar[tuple[str, ...]] = ("net_arch", "n_quantiles", "n_critics")

    def __init__(
        self,
        policy: Any,
        env: Any,
        alpha: float = 0.0,
        kappa: float = 0.0,
        policy_kwargs: dict[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        if min(alpha, kappa) < 0:
            raise UserError(f"alpha and kappa must be 0 or more, not {min(alpha, kappa)}")
        self.alpha, self.kappa = alpha, kappa
        policy_kwargs = dict(policy_kwargs or {})
        if "optimizer_class" not in policy_kwargs:
            policy_kwargs |= optimizers.chosen(optimizers.FusedAdam, 1e-8, policy_kwargs.get("optimizer_kwargs"))
        super().__init__(policy, env, policy_kwargs, **kwargs)

    def _setup_model(self) -> None:
        super()._setup_model()
        if self.top_quantiles_to_drop_per_net >= self.critic.n_quantiles:
            raise UserError("algo.top_quantiles_to_drop_per_net must be less than algo.n_quantiles")

    def train(self, gradient_steps: int, batch_size: int = 64) -> None:
        self.policy.set_training_mode(True)
        self._update_learning_rate(list(self._optimizers().values()))
        for step in range(gradient_steps):
            batch = self.replay_buffer.sample(batch_size, env=self._vec_normalize_env)  # type: ignore[union-attr]
            if self.use_sde:
                self.actor.reset_noise()
            try:
                actions, log_chances = self.actor.action_log_prob(batch.observations)
            except ValueError:  # torch's, for a normal distribution that is not finite
                raise diverged() from None
            temperature = self._tune_temperature(log_chances.detach())
            self._fit_critics(batch, self._targets(batch, temperature))
            self._improve_actor(batch.observations, actions, temperature * log_chances)
            if step % self.target_update_interval == 0:
                polyak_update(self.critic.parameters(), self.critic_target.parameters(), self.tau)
                polyak_update(self.batch_norm_stats, self.batch_norm_stats_target, 1.0)
        self._n_updates += gradient_steps
        self.updates += gradient_steps

    def _tune_temperature(self, log_chances: torch.Tensor) -> torch.Tensor:
        """Returns the weight of the entropy as it was before this step."""
        if self.ent_coef_optimizer is None or self.log_ent_coef is None:
            return self.ent_coef_tensor
        temperature = self.log_ent_coef.detach().exp()
        self.log_ent_coef.grad = -(log_chances + float(self.target_entropy)).mean(dim=0, keepdim=True)
        self.ent_coef_optimizer.step()
        return temperature

    @torch.no_grad()
    def _targets(self, batch: ReplayBufferSamples, temperature: torch.Tensor) -> np.ndarray:
        """All the critics' quantiles in rising order, without the highest: (batch, kept)."""
        actions, log_chances = self.actor.action_log_prob(batch.next_observations)
        pooled = np.sort(self.critic_target(batch.next_observations, actions).flatten(1).numpy())
        kept = self.critic.quantiles_total - self.top_quantiles_to_drop_per_net * self.critic.n_critics
        values = torch.from_numpy(pooled[:, :kept]) - temperature * log_chances[:, None]
        discounts = self.gamma if batch.discounts is None else batch.discounts
        return (batch.rewards + (1 - batch.dones) * discounts * values).numpy()

    def _fit_critics(self, batch: ReplayBufferSamples, targets: np.ndarray) -> None:
        """By QR-DQN's loss, with a row for each critic. The parent averages over the quantiles where that sums."""
        count = self.critic.n_quantiles
        predicted = self.critic(batch.observations, batch.actions).flatten(0, 1)
        targets, levels = targets.repeat(self.critic.n_critics, axis=0), even_levels(count)
        gradient = quantile_gradient(predicted.detach().numpy(), targets, self.kappa, levels)
        self.critic.optimizer.zero_grad()
        predicted.backward(torch.from_numpy(gradient / count))
        self.critic.optimizer.step()
        self._latest_loss = partial(quantile_loss, predicted.detach(), torch.from_numpy(targets), self.kappa, levels)

    def _improve_actor(self, observations: torch.Tensor, actions: torch.Tensor, entropy_cost: torch.Tensor) -> None:
        loss = (entropy_cost - penalised_value(self.critic(observations, actions), self.alpha)).mean()
        self.actor.optimizer.zero_grad()
        loss.backward(inputs=self.actor.optimizer.param_groups[0]["params"])  # spares the critics' gradients
        self.actor.optimizer.step()

    # State

    def _optimizers(self) -> dict[str, Any]:
        named = {"actor": self.actor.optimizer, "critic": self.critic.optimizer, "entropy": self.ent_coef_optimizer}
        return {name: optimizer for name, optimizer in named.items() if optimizer}

    def snapshot(self) -> dict[str, Any]:
        replay: Any = self.replay_buffer
        return super().snapshot() | {
            "optimizers": {name: optimizers.snapshot(each) for name, each in self._optimizers().items()},
            "log_temperature": None if self.log_ent_coef is None else self.log_ent_coef.item(),
            "replay": {name: getattr(replay, name)[: replay.size()] for name in _REPLAY_ARRAYS},
            "replay_position": [replay.pos, replay.full],
            "warm_up_rng": self.action_space.np_random.bit_generator.state,
        }

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.updates = self._n_updates
        for name, optimizer in self._optimizers().items():
            optimizers.restore(optimizer, state["optimizers"][name])
        if self.log_ent_coef is not None:
            self.log_ent_coef.data.fill_(state["log_temperature"])
        replay: Any = self.replay_buffer
        for name, rows in state["replay"].items():
            getattr(replay, name)[: len(rows)] = rows
        replay.pos, replay.full = state["replay_position"]
        self.action_space.np_random.bit_generator.state = state["warm_up_rng"]
