"""PPO with a log barrier on the variance of the total cost, as section 5.3 of Clavier's thesis proposes.

The variance's gradient, which the thesis leaves open, is a policy gradient too: that of the squared deviation of an
episode's return from the mean. docs/algorithms.md derives it.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from torch import nn

from rarediag.agents.actor_critic import MaskedActorCritic
from rarediag.agents.episodes import Steps, sums_to_go
from rarediag.agents.losses import quantile_gradient
from rarediag.agents.observations import reward_unit
from rarediag.agents.on_policy import Episodic, MaskedPPO
from rarediag.agents.value_network import even_levels
from rarediag.evaluation.outcomes import order_outcomes
from rarediag.model.sets import members, order_from

_LEVELS = even_levels(32)  # of the critic
_LEAST_SLACK = 0.02  # below this the logarithm goes on as its tangent, so that it is never undefined


class QuantileCriticPolicy(MaskedActorCritic):
    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        self.value_net = nn.Linear(self.mlp_extractor.latent_dim_vf, len(_LEVELS))
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]

    def quantiles(self, obs: torch.Tensor) -> torch.Tensor:
        return super().predict_values(obs)

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self.quantiles(obs).mean(dim=1, keepdim=True)


def advantages(steps: Steps, means: np.ndarray, variances: np.ndarray, decay: float) -> tuple[np.ndarray, np.ndarray]:
    """Each step's generalised advantage for the return's mean and for its variance, given the critic's two moments."""
    to_go = sums_to_go(steps.rewards, 1.0, steps.ends)
    firsts = np.append(True, steps.ends[:-1])
    returns = to_go[firsts][firsts.cumsum() - 1]
    deviation = returns - to_go[firsts].mean()
    square = (deviation - to_go + means) ** 2 + variances  # the squared deviation to expect from here

    def following(values: np.ndarray, at_end: np.ndarray | float) -> np.ndarray:
        return np.where(steps.ends, at_end, np.roll(values, -1))

    errors = steps.rewards + following(means, 0.0) - means, following(square, deviation**2) - square
    return sums_to_go(errors[0], decay, steps.ends), sums_to_go(errors[1], decay, steps.ends)


class BarrierPPO(Episodic, MaskedPPO):
    """Above the bound it only lowers the variance; within it, it climbs the mean + ln(slack) / `barrier`.

    Training bounds the variance of the sampling policy, and only roughly. So after each update the greedy order is
    evaluated exactly, and `learn` ends on the best one that met the bound, or else on the one nearest to it.
    """

    policy_aliases: ClassVar = {"MlpPolicy": QuantileCriticPolicy}
    progress_fields = (*Episodic.progress_fields, "_kept")
    policy: QuantileCriticPolicy

    def __init__(
        self, policy: Any, env: Any, max_variance: float | None = None, barrier: float = 20, **kwargs: Any
    ) -> None:
        self.max_variance, self.barrier = max_variance, barrier
        self._kept: dict[str, Any] = {}
        super().__init__(policy, env, **{"n_steps": 32, "batch_size": 2, **kwargs})  # it trains on whole rollouts

    def learn(self, *args: Any, **kwargs: Any) -> "BarrierPPO":
        super().learn(*args, **kwargs)
        if self._kept:
            self.load_weights(self._kept["weights"])
        return self

    def train_on(self, steps: Steps) -> None:
        observations, actions = torch.from_numpy(steps.observations), torch.from_numpy(steps.actions).long()
        to_go = sums_to_go(steps.rewards, 1.0, steps.ends).astype(np.float32)
        returns = to_go[np.append(True, steps.ends[:-1])]
        with torch.no_grad():
            quantiles = self.policy.quantiles(observations).numpy()
        both = advantages(steps, quantiles.mean(axis=1), quantiles.var(axis=1), self.gae_lambda)
        for_mean, for_variance = (
            torch.tensor((each - each.mean()) / len(returns), dtype=torch.float32) for each in both
        )
        clip = self.clip_range(self._current_progress_remaining)  # type: ignore[operator]

        for _ in range(self.n_epochs):
            log_probs, entropy = self.policy.log_chances_of(observations, actions)
            ratio = (log_probs - torch.from_numpy(steps.log_probs)).exp()
            clipped = ratio.clamp(1 - clip, 1 + clip)
            gain = torch.minimum(ratio * for_mean, clipped * for_mean).sum() + self.ent_coef * entropy.sum() / len(
                returns
            )
            widening = torch.maximum(ratio * for_variance, clipped * for_variance).sum()
            predicted = self.policy.quantiles(observations)
            at_quantiles = quantile_gradient(predicted.detach().numpy(), to_go[:, None], 0.0, _LEVELS) / len(_LEVELS)
            loss = self._loss(gain, widening, returns)
            self.descend([loss, predicted], [np.ones((), dtype=np.float32), at_quantiles], self.max_grad_norm)
        if self.max_variance is not None:
            self._keep_if_best(self.max_variance)

    def _loss(self, gain: torch.Tensor, widening: torch.Tensor, returns: np.ndarray) -> torch.Tensor:
        """`gain` and `widening` are pessimistic forecasts of the change in the mean and in the variance."""
        variance = float(returns.var(ddof=1)) if len(returns) > 1 else 0.0
        if self.max_variance is None:
            return -gain / max(variance, 1.0) ** 0.5
        bound = self.max_variance / reward_unit(self.observation_space) ** 2
        used = (variance + widening) / bound
        if variance >= bound:
            return used * bound / variance
        weight = 1 / (self.barrier * max(1 - used.item(), _LEAST_SLACK))
        return (weight * used - gain / bound**0.5) / (1 + weight)

    def _keep_if_best(self, bound: float) -> None:
        assert self.env is not None
        scenario = self.env.get_attr("scenario", 0)[0]
        order = order_from(lambda seen: self.policy.scores(members(seen, scenario.n).view(np.int8)), scenario.n)
        cost = order_outcomes(scenario.merged[0], order).cost
        rank = [max(cost.variance, bound), cost.mean]
        if not self._kept or rank <= self._kept["rank"]:
            self._kept = {"rank": rank, "weights": self.weights()}
