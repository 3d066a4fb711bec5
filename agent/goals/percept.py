"""What drives and goal spaces are shown of a tick."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from torch import Tensor

from uema.agent.common.readings import Readings


@dataclass(frozen=True)
class Percept:
    """One tick as the mind has it. It holds no Truth, and is not to be changed."""

    tick: int
    readings: Readings
    asleep: bool
    #: False in sleep, and for a few ticks after it or after a fault, while slots find their things.
    settled: bool
    #: (slot, feature) slots, each (pixel,)'s slot, and the (slot,) self labels.
    slots: Tensor
    mask: Tensor
    is_self: Tensor
    #: (efference feature,): the copy of the last tick's command, which led here.
    efference: Tensor
    #: From 0 to 1, and that less the best of late, which is at most 0.
    wellness: float
    ease: float
    #: The mind's columns so far on this tick. For a drive's reward they include `surprise`,
    #: `slot_surprise` and `valence`, once T has started.
    columns: Mapping[str, Any]
