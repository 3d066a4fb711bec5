"""S3Q layer 2: which slots are self. A self slot is both controllable and slow."""

import torch
from torch import Tensor, nn

#: The threshold, as a share of the highest MI among seen slots, and its margin against flicker.
THRESHOLD, HYSTERESIS = 0.55, 0.07
#: Nats below which nothing is self, however the others rank.
LEAST_INFORMATION = 0.1
#: A slot whose slowest feature is rougher than this is noise.
ROUGHEST = 1.0
#: Lessons over which an estimate is averaged.
_MEMORY = 16


class Labels(nn.Module):
    information: Tensor
    estimates: Tensor
    is_self: Tensor

    def __init__(self, slots: int) -> None:
        super().__init__()
        self.register_buffer("information", torch.zeros(slots))
        self.register_buffer("estimates", torch.zeros(slots))
        self.register_buffer("is_self", torch.zeros(slots, dtype=torch.bool))

    def forget(self, slots: list[int]) -> None:
        self.information[slots] = self.estimates[slots] = 0

    def update(self, information: Tensor, roughness: Tensor) -> None:
        self.estimates = (self.estimates + 1).clamp(max=_MEMORY)
        self.information = self.information.lerp(information, 1 / self.estimates)
        # Slot 0 feels the joints, so it would top any ranking. The seen slots set the threshold.
        share = THRESHOLD + torch.where(self.is_self, -HYSTERESIS, HYSTERESIS)
        threshold = share * self.information[1:].max()
        threshold[0] = 0
        controllable = self.information > threshold.clamp(min=LEAST_INFORMATION)
        self.is_self = controllable & (roughness < ROUGHEST)
