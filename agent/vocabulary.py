"""What the numbers in the recorded `mode` and `goal` stand for. Imports no torch."""

from enum import IntEnum


class Mode(IntEnum):
    CALM = 0
    HESITANCE = 1
    CURIOSITY = 2
    AVOIDANCE = 3


class Kind(IntEnum):
    NONE = 0
    TOUCH = 1
    SIGHT = 2
    PLACE = 3
