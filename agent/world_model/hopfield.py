"""S3Q layer 3: one modern Hopfield memory over concatenated slots (Ramsauer et al. 2020).

One update is attention from a cue to the stored patterns, and returns their weighted mean. Plain
similarity would be swamped by the many features that say nothing about what is missing. So cue and
patterns are compared through a learned key: the linear estimate of the missing features from the
known ones, solved from the patterns' own covariance.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor

from uema.agent.common.columns import Columns
from uema.agent.common.component import Component, Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.stages import STARTS_AT
from uema.agent.slots.felt_tokens import FeltTokens
from uema.agent.world_model import columns
from uema.agent.world_model.settings import MemorySettings


@dataclass(frozen=True)
class Recall:
    """The completed (batch, slot, feature) cues, and how much each pattern went into them."""

    slots: Tensor
    #: (batch, pattern), as a share of the greatest.
    weights: Tensor


class HopfieldMemory(Component):
    """recalled = softmax(beta * (key(cue) . keys - |keys|^2 / 2)) @ patterns."""

    Settings = MemorySettings
    starts_at = STARTS_AT["prediction"]
    settings: MemorySettings
    #: (pattern, slot, feature), the tick of each, and how many have ever been stored.
    patterns: Tensor
    ticks: Tensor
    written: Tensor
    #: (pattern, slot): whether the slot still stands for what it did when the pattern was stored.
    known: Tensor

    def __init__(self, context: Context, felt: FeltTokens) -> None:
        super().__init__(context)
        self.felt, capacity = felt, context.settings.mind.memory_patterns
        slots, features = self.layout.slots, self.layout.width
        self.register_buffer("patterns", torch.zeros(capacity, slots, features, dtype=torch.half))
        self.register_buffer("ticks", torch.zeros(capacity, dtype=torch.long))
        self.register_buffer("known", torch.ones(capacity, slots, dtype=torch.bool))
        self.register_buffer("written", torch.zeros((), dtype=torch.long))
        self.prepare()

    def __len__(self) -> int:
        return min(int(self.written), len(self.patterns))

    def columns(self) -> Columns:
        return columns.MEMORY

    def update(self, lesson: Lesson) -> Metrics:
        if lesson.rebound:
            self.patterns = self.felt.rebound(self.patterns)
            self.prepare()
        if lesson.pairs.any():
            settings, usable = self.settings, lesson.usable
            every = settings.every_pursuing if lesson.pursuing else settings.every_babbling
            moments = self.felt.rebound(lesson.fresh["slots"][usable][::every])
            self.store(moments, lesson.fresh_ticks[usable][::every])
        return {}

    def store(self, slots: Tensor, ticks: Tensor) -> None:
        """Write over the patterns that were encoded longest ago."""
        slots, ticks = slots[-len(self.patterns) :], ticks[-len(self.patterns) :]
        places = (self.written + torch.arange(len(slots))) % len(self.patterns)
        self.patterns[places], self.ticks[places] = slots.half(), ticks
        self.known[places] = True
        self.written += len(slots)
        self.prepare()

    def forget(self, slots: list[int], lesson: Lesson) -> None:
        """Until patterns are stored anew, nothing is known of them."""
        self.patterns[:, slots] = 0
        self.known[:, slots] = False
        self.prepare()

    def prepare(self) -> None:
        """Derive from the patterns what retrieval needs. Constant features are left out, and so
        is a constant code: it drifts, and would have a cue recall whatever was stored at the same
        age."""
        stored, known = (each[: max(len(self), 1)] for each in (self.patterns, self.known))
        mean = stored.float().sum(0) / known.sum(0).clamp(min=1)[:, None]
        stored, self.mean = torch.where(known[..., None], stored, mean).flatten(1), mean.flatten()
        variance = (stored - self.mean).square().mean(0)
        variance.view_as(mean)[:, self.layout.constant] = 0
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
        scores = torch.addmm(sizes, (cue.flatten(1) - self.mean) @ projection, keys)
        # In bits, since exp2 is the quicker, and with a floor that keeps clear of subnormal
        # numbers.
        strengths = scores.sub_(scores.detach().amax(1, keepdim=True)).clamp_(min=-58).exp2_()
        found = (values @ strengths.T).T / strengths.sum(1, keepdim=True)
        recalled = self.mean.expand(len(cue), -1).index_add(1, sought, found)
        return Recall(torch.where(missing, recalled.view_as(cue), cue), strengths)

    @torch.inference_mode(False)
    def _keys_for(self, sought: Tensor) -> tuple[Tensor, ...]:
        known = self._covariance[~sought][:, ~sought]
        known = known + torch.diag(self.settings.ridge * known.diagonal() + 1e-4)
        projection = torch.zeros(len(sought), int(sought.sum()))
        projection[~sought] = torch.linalg.solve(known, self._covariance[~sought][:, sought])
        keys = self._centred @ projection
        sizes = keys.square().sum(1)
        beta = 1 / (self.settings.basin * sizes.mean() + 1e-9) / math.log(2)
        whole = torch.zeros(len(self.mean), projection.shape[1]).index_copy_(
            0, self._live, projection
        )
        values = self._centred[:, sought].T.contiguous()
        return whole, (beta * keys).T.contiguous(), -beta * sizes / 2, self._live[sought], values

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
