"""A softmax policy's loss, and compiled, its gradient and its draws. There an illegal action's logit is −∞."""

import math

import numpy as np
import torch

from rarediag.agents.policy.rollouts import Batch
from rarediag.compiled import inlined, kernel

_ILLEGAL_LOGIT = -1e8  # −∞ would make torch's entropy NaN


def policy_loss(logits: torch.Tensor, batch: Batch, clip: float, ent_coef: float) -> torch.Tensor:
    """PPO's clipped loss, or with an infinite `clip` A2C's, less a bonus for entropy."""
    log_chances, entropy = log_chances_and_entropy(logits, torch.from_numpy(batch.actions))
    advantages = torch.from_numpy(batch.advantages)
    if clip == math.inf:
        gains = advantages * log_chances
    else:
        ratio = (log_chances - torch.from_numpy(batch.log_probs)).exp()
        gains = torch.minimum(advantages * ratio, advantages * ratio.clamp(1 - clip, 1 + clip))
    return -(gains + ent_coef * entropy).mean()


def legal_logits(logits: torch.Tensor, masks: np.ndarray) -> torch.Tensor:
    return logits.masked_fill(torch.from_numpy(~masks), _ILLEGAL_LOGIT)


def log_chances_and_entropy(logits: torch.Tensor, actions: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The log-probability of each of `actions`, and the entropy of the distribution that it was drawn from."""
    log_chances = logits.log_softmax(dim=1)
    return log_chances.gather(1, actions[:, None])[:, 0], -(log_chances.exp() * log_chances).sum(dim=1)


@inlined
def _softmax(logits: np.ndarray, row: int, chances: np.ndarray) -> float:
    """Fill `chances`, and return the logarithm of their normaliser."""
    top, total = logits[row].max(), 0.0
    for a in range(len(chances)):
        chances[a] = np.exp(logits[row, a] - top)
        total += chances[a]
    for a in range(len(chances)):
        chances[a] /= total
    return top + np.log(total)


@kernel
def draw(logits: np.ndarray, masks: np.ndarray, uniforms: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An action for each row, and its log-probability. The illegal actions' logits become −∞."""
    actions, log_chances = np.zeros(len(logits), dtype=np.int64), np.empty(len(logits), dtype=np.float32)
    chances = np.empty(logits.shape[1])
    for row in range(len(logits)):
        for a in range(len(chances)):
            if not masks[row, a]:
                logits[row, a] = -np.inf
        normaliser, left = _softmax(logits, row, chances), uniforms[row]
        for a in range(len(chances)):
            if logits[row, a] != -np.inf and left >= 0:
                actions[row] = a
                left -= chances[a]
        log_chances[row] = logits[row, actions[row]] - normaliser
    return actions, log_chances


@kernel
def policy_gradient(
    logits: np.ndarray,
    rows: np.ndarray,
    actions: np.ndarray,
    advantages: np.ndarray,
    old_log_chances: np.ndarray,
    clip: float,
    ent_coef: float,
) -> np.ndarray:
    """The gradient of `policy_loss` at `logits`.

    Sample i took actions[i] at the state whose logits are logits[rows[i]].
    """
    chances, normalisers = np.empty(logits.shape), np.empty(len(logits))
    for row in range(len(logits)):
        normalisers[row] = _softmax(logits, row, chances[row])
    gradient, pulls, shares = np.zeros_like(logits), np.zeros(len(logits)), np.zeros(len(logits))
    for i, row in enumerate(rows):
        ratio = np.exp(logits[row, actions[i]] - normalisers[row] - old_log_chances[i]) if clip < np.inf else 1.0
        is_clipped = ratio > 1 + clip if advantages[i] > 0 else ratio < 1 - clip
        pull = 0.0 if is_clipped else advantages[i] * ratio / len(rows)
        gradient[row, actions[i]] -= pull
        pulls[row] += pull
        shares[row] += 1 / len(rows)
    for row in range(len(logits)):
        entropy = 0.0
        for a in range(logits.shape[1]):
            if chances[row, a] != 0:
                entropy -= chances[row, a] * (logits[row, a] - normalisers[row])
        for a in range(logits.shape[1]):
            if chances[row, a] != 0:
                surprise = logits[row, a] - normalisers[row] + entropy
                gradient[row, a] += chances[row, a] * (pulls[row] + ent_coef * shares[row] * surprise)
    return gradient
