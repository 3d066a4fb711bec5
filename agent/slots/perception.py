"""Layer 1 from readings to slots. Waking, replay and assessment all go through here."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from uema.agent.common.columns import Axis, Columns
from uema.agent.common.component import Component, Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.readings import Arrays
from uema.agent.common.saved_state import Carry
from uema.agent.common.slot_layout import PLACE, POSITION, SIZE
from uema.agent.slots import columns
from uema.agent.slots.encoder import Segmentation, SlotEncoder, scan
from uema.agent.slots.felt_tokens import FeltTokens
from uema.agent.slots.labels import Labels
from uema.agent.slots.pixel_tokens import (
    PixelTokens,
    covariance_of,
    distance_query,
    leading_eye,
    mean_of,
    pixel_tokens,
)

#: Clearance is half the distance from a slot's centre to the nearest pixel of the self, up to
#: this. Looming is how fast it shrinks. They are what foretells a touch.
_WIDE_CLEARANCE = 0.3
#: A slot that moves farther than this in one tick, a quarter of the view, has changed its object.
JUMP = 0.5
_WORST_PIXEL_ERROR = 1.0
#: Sequences that are perceived together. Many more would not fit in the processor's cache.
_AT_ONCE = 16


@dataclass(frozen=True)
class Perceived:
    """One tick: (batch, slot, feature) slots, rounded as they are stored, and each (batch, pixel)'s
    slot."""

    slots: Tensor
    mask: Tensor
    carry: Carry


class Perception(Component):
    """Joins the encoder's view of each thing, its nearness to the self, and the felt tokens into
    slots, as `SlotLayout` lays them out."""

    #: (slot,): the tick from which each slot has stood for what it does now.
    since: Tensor

    def __init__(
        self, context: Context, encoder: SlotEncoder, felt: FeltTokens, labels: Labels
    ) -> None:
        super().__init__(context)
        self.encoder, self.felt, self.labels = encoder, felt, labels
        self.register_buffer("since", torch.zeros(self.layout.slots, dtype=torch.long))

    def columns(self) -> Columns:
        return columns.PERCEPTION

    def axes(self) -> dict[str, Axis]:
        return {"slot": self.layout.slots, "feature": self.layout.features}

    def initial_carry(self, batch: int) -> Carry:
        clearance = torch.full((batch, self.layout.slots, 1), _WIDE_CLEARANCE)
        return self.encoder.initial_carry(batch) | {"clearance": clearance}

    def step(self, senses: dict[str, Tensor], carry: Carry) -> Perceived:
        """One tick of batched readings."""
        pixels = leading_eye(senses)
        seen = self.encoder.step(pixels, carry)
        clearance = _clearance(pixels, seen, self.labels.is_self)
        features = _described(seen, clearance, looming=carry["clearance"] - clearance)
        felt = self.felt.values(self.felt.flatten(senses))[:, None] * self.felt.attention()
        slots = torch.cat([features * self.encoder.active[:, None], felt], -1).half().float()
        return Perceived(slots, seen.mask, seen.carry | {"clearance": clearance})

    def watch(
        self, sequences: Arrays, step: Callable[[dict[str, Tensor], Carry], Perceived] | None = None
    ) -> tuple[Tensor, Tensor]:
        """The (sequence, tick, ...) slots and masks of (sequence, tick, ...) readings. `step` may
        be its own step as a graph."""
        slots, masks = [], []
        for first in range(0, len(sequences["target"]), _AT_ONCE):
            some = {name: each[first : first + _AT_ONCE] for name, each in sequences.items()}
            steps = scan(step or self.step, self.initial_carry(len(some["target"])), some)
            by_tick = list(zip(*((each.slots, each.mask.byte()) for each in steps), strict=True))
            slots.append(torch.stack(by_tick[0], 1))
            masks.append(torch.stack(by_tick[1], 1))
        return torch.cat(slots), torch.cat(masks)

    def refresh(self, slots: Tensor, ticks: Tensor) -> Tensor:
        """(..., slot, feature) slots of (...) ticks, with today's felt tokens and codes."""
        return self.encoder.refresh(self.felt.rebound(slots), ticks[..., None] >= self.since)

    def evaluate(self, lesson: Lesson) -> Metrics:
        (pairs,) = lesson.fresh_windows(2, 1, "slots")
        if not len(pairs) or not self.plan.eyes:
            return {}
        visible = (pairs[..., SIZE] > 0.05).all(1)
        steady = (pairs[:, 1, :, PLACE] - pairs[:, 0, :, PLACE]).norm(dim=-1) < JUMP
        settled = lesson.fresh["settled"] > 0
        pixels = pixel_tokens(*(lesson.fresh[n][settled][::8] for n in ("eye_left", "depth_left")))
        first = self.encoder.step(pixels, self.encoder.initial_carry(len(pixels.seeing)))
        errors = self.encoder.errors(pixels, self.encoder.step(pixels, first.carry))
        count = float(pixels.seeing.sum())
        return {"slots.identity": (float((steady & visible).sum()), float(visible.sum()))} | {
            f"slots.{name}": (
                float((error.clamp(max=_WORST_PIXEL_ERROR) * pixels.seeing).sum()),
                count,
            )
            for name, error in errors.items()
        }

    def update(self, lesson: Lesson) -> Metrics:
        if lesson.renewed:
            details = {"renewed": list(lesson.renewed), "in_use": int(self.encoder.active.sum())}
            lesson.events.append(("slots", details))
        return {"slots.renewed": len(lesson.renewed)}

    def forget(self, slots: list[int], lesson: Lesson) -> None:
        # The acting mind gets these weights one lesson from now.
        self.since[slots] = lesson.tick + len(lesson.fresh_ticks)


def _clearance(pixels: PixelTokens, seen: Segmentation, is_self: Tensor) -> Tensor:
    own = seen.attention * is_self[:, None]
    others_of_self = own.sum(1, keepdim=True) - own
    apart = (distance_query(mean_of(seen.place)) @ pixels.place_keys.mT).add_(others_of_self < 0.5)
    return (apart.amin(-1, keepdim=True).clamp(min=0).sqrt() / 2).clamp(max=_WIDE_CLEARANCE)


def _described(seen: Segmentation, clearance: Tensor, looming: Tensor) -> Tensor:
    """The common features, and then the code."""
    spread = covariance_of(seen.place)
    extent = (spread.diagonal(0, -2, -1)[..., POSITION].clamp(min=0) + 1e-3).sqrt()
    features = (
        mean_of(seen.place),
        seen.share[..., None].sqrt(),
        extent,
        spread[..., 0, 1:2] / extent.sum(-1, keepdim=True),
        seen.velocity[..., POSITION],
        clearance,
        looming,
        0.2 * seen.colour,
        seen.code,
    )
    return torch.cat(features, -1)
