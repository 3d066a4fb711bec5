"""How well the body works, as measured, and the reward that follows from it."""

import numpy as np

from uema.agent.readings import Readings


def wellness(readings: Readings) -> float:
    """From 0 to 1: freedom from contact load, times motor capacity, times freedom from limits."""
    comfort = 1 - float(readings.pain.max())
    return comfort * float(readings.capacity.mean(dtype=np.float32)) * (1 - readings.strain)


def reward(readings: Readings) -> float:
    """Zero for a body that is wholly well and far from its goal."""
    return wellness(readings) - 1 + readings.treat
