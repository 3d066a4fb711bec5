"""S3Q layer 3: one modern Hopfield memory over concatenated slots (Ramsauer et al. 2020).

One update is attention from a cue to the stored patterns, and returns their weighted mean. Plain
similarity would be swamped by the many features that say nothing about what is missing. So cue and
patterns are compared through a learned key: the linear estimate of the missing features from the
known ones, solved from the patterns' own covariance.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from uema.agent.slots.colour_mixture import HOME

#: The width of a pattern's basin, as a share of the keys' variance: the inverse of Hopfield's beta.
BASIN = 0.05
_RIDGE = 0.05


@dataclass(frozen=True)
class Recall:
    slots: Tensor
    #: (batch, pattern)
    weights: Tensor


class HopfieldMemory(nn.Module):
    patterns: Tensor
    ticks: Tensor
    written: Tensor
    #: (pattern, slot): whether the slot still stands for what it did when the pattern was stored.
    known: Tensor

    def __init__(self, capacity: int, slots: int, features: int) -> None:
        super().__init__()
        self.register_buffer("patterns", torch.zeros(capacity, slots, features, dtype=torch.half))
        self.register_buffer("ticks", torch.zeros(capacity, dtype=torch.long))
        self.register_buffer("known", torch.ones(capacity, slots, dtype=torch.bool))
        self.register_buffer("written", torch.zeros((), dtype=torch.long))
        self.index()

    def __len__(self) -> int:
        return min(int(self.written), len(self.patterns))

    def store(self, slots: Tensor, ticks: Tensor) -> None:
        """Write over the patterns that were encoded longest ago."""
        slots, ticks = slots[-len(self.patterns) :], ticks[-len(self.patterns) :]
        places = (self.written + torch.arange(len(slots))) % len(self.patterns)
        self.patterns[places], self.ticks[places] = slots.half(), ticks
        self.known[places] = True
        self.written += len(slots)
        self.index()

    def blur(self, slots: list[int]) -> None:
        """These slots now stand for something else. Until patterns are stored anew, nothing is
        known of them."""
        self.patterns[:, slots] = 0
        self.known[:, slots] = False
        self.index()

    def index(self) -> None:
        """Derive from the patterns what retrieval needs. Constant features are left out, and so
        are homes: they drift, and would have a cue recall whatever was stored at the same age."""
        stored, known = (each[: max(len(self), 1)] for each in (self.patterns, self.known))
        mean = stored.float().sum(0) / known.sum(0).clamp(min=1)[:, None]
        stored, self.mean = torch.where(known[..., None], stored, mean).flatten(1), mean.flatten()
        variance = (stored - self.mean).square().mean(0)
        variance.view_as(mean)[:, HOME] = 0
        self._live = torch.nonzero(variance > 1e-6)[:, 0]
        self._centred = (stored - self.mean)[:, self._live]
        self._covariance = self._centred.T @ self._centred / len(stored)
        self._keyed: dict[bytes, tuple[Tensor, ...]] = {}

    def recall(self, cue: Tensor, missing: Tensor) -> Recall:
        """One update from (batch, slot, feature) cues, of which (slot, feature) are `missing`."""
        gap = missing.numpy().tobytes()
        if gap not in self._keyed:
            self._keyed[gap] = self._keys_for(missing.flatten()[self._live])
        projection, keys, sizes, sought, values = self._keyed[gap]
        scores = (cue.flatten(1) - self.mean)[:, self._live] @ projection @ keys.T - sizes
        weights = (scores - scores.amax(1, keepdim=True)).clamp(min=-40).softmax(1)
        recalled = self.mean.expand(len(cue), -1).index_add(1, sought, weights @ values)
        return Recall(torch.where(missing, recalled.view_as(cue), cue), weights)

    @torch.inference_mode(False)
    def _keys_for(self, sought: Tensor) -> tuple[Tensor, ...]:
        known = self._covariance[~sought][:, ~sought]
        known = known + torch.diag(_RIDGE * known.diagonal() + 1e-4)
        projection = torch.zeros(len(sought), int(sought.sum()))
        projection[~sought] = torch.linalg.solve(known, self._covariance[~sought][:, sought])
        keys = self._centred @ projection
        sizes = keys.square().sum(1)
        beta = 1 / (BASIN * sizes.mean() + 1e-9)
        values = self._centred[:, sought]
        return projection, beta * keys, beta * sizes / 2, self._live[sought], values

    def complete(self, cue: Tensor, missing: Tensor, mixing: float) -> Tensor:
        """Mix what is recalled into the cue by lambda."""
        if not mixing or not len(self):
            return cue
        return cue.lerp(self.recall(cue, missing).slots, mixing)

    def each_from_the_rest(self, slots: Tensor, which: Tensor) -> Tensor:
        """Recall the (slot, feature) features in `which`, each slot from the others."""
        recalled = slots.clone()
        for slot in which.any(1).nonzero()[:, 0]:
            missing = torch.zeros_like(which)
            missing[slot] = True
            recalled[:, slot] = self.recall(slots, missing).slots[:, slot]
        return torch.where(which, recalled, slots)
