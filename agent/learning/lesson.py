"""What one lesson is made of. The lifecycle fills it from the recording."""

from dataclasses import dataclass

import torch
from torch import Tensor

from uema.agent.readings import Arrays

#: Ticks of a replayed stretch of slots, and of a replayed clip of readings.
STRETCH_TICKS, CLIP_TICKS = 32, 12
#: The columns of the recording that a stretch holds, and those that fresh ticks hold besides.
STRETCH_COLUMNS = ("slots", "efference", "reward", "self_label", "settled")
FRESH_COLUMNS = ("gate", "surprise", "valence", "lambda")


@dataclass(frozen=True)
class Terms:
    """The settings that a lesson was set under. They hold even if the life's change meanwhile."""

    tick: int = 0
    stage: int = 0
    seed: int = 0
    reseed: int = 0
    updates: int = 0
    batch: int = 1
    learning_rate: float = 0.0
    precision_lesion: float = 0.0


@dataclass(frozen=True)
class Lesson:
    terms: Terms
    #: (tick, ...): all ticks since the last lesson, which nothing has been trained on.
    fresh: Arrays
    #: (stretch, tick, ...) slots as they were recorded, and (clip, tick, ...) readings.
    stretches: Arrays
    clips: Arrays


def window_starts(settled: Tensor, ticks: int) -> Tensor:
    """(window, 2) stretch and first tick of each window that crosses no sleep, waking or fault."""
    if settled.shape[1] < ticks:
        return torch.zeros(0, 2, dtype=torch.long)
    return torch.nonzero(settled.bool().unfold(1, ticks, 1).all(-1))


def cut(column: Tensor, starts: Tensor, ticks: int) -> Tensor:
    """(window, tick, ...) out of (stretch, tick, ...)."""
    return column[starts[:, :1], starts[:, 1:] + torch.arange(ticks)]
