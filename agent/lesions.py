"""Lesions of the mind. Each alters what is read out and leaves what is stored, so it can end."""

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array
from uema.agent.settings import LesionSettings

_INTACT = LesionSettings()


def in_force(lesions: LesionSettings, tick: int) -> LesionSettings:
    ended = lesions.until is not None and tick >= lesions.until
    return _INTACT if tick < lesions.since or ended else lesions


def shuffled_labels(
    is_self: Array, used: Array, share: float, random: np.random.Generator
) -> Array:
    """Deal the labels of a share of the slots in use out again among them."""
    candidates = np.flatnonzero(used)
    chosen = candidates[random.random(len(candidates)) < share]
    labels = is_self.copy()
    labels[chosen] = is_self[random.permutation(chosen)]
    return labels


def precision_distortion(slots: int, degree: float, streams: RandomStreams) -> Tensor:
    """A lasting factor on each slot's precision, from a quarter to four at the full degree."""
    if not degree:
        return torch.ones(slots)
    exponents = streams.stream("precision lesion").permutation(np.linspace(-1, 1, slots))
    return torch.tensor(4.0 ** (degree * exponents)).float()
