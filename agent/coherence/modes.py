"""The three responses to surprise, and the learned thresholds that choose among them."""

import torch
from torch import Tensor, nn

from uema.agent.common.vocabulary import Mode

#: Surprise is heavy-tailed, so "moderate" and "large" are quantiles of what has been felt.
MODERATE, LARGE, AVERSIVE = 0.93, 0.975, 0.15
_KEPT = 3000


class Thresholds(nn.Module):
    #: (tick, 2): recent surprise and valence; NaN until filled.
    felt: Tensor
    levels: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("felt", torch.full((_KEPT, 2), torch.nan))
        self.register_buffer("levels", torch.tensor([torch.inf, torch.inf, 0.0]))

    @property
    def moderate(self) -> float:
        return float(self.levels[0])

    @property
    def large(self) -> float:
        return float(self.levels[1])

    @property
    def aversive(self) -> float:
        return float(self.levels[2])

    def update(self, surprise: Tensor, valence: Tensor) -> None:
        new = torch.stack([surprise, valence], 1)
        self.felt = torch.cat([self.felt, new[new.isfinite().all(1)]])[-_KEPT:]
        if self.felt[-1].isfinite().all():
            # An error no larger than T expects is no surprise, and a pleasure is not aversive.
            surprises = self.felt[:, 0].nanquantile(torch.tensor([MODERATE, LARGE]))
            self.levels[:2] = surprises.maximum(torch.tensor([1.2, 1.5]))
            self.levels[2] = self.felt[:, 1].nanquantile(AVERSIVE).clamp(max=0)

    def mode(self, surprise: float, valence: float) -> Mode:
        if surprise > self.large:
            return Mode.AVOIDANCE if valence < self.aversive else Mode.CURIOSITY
        return Mode.HESITANCE if surprise > self.moderate else Mode.CALM
