"""What the recorded `tick`, `stage`, `mode` and `goal` stand for. Cheap to import."""

from enum import IntEnum
from typing import Literal, get_args

#: The value of `body.model` that is no file.
BUILT_IN_BODY = "mimo"
TICK_SECONDS = 0.05

StageName = Literal["slots", "contingency", "dynamics", "imagination", "coherence"]
STAGES: tuple[StageName, ...] = get_args(StageName)


class Mode(IntEnum):
    """Layer 5's response to surprise, from the weakest to the strongest."""

    CALM = 0
    HESITANCE = 1
    CURIOSITY = 2
    AVOIDANCE = 3


class Kind(IntEnum):
    """The numbers of the built-in goal spaces. Those of plug-ins follow."""

    NONE = 0
    TOUCH = 1
    SIGHT = 2
    PLACE = 3
