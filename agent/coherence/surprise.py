"""Surprise (S3Q eq. 2), the coherence index (eq. 4), and the lambda that follows from it."""

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.readings import Array
from uema.agent.settings import LesionSettings

#: W of eq. 4, in ticks.
COHERENCE_WINDOW = 40


def slot_surprise(slots: Tensor, mean: Tensor, variance: Tensor, observed: Tensor) -> Tensor:
    """Each slot's error over its sigma, on its `observed` features; NaN if it has none.

    Sigma is the root of the summed variances, so that a calibrated surprise is near 1 whatever
    the slot's size.
    """
    error = ((slots - mean).square() * observed).sum(-1)
    return (error / (variance * observed).sum(-1)).sqrt()


def mean_surprise(surprises: Tensor) -> Tensor:
    """Across the slots that have one. It is 1, as expected, if none has."""
    counted = (~surprises.isnan()).sum()
    return torch.where(counted > 0, surprises.nan_to_num(0.0).sum() / counted, 1.0)


def coherence_index(mean_surprises: Tensor) -> Tensor:
    """From the mean surprise on each tick of the window."""
    return 1 / mean_surprises.mean().clamp(min=1e-3)


def memory_mixing(coherence: float, asleep: bool, lesions: LesionSettings) -> float:
    """Lambda. When the model stops fitting the world, memory gives way to the senses, unless the
    eyes are shut."""
    mixing = min(coherence, 1.0) ** 2
    mixing += lesions.coherence * (1 - mixing)
    return (1.0 if asleep else mixing) * (1 - lesions.memory)


def focus_of(surprises: Array, things: Array, is_self: Array) -> int:
    """The slot to respond to: the most surprising that is neither self nor the backdrop."""
    return int((np.nan_to_num(surprises) + 1e3 * (things & ~is_self) + 1e2 * things).argmax())
