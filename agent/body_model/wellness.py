"""How well the body works, as measured or as forecast."""

import numpy as np
from torch import Tensor

from uema.agent.common.readings import Readings


def wellness(readings: Readings, extent: float = 1.0) -> float:
    """From 0 to 1: the product of comfort, sensing quality, motor capacity, freedom from joint
    limits, and the extent of the self."""
    comfort, skin = 1 - float(readings.pain.max()), readings.skin_precision
    sensing = float(skin.mean(dtype=np.float32)) if len(skin) else 1.0
    return comfort * sensing * float(readings.capacity.mean()) * (1 - readings.strain) * extent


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
