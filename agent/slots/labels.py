"""S3Q layer 2: which slots are self. A self slot is both controllable and slow."""

import torch
from torch import Tensor, nn

#: The threshold, as a share of the highest MI among seen slots, and its margin against flicker.
THRESHOLD, HYSTERESIS = 0.46, 0.05
#: Nats below which nothing is self, however the others rank.
LEAST_INFORMATION = 0.25
#: A slot whose slowest feature is rougher than this is noise.
ROUGHEST = 1.0
#: Lessons over which an estimate is averaged: at least before it counts, and at most.
LEAST_ESTIMATES, _MEMORY = 5, 16


class Labels(nn.Module):
    information: Tensor
    estimates: Tensor
    is_self: Tensor

    def __init__(self, slots: int) -> None:
        super().__init__()
        self.register_buffer("information", torch.zeros(slots))
        self.register_buffer("estimates", torch.zeros(slots))
        self.register_buffer("is_self", torch.zeros(slots, dtype=torch.bool))

    @property
    def has_evidence(self) -> bool:
        """The threshold is relative, so it means nothing until every slot has been measured."""
        return bool((self.estimates >= LEAST_ESTIMATES).all())

    def forget(self, slots: list[int]) -> None:
        self.information[slots] = self.estimates[slots] = 0
        self.is_self[slots] = False

    def update(self, information: Tensor, roughness: Tensor) -> None:
        self.estimates = (self.estimates + 1).clamp(max=_MEMORY)
        self.information = self.information.lerp(information, 1 / self.estimates)
        # Slot 0 feels the joints, so it would top any ranking. The seen slots set the threshold.
        share = THRESHOLD + torch.where(self.is_self, -HYSTERESIS, HYSTERESIS)
        threshold = share * self.information[1:].max()
        threshold[0] = 0
        controllable = self.information > threshold.clamp(min=LEAST_INFORMATION)
        self.is_self = controllable & (roughness < ROUGHEST) & (self.is_self | self.has_evidence)
