"""The losses of the value-based agents, each with its gradient at the predictions in closed form.

Each takes predictions (batch, outputs) and targets (batch, target outputs), and averages over the batch. Tests hold
every gradient to autograd's of the loss.
"""

import numpy as np
import torch
from torch.nn import functional

from rarediag.compiled import inlined, kernel, lean_kernel

_STRIDE = 8


def mean_loss(predicted: torch.Tensor, targets: torch.Tensor, huber: bool) -> torch.Tensor:
    """Squared error, or SB3's smooth L1 loss, whose minimiser is not the mean where errors exceed 1."""
    loss = functional.smooth_l1_loss if huber else functional.mse_loss
    return loss(predicted, targets, reduction="sum") / len(predicted)


def mean_gradient(predicted: np.ndarray, targets: np.ndarray, huber: bool) -> np.ndarray:
    errors = predicted - targets
    if huber:
        return errors.clip(-1, 1) / len(errors)
    return errors * (2 / len(errors))


def quantile_loss(predicted: torch.Tensor, targets: torch.Tensor, kappa: float, levels: np.ndarray) -> torch.Tensor:
    """Summed over quantiles and averaged over targets. Errors within `kappa` count by their square."""
    errors = targets[:, None, :] - predicted[:, :, None]
    sizes = errors.abs()
    if kappa:
        sizes = torch.where(sizes < kappa, sizes**2 / (2 * kappa), sizes - kappa / 2)
    level = torch.from_numpy(levels)[:, None]
    return (torch.where(errors > 0, level, 1 - level) * sizes).sum(dim=1).mean()


def quantile_gradient(
    predicted: np.ndarray, sorted_targets: np.ndarray, kappa: float, levels: np.ndarray
) -> np.ndarray:
    """Sorted targets turn the sum over all pairs into searches, with no batch × N × N tensor."""
    if kappa == 0:
        return _plain_quantile_gradient(predicted, sorted_targets, levels)
    return _huber_quantile_gradient(predicted, sorted_targets, float(kappa), levels)


@lean_kernel
def discount_and_add(values: np.ndarray, discounts: np.ndarray, rewards: np.ndarray) -> None:
    """`values` (batch, width) become `rewards + discounts * values`, for two (batch, 1)."""
    for row in range(len(values)):
        discount, reward = discounts[row, 0], rewards[row, 0]
        for i in range(values.shape[1]):
            values[row, i] = reward + discount * values[row, i]


@kernel
def projected(chances: np.ndarray, atoms: np.ndarray, rewards: np.ndarray, discounts: np.ndarray) -> np.ndarray:
    """C51's target: each atom moves to reward + discount · atom, and its chance is shared by the two atoms nearest."""
    last, targets = len(atoms) - 1, np.zeros_like(chances)
    per_unit = last / (atoms[last] - atoms[0])
    for row in range(len(chances)):
        for j in range(last + 1):
            place = min(max((rewards[row] + discounts[row] * atoms[j] - atoms[0]) * per_unit, 0.0), last)
            below = min(int(place), last - 1)
            targets[row, below] += chances[row, j] * (below + 1 - place)
            targets[row, below + 1] += chances[row, j] * (place - below)
    return targets


@inlined
def _padded(count: int) -> np.ndarray:
    """Room for `count` ordered numbers, followed by enough infinite ones that no search runs off the end."""
    ordered = np.empty((count // _STRIDE + 4) * _STRIDE, dtype=np.float32)
    for j in range(len(ordered)):
        ordered[j] = np.inf
    return ordered


@inlined
def _count_below(ordered: np.ndarray, values: np.ndarray, counts: np.ndarray) -> None:
    """`searchsorted` into `counts`. Passes against every eighth entry vectorise, and leave three halvings."""
    for i in range(len(values)):
        counts[i] = 0
    for j in range(_STRIDE - 1, len(ordered) - 3 * _STRIDE, 4 * _STRIDE):
        a, b, c, d = ordered[j], ordered[j + _STRIDE], ordered[j + 2 * _STRIDE], ordered[j + 3 * _STRIDE]
        for i in range(len(values)):
            value = values[i]
            counts[i] += np.uint32(a < value) + np.uint32(b < value) + np.uint32(c < value) + np.uint32(d < value)
    for i in range(len(values)):
        count = np.uint64(_STRIDE) * counts[i]  # unsigned, which spares each look a test for a negative index
        count += np.uint64(4) * np.uint64(ordered[count + np.uint64(3)] < values[i])
        count += np.uint64(2) * np.uint64(ordered[count + np.uint64(1)] < values[i])
        counts[i] = count + np.uint64(ordered[count] < values[i])


@kernel
def _plain_quantile_gradient(predicted: np.ndarray, targets: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """For quantile i, the share of targets below it, minus its level."""
    batch, n = predicted.shape
    gradient = np.empty_like(predicted)
    below = np.empty(n, dtype=np.uint32)
    levels = levels / np.float32(batch)
    per_target = np.float32(1 / (targets.shape[1] * batch))
    ordered = _padded(targets.shape[1])
    for row in range(batch):
        for j in range(targets.shape[1]):
            ordered[j] = targets[row, j]
        _count_below(ordered, predicted[row], below)
        for i in range(n):
            gradient[row, i] = np.float32(below[i]) * per_target - levels[i]
    return gradient


@kernel
def _huber_quantile_gradient(
    predicted: np.ndarray, targets: np.ndarray, kappa: float, levels: np.ndarray
) -> np.ndarray:
    """Errors clipped at ±κ are differences of the ramp R(x) = Σ max(x − target, 0) at θ − κ, θ and θ + κ."""
    batch, n = predicted.shape
    m = targets.shape[1]
    gradient = np.empty_like(predicted)
    below = np.empty(n, dtype=np.uint32)
    points = np.empty(n, dtype=predicted.dtype)
    ordered, sums = _padded(m), np.zeros(m + 1)
    ramp = np.empty((3, n))
    scale = 1 / (kappa * m * batch)
    for row in range(batch):
        for j in range(m):
            ordered[j] = targets[row, j]
            sums[j + 1] = sums[j] + targets[row, j]
        for side in range(3):
            shift = (side - 1) * kappa
            for i in range(n):
                points[i] = predicted[row, i] + shift
            _count_below(ordered, points, below)
            for i in range(n):
                ramp[side, i] = below[i] * (predicted[row, i] + shift) - sums[below[i]]
        for i in range(n):
            too_high = ramp[1, i] - ramp[0, i]
            too_low = m * kappa - (ramp[2, i] - ramp[1, i])
            gradient[row, i] = ((1 - levels[i]) * too_high - levels[i] * too_low) * scale
    return gradient
