"""The skin's condition: load lowers a site's precision, which coarsens its readings."""

import numpy as np

from uema.agent.common.readings import Array
from uema.agent.common.vocabulary import TICK_SECONDS

#: Seconds in which full load dulls a site, and in which rest restores it.
DULLING_SECONDS, RECOVERY_SECONDS = 4.0, 6.0
#: Newtons on a site that count as half of full load.
HALF_LOAD = 1.0
#: The step that readings are rounded to at full precision. It grows as 1 / precision^2.
FINEST_STEP = 0.05


def worn(precision: Array, pressure: Array, healing: float = 1.0) -> Array:
    """Each site's precision after a tick under `pressure` newtons."""
    pressure = np.maximum(pressure, 0)
    load = pressure / (pressure + HALF_LOAD)
    change = healing * (1 - precision) / RECOVERY_SECONDS - load * precision / DULLING_SECONDS
    return np.asarray(precision + TICK_SECONDS * change)


def rounded(touch: Array, precision: Array) -> Array:
    """(site, 3) log-compressed pressure and shear, as skin of that precision reports them."""
    step = FINEST_STEP / precision[:, None] ** 2
    return np.asarray(np.rint(touch / step) * step + 0.0)
