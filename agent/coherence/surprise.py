"""Surprise (S3Q eq. 2), the coherence index (eq. 4), and the lambda that follows from it."""

import torch
from torch import Tensor

#: W of eq. 4, in ticks.
COHERENCE_WINDOW = 40


def slot_surprise(slots: Tensor, mean: Tensor, variance: Tensor, observed: Tensor) -> Tensor:
    """Each slot's error over its sigma, on its `observed` features; NaN if it has none.

    Sigma is the root of the summed variances, so that a calibrated surprise is near 1 whatever
    the slot's size.
    """
    error = ((slots - mean).square() * observed).sum(-1)
    return (error / (variance * observed).sum(-1)).sqrt()


def coherence_index(mean_surprises: Tensor) -> float:
    """From the mean surprise across slots, on each tick of the window."""
    return float(1 / torch.nanmean(mean_surprises).clamp(min=1e-3))


def memory_mixing(coherence: float) -> float:
    """Lambda. When the model stops fitting the world, memory gives way to the senses."""
    return min(coherence, 1.0) ** 2
