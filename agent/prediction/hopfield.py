"""S3Q layer 3: one modern Hopfield memory over concatenated slots (Ramsauer et al. 2020).

One update is attention from a cue to the stored patterns. Each feature of the cue comes with its
doubt, a variance, so a sure feature chooses the patterns and a doubtful one is filled in by them.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

#: The doubt of a feature that is not known at all.
UNKNOWN = 1e3
#: The width of a pattern's basin, as a share of each feature's variance.
BASIN = 0.6


@dataclass(frozen=True)
class Recall:
    slots: Tensor
    #: The variance among the patterns that were recalled.
    variance: Tensor
    #: (batch, pattern)
    weights: Tensor


class HopfieldMemory(nn.Module):
    patterns: Tensor
    ticks: Tensor
    written: Tensor

    def __init__(self, capacity: int, slots: int, features: int) -> None:
        super().__init__()
        self.register_buffer("patterns", torch.zeros(capacity, slots, features, dtype=torch.half))
        self.register_buffer("ticks", torch.zeros(capacity, dtype=torch.long))
        self.register_buffer("written", torch.zeros((), dtype=torch.long))
        self.register_load_state_dict_post_hook(lambda memory, _: memory.index())
        self.index()

    def __len__(self) -> int:
        return min(int(self.written), len(self.patterns))

    def store(self, slots: Tensor, ticks: Tensor) -> None:
        """Write over the patterns that were encoded longest ago."""
        slots, ticks = slots[-len(self.patterns) :], ticks[-len(self.patterns) :]
        places = (self.written + torch.arange(len(slots))) % len(self.patterns)
        self.patterns[places], self.ticks[places] = slots.half(), ticks
        self.written += len(slots)
        self.index()

    def index(self) -> None:
        """Derive from the patterns what retrieval needs. Constant features are left out."""
        stored = self.patterns[: max(len(self), 1)].flatten(1).float()
        self.mean = stored.mean(0)
        variance = (stored - self.mean).square().mean(0)
        self._live = torch.nonzero(variance > 1e-6)[:, 0]
        self._variance = variance[self._live]
        centred = (stored - self.mean)[:, self._live]
        self._keys = torch.cat([centred, centred**2], 1)
        self._covariance = centred.T @ centred / len(centred)

    def recall(self, cue: Tensor, doubt: Tensor) -> Recall:
        """One update from (batch, slot, feature) cues."""
        centred = (cue.flatten(1) - self.mean)[:, self._live]
        precision = 1 / (doubt.flatten(1)[:, self._live] + BASIN * self._variance + 1e-3)
        scores = torch.cat([centred * precision, -0.5 * precision], 1) @ self._keys.T
        weights = (scores - scores.amax(1, keepdim=True)).clamp(min=-40).softmax(1)
        first, second = (weights @ self._keys).chunk(2, 1)
        slots, variance = cue.flatten(1).clone(), torch.zeros_like(cue.flatten(1))
        slots[:, self._live] = self.mean[self._live] + first
        variance[:, self._live] = (second - first**2).clamp(min=0)
        return Recall(slots.view_as(cue), variance.view_as(cue), weights)

    def complete(self, cue: Tensor, doubt: Tensor, mixing: float) -> tuple[Tensor, Tensor]:
        """Mix memory into the cue by lambda, and the more where the cue is the less sure."""
        if not mixing or not len(self):
            return cue, doubt
        recall = self.recall(cue, doubt)
        gain = mixing * doubt / (doubt + recall.variance + 1e-3) * (cue != 0)
        return cue.lerp(recall.slots, gain), doubt * (1 - gain)
