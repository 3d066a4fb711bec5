"""The room's light: its slow changes, and the signals that test memory."""

import math

import numpy as np

from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array
from uema.agent.common.vocabulary import TICK_SECONDS

#: Ticks of one signal: a coloured cue, a wait, a dimming that says "now", and the colour again.
SIGNAL_TICKS, FLASH_TICKS = 48, 2
SHORTEST_WAIT, LONGEST_WAIT = 16, 28
_COLOURS = np.array([(1.3, 0.6, 0.6), (0.6, 0.6, 1.3)])
_DIMMED = 0.55


def light(time: float, change: float, signals: bool) -> tuple[Array, Array]:
    """The light's direction and colour. It swings, dims and warms at unrelated rhythms."""
    swing, dim, warm = [change * math.sin(math.tau * time / seconds) for seconds in (17, 11, 29)]
    x, y, z = 0.3, 0.2 + 0.8 * swing, 1.0
    length, level = math.hypot(x, y, z), 1 - 0.28 * (change + dim)
    direction = np.array([x / length, y / length, z / length])
    tint = np.array([level * (1 + 0.1 * warm), level, level * (1 - 0.1 * warm)])
    return direction, tint * _signal(time) if signals else tint


def answer_begins(time: float) -> bool:
    """Whether this is the first tick of the flash that the cue foretold. This is Truth."""
    tick, answer, _ = _trial(time)
    return tick == answer


def _signal(time: float) -> Array | float:
    tick, answer, colour = _trial(time)
    if tick < FLASH_TICKS or answer <= tick < answer + FLASH_TICKS:
        return colour
    return _DIMMED if tick == answer - 1 else 1.0


def _trial(time: float) -> tuple[int, int, Array]:
    trial, tick = divmod(round(time / TICK_SECONDS), SIGNAL_TICKS)
    random = RandomStreams(0).stream("signals", trial % 2**32)
    wait = int(random.integers(SHORTEST_WAIT, LONGEST_WAIT + 1))
    return tick, FLASH_TICKS + wait, random.choice(_COLOURS)
