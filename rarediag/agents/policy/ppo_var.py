"""PPO with a log barrier on the variance of the total cost, as section 5.3 of Clavier's thesis proposes.

The variance's gradient, which the thesis leaves open, is a policy gradient too: that of the squared deviation of an
episode's return from the mean. docs/algorithms.md derives it.
"""

from typing import Any, ClassVar

import numpy as np
import torch
from stable_baselines3 import PPO
from torch import nn

from rarediag.agents.agent import gradients_of
from rarediag.agents.limits import refuse_unused
from rarediag.agents.policy.actor_critic import MaskedActorCritic
from rarediag.agents.policy.agent import OnPolicyAgent
from rarediag.agents.policy.episodes import Episodes, whole_episodes
from rarediag.agents.policy.losses import legal_logits, log_chances_and_entropy
from rarediag.agents.policy.rollouts import Batch, sums_to_go
from rarediag.agents.referrals import AgentPolicy
from rarediag.agents.value.losses import quantile_gradient, quantile_loss
from rarediag.agents.value.network import even_levels
from rarediag.errors import UserError
from rarediag.evaluation.evaluate import evaluate

_LEVELS = even_levels(32)  # of the critic
_CHECK_WORK = 3e6  # for the outcomes of a tree after each update; beyond it they are sampled
_LEAST_SLACK = 0.02  # below this the logarithm goes on as its tangent, so that it is never undefined


class QuantileCriticPolicy(MaskedActorCritic):
    def _build(self, lr_schedule: Any) -> None:
        super()._build(lr_schedule)
        self.value_net = nn.Linear(self.mlp_extractor.latent_dim_vf, len(_LEVELS))
        self.optimizer = self.optimizer_class(self.parameters(), lr=lr_schedule(1), **self.optimizer_kwargs)  # type: ignore[call-arg]


def advantages(
    steps: Episodes, means: np.ndarray, variances: np.ndarray, decay: float
) -> tuple[np.ndarray, np.ndarray]:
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


def barrier_loss(
    gain: torch.Tensor, widening: torch.Tensor, variance: float, bound: float | None, barrier: float
) -> torch.Tensor:
    """`gain` and `widening` are pessimistic forecasts of the change in the mean and in the `variance`."""
    if bound is None:
        return -gain / max(variance, 1.0) ** 0.5
    used = (variance + widening) / bound
    if variance >= bound:
        return used * bound / variance
    weight = 1 / (barrier * max(1 - used.item(), _LEAST_SLACK))
    return (weight * used - gain / bound**0.5) / (1 + weight)


class BarrierPPO(OnPolicyAgent, PPO):
    """Above the bound it only lowers the variance; within it, it climbs the mean + ln(slack) / `barrier`.

    Training bounds the variance of the sampling policy, and only roughly. So after each update the greedy order is
    evaluated exactly, and `learn` ends on the best one that met the bound, or else on the one nearest to it.
    """

    policy_aliases: ClassVar = {"MlpPolicy": QuantileCriticPolicy}
    progress_fields = (*OnPolicyAgent.progress_fields, "_waiting", "_kept")
    _merges_states = False

    def __init__(
        self, policy: Any, env: Any, max_variance: float | None = None, barrier: float = 20, **kwargs: Any
    ) -> None:
        refuse_unused(self, kwargs, "batch_size", "clip_range_vf", "normalize_advantage", "target_kl")
        if kwargs.pop("gamma", 1) != 1:
            raise UserError("BarrierPPO bounds the variance of the undiscounted return, so gamma must be 1")
        self.max_variance, self.barrier = max_variance, barrier
        self._waiting: dict[str, np.ndarray] = {}
        self._kept: dict[str, Any] = {}
        unchecked = {"batch_size": 1, "normalize_advantage": False}  # it has no use for the parent's checks of these
        settings: dict[str, Any] = {"n_steps": 32, "vf_coef": 1.0, **kwargs, **unchecked}
        super().__init__(policy, env, gamma=1.0, **settings)
        if env is not None and max_variance is not None:
            self._require_pathway()

    def learn(self, *args: Any, **kwargs: Any) -> "BarrierPPO":
        super().learn(*args, **kwargs)
        if self._kept:
            self.load_weights(self._kept["weights"])
        return self

    def _on_reset(self) -> None:
        self._waiting = {}
        if self._kept and self.max_variance is not None:  # the scenario may be another by now
            self._kept = {}
            self._keep_if_best(self.max_variance)

    def train(self) -> None:
        steps, self._waiting = whole_episodes(
            self._waiting, self.rollout_buffer, self._last_episode_starts, self.traits
        )
        if not len(steps.ends):
            return
        self._update_learning_rate(self.policy.optimizer)
        to_go = sums_to_go(steps.rewards, 1.0, steps.ends).astype(np.float32)
        self._returns = to_go[np.append(True, steps.ends[:-1])]
        with torch.no_grad():
            quantiles = self.policy.critic.tensors(steps.observations).numpy()
        both = advantages(steps, quantiles.mean(axis=1), quantiles.var(axis=1), self.gae_lambda)
        per_episode = np.array([(each - each.mean()) / len(self._returns) for each in both], dtype=np.float32)
        for _ in range(self.n_epochs):
            self.update(Batch(steps.observations, steps.masks, steps.actions, steps.log_probs, to_go, per_episode.T))
        self._n_updates += 1
        if self.max_variance is not None:
            self._require_pathway()
            self._keep_if_best(self.max_variance)

    def loss(self, logits: torch.Tensor, values: torch.Tensor, batch: Batch) -> torch.Tensor:
        critic = quantile_loss(values, torch.from_numpy(batch.returns)[:, None], 0.0, _LEVELS) / len(_LEVELS)
        return self._actor_loss(logits, batch) + self.vf_coef * critic

    def _actor_loss(self, logits: torch.Tensor, batch: Batch) -> torch.Tensor:
        """The advantages have a column for the mean and one for the variance."""
        for_mean, for_variance = torch.from_numpy(batch.advantages).T
        log_probs, entropy = log_chances_and_entropy(logits, torch.from_numpy(batch.actions))
        ratio = (log_probs - torch.from_numpy(batch.log_probs)).exp()
        clip = self.clip_range(self._current_progress_remaining)  # type: ignore[operator]
        clipped = ratio.clamp(1 - clip, 1 + clip)
        episodes = len(self._returns)
        gain = torch.minimum(ratio * for_mean, clipped * for_mean).sum() + self.ent_coef * entropy.sum() / episodes
        widening = torch.maximum(ratio * for_variance, clipped * for_variance).sum()
        variance = float(self._returns.var(ddof=1)) if episodes > 1 else 0.0
        bound = None if self.max_variance is None else self.max_variance / self.traits.reward_unit**2
        return barrier_loss(gain, widening, variance, bound, self.barrier)

    def loss_gradient(self, logits: np.ndarray, values: np.ndarray, rows: np.ndarray, batch: Batch) -> list[np.ndarray]:
        """No states were merged, so each step has its own row."""
        [at_logits] = gradients_of(lambda leaf: self._actor_loss(legal_logits(leaf, batch.masks), batch), logits)
        at_quantiles = quantile_gradient(values, batch.returns[:, None], 0.0, _LEVELS) / len(_LEVELS)
        return [at_logits, self.vf_coef * at_quantiles]

    def _require_pathway(self) -> None:
        encoder = self.traits.encoder
        if not (encoder and self.traits.implies_masks and self.observation_space == encoder.space):
            raise UserError("max_variance is checked exactly, which needs a pathway's own observations and masks")

    def _keep_if_best(self, bound: float) -> None:
        assert self.env is not None
        scenario, encoder = (self.env.get_attr(name, 0)[0] for name in ("scenario", "encoder"))
        cost = evaluate(scenario, AgentPolicy(self.policy, encoder), _CHECK_WORK).cost
        rank = [max(cost.variance, bound), cost.mean]
        if not self._kept or rank <= self._kept["rank"]:
            self._kept = {"rank": rank, "weights": self.weights()}
