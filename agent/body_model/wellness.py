"""How well the body works, as measured or as forecast."""

from typing import Any

import numpy as np
from torch import Tensor

from uema.agent.common.readings import Readings


def wellness(readings: Readings, extent: float = 1.0) -> float:
    """From 0 to 1: the product of comfort, sensing quality, motor capacity, freedom from joint
    limits, and the extent of the self."""
    skin, capacity = readings.skin_precision, readings.capacity
    dullness = 1 - float(skin.sum(dtype=np.float32)) / len(skin) if len(skin) else 0.0
    given = (max(readings.pain.tolist()), dullness, float(capacity.sum()) / len(capacity))
    return float(wellness_from(*given, readings.strain)) * extent


def wellness_from(pain: Any, dullness: Any, capacity: Any, strain: Any) -> Any:
    """Each is a share, as a number or an array."""
    return (1 - pain) * (1 - dullness) * capacity * (1 - strain)


def forecast_wellness(wear: Tensor, distress_logits: Tensor, sites: int) -> Tensor:
    """The same product, without the extent, from a forecast of the self state.

    It is the likeliest outcome more than the mean: a remote chance of pain is valence's to weigh.
    """
    sensing = 1 - wear[..., :sites].sum(-1) / max(sites, 1)
    spared = (-3 * distress_logits).sigmoid().prod(-1)
    return sensing * (1 - wear[..., sites:].mean(-1)) * spared


def habituated(usual: float, now: float, ticks: int) -> tuple[float, float]:
    """Ease, which is wellness less the best of late, and that best. It fades in `ticks`."""
    usual = max(now, usual + (now - usual) / ticks)
    return now - usual, usual
