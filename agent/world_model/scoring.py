"""Windows of experience, on which T and imagination are scored beside their baselines."""

from dataclasses import dataclass

import torch
from torch import Tensor

from uema.agent.common.batches import LEAD_IN
from uema.agent.common.slot_layout import SlotLayout

#: Ticks ahead at which T, and over which imagination, is judged.
DYNAMICS_TICKS, IMAGINATION_TICKS = 4, 20


@dataclass(frozen=True)
class Windows:
    """(window, LEAD_IN + 1 + ticks ahead, ...) of experience. Errors keep all four axes."""

    slots: Tensor
    efference: Tensor
    layout: SlotLayout

    @property
    def start(self) -> Tensor:
        return self.slots[:, LEAD_IN]

    def errors(self, guess: Tensor) -> Tensor:
        return (guess - self.slots[:, LEAD_IN + 1 :]).square() * self.layout.changeable(
            self.slots
        ).all(1, True)

    def copy_errors(self) -> Tensor:
        return self.errors(self.start[:, None])

    def velocity_errors(self) -> Tensor:
        ahead = torch.arange(1, self.slots.shape[1] - LEAD_IN)[:, None, None]
        step = self.start - self.slots[:, LEAD_IN - 1]
        return self.errors(self.start[:, None] + ahead * step[:, None])
