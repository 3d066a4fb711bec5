"""Rolls slots on through T with no senses, and lets Hopfield memory fill in what T loses."""

import torch
from torch import Tensor

from uema.agent.prediction.hopfield import HopfieldMemory
from uema.agent.prediction.slot_dynamics import SlotDynamics


def imagine(
    dynamics: SlotDynamics,
    memory: HopfieldMemory,
    slots: Tensor,
    causes: Tensor,
    is_self: Tensor,
    efference: Tensor,
    mixing: float,
) -> Tensor:
    """The (batch, tick, slot, feature) slots that follow `slots` under (batch, tick, ...) copies."""
    doubt, rollout = torch.zeros_like(slots), []
    for copy in efference.unbind(1):
        prediction = dynamics(slots, copy, is_self, causes)
        slots, doubt = memory.complete(prediction.mean, doubt + prediction.variance, mixing)
        causes = dynamics.fade(causes)
        rollout.append(slots)
    return torch.stack(rollout, 1)
