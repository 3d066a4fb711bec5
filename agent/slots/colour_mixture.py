"""How slots learn which objects there are, from replayed clips and nothing else.

Palettes and homes follow stepwise EM on the likelihood of the pixels, at a rate that precision
scales slot by slot. Three moves change what the slots stand for. An idle slot is recruited where
the most is unexplained. A slot whose pixels keep lying apart is split, and two slots that never
come apart are merged: an object is what holds together.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.batches import as_tensors
from uema.agent.common.component import Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.slots.colour_model import COLOUR_SPREAD, PALETTE, ColourMixture, ColourSegmentation
from uema.agent.slots.encoder import scan
from uema.agent.slots.mask_pieces import MaskPieces
from uema.agent.slots.pixel_tokens import keys, leading_eye

#: The share of the view that a faded slot has left.
FADED = 0.0002
#: Lessons of evidence that a split or a merger needs.
PATIENCE = 4
#: The ticks of a replayed sequence that are learned from. In the first, slots find their things.
_LEARNED_TICKS = slice(5, None, 3)


@dataclass(frozen=True)
class _Frames:
    """(frame, ...) of `ColourSegmentation`'s tensors, and of the pixels' places."""

    attention: Tensor
    mask: Tensor
    unexplained: Tensor
    colour: Tensor
    place: Tensor


class ColourMixtureEncoder(ColourMixture):
    """The `colour` slot encoder: the mixture, and how it learns."""

    #: (slot,) lessons since each was renewed, and the running shares of frames in which it lies in
    #: pieces, and (slot, slot) in which it adjoins another.
    age: Tensor
    apart: Tensor
    adjoining: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        slots = context.layout.slots
        self.register_buffer("age", torch.zeros(slots))
        self.register_buffer("apart", torch.zeros(slots))
        self.register_buffer("adjoining", torch.zeros(slots, slots))

    def calibrate(self, lesson: Lesson) -> Metrics:
        """Its usual shares are learned with its palettes."""
        return {}

    def update(self, lesson: Lesson) -> Metrics:
        if not lesson.frames or not self.plan.eyes:
            return {}
        start = self.initial_carry(len(lesson.frames["target"]))
        steps = scan(
            lambda senses, carry: self.step(leading_eye(senses), carry), start, lesson.frames
        )
        seen = list(steps)[_LEARNED_TICKS]
        kept = {name: column[:, _LEARNED_TICKS] for name, column in lesson.frames.items()}
        places = leading_eye(as_tensors(kept)).place.unbind(1)
        lesson.renewed += self.learn(seen, places, lesson.precision, lesson.random("slot learning"))
        return {}

    def learn(
        self,
        seen: Sequence[ColourSegmentation],
        places: Sequence[Tensor],
        precision: Tensor,
        random: np.random.Generator,
    ) -> list[int]:
        """From batches of frames. Returns the slots that now stand for something else."""
        each = ((s.attention, s.mask, s.unexplained, s.neutral_colour) for s in seen)
        frames = _Frames(*map(torch.cat, zip(*each, strict=True)), place=torch.cat(list(places)))  # type: ignore[misc]
        self.age += self.active
        rate = (precision * (1 / (self.age + 1)).clamp(min=self.settings.slowest_rate)).clamp(
            max=0.5
        )
        _follow_pixels(self, frames, rate)
        pieces = MaskPieces(
            frames.mask.numpy(), frames.place.numpy(), len(self.age), self.settings.least_share
        )
        evidence = (1 / self.age.clamp(min=1)).clamp(min=0.1)
        self.apart.lerp_(pieces.apart(), evidence)
        self.adjoining.lerp_(pieces.adjoining(), torch.maximum(evidence, evidence[:, None]))
        changed = self._recruit(frames, random) or self._merge() or self._split(pieces)
        self.age[changed] = self.apart[changed] = 0
        self.adjoining[changed] = self.adjoining[:, changed] = 0
        self.prepare()
        return changed

    def _recruit(
        self,
        frames: _Frames,
        random: np.random.Generator,
    ) -> list[int]:
        new = frames.unexplained > 0.5
        colour, place = frames.colour[new], frames.place[new]
        recruited = []
        for slot in _idle(self):
            if len(colour) < self.settings.least_share * new.numel():
                break
            scaled = colour / torch.tensor(COLOUR_SPREAD)
            sample = scaled[random.integers(len(scaled), size=256)]
            commonest = sample[(torch.cdist(sample, sample) < 2).sum(1).argmax()]
            distance = (scaled - commonest).norm(dim=1)
            alike = distance < 3
            if alike.sum() < self.settings.least_share * new.numel():
                break
            self.palette[slot] = keys(colour[alike]).mean(0)
            self.palette_share[slot] = torch.eye(PALETTE)[0]
            self.home[slot] = keys(place[alike]).mean(0)
            self.usual_share[slot] = alike.sum() / new.numel()
            colour, place = colour[distance > 4.5], place[distance > 4.5]
            recruited.append(slot)
        return recruited

    def _merge(self) -> list[int]:
        share, tried = self.usual_share, self.age >= PATIENCE
        # A toy always adjoins the table that it lies on, so far larger things are left alone.
        comparable = (share[:, None] >= share) & (share[:, None] < (8 * share).clamp(max=0.25))
        evidence = self.adjoining * (comparable & tried & tried[:, None])
        if evidence.max() < self.settings.merge_at:
            return []
        kept, freed = divmod(int(evidence.argmax()), len(share))
        weights = share[[kept, freed]] / share[[kept, freed]].sum()
        entries = (weights[:, None] * self.palette_share[[kept, freed]]).flatten().topk(PALETTE)
        self.palette[kept] = self.palette[[kept, freed]].flatten(0, 1)[entries.indices]
        self.palette_share[kept] = entries.values / entries.values.sum()
        self.home[kept] = weights @ self.home[[kept, freed]]
        share[kept] += share[freed]
        share[freed] = 0
        return [kept, freed]

    def _split(self, pieces: MaskPieces) -> list[int]:
        evidence = self.apart * (self.age >= PATIENCE) * (self.usual_share < 0.4)
        slot, idle = int(evidence.argmax()), _idle(self)
        # The last idle slot is kept for something new.
        if (
            evidence[slot] < self.settings.split_at
            or len(idle) < 2
            or not pieces.in_two[:, slot].any()
        ):
            return []
        pair = [slot, idle[0]]
        self.home[pair] = pieces.homes(slot)
        self.palette[pair] = self.palette[slot].clone()
        self.palette_share[pair] = self.palette_share[slot].clone()
        self.usual_share[pair] = self.usual_share[slot] / 2
        return pair


def _idle(slots: ColourMixtureEncoder) -> list[int]:
    """Slots never used come first, then those whose object has long been gone."""
    order = slots.usual_share.argsort(stable=True).tolist()
    return [slot for slot in order if slot and slots.usual_share[slot] < FADED]


def _follow_pixels(slots: ColourMixtureEncoder, frames: _Frames, rate: Tensor) -> None:
    colour_keys = keys(frames.colour)
    fit = slots.colour_fit(colour_keys)
    fit *= (frames.attention / fit.sum(2))[:, :, None]
    pixels = frames.unexplained.numel()
    colours = (fit.flatten(1, 2) @ colour_keys).sum(0).view_as(slots.palette) / pixels
    places = (frames.attention @ keys(frames.place)).sum(0) / pixels

    # Sums are mixed before they are normalised, so an unseen object keeps its look and its home.
    share = slots.usual_share[:, None]
    known = (share * slots.palette_share)[..., None] * slots.palette
    colours = known.lerp(colours, rate[:, None, None])
    places = (share * slots.home).lerp(places, rate[:, None])
    active, used = slots.active, slots.active[:, None] & (colours[..., 0] > 1e-9)
    slots.palette[used] = (colours / colours[..., :1])[used]
    weights = colours[..., 0] * used + 1e-20
    slots.palette_share[active] = (weights / weights.sum(1, keepdim=True))[active]
    slots.home[active] = (places / places[:, :1])[active]
    slots.usual_share[active] = places[active, 0].clamp(min=FADED / 10)
