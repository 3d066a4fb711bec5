"""S3Q layer 1's seam: from the pixels of one eye to slots."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Protocol, TypeVar

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from uema.agent.common.batches import as_tensors, cut, window_starts
from uema.agent.common.component import Component, Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.readings import Arrays, BodyPlan
from uema.agent.common.saved_state import Carry
from uema.agent.common.slot_layout import BACKDROP_SHARE, SIZE, SlotLayout, felt_features
from uema.agent.slots.pixel_tokens import PixelTokens, keys, leading_eye, mean_of
from uema.agent.slots.settings import SlotEncoderSettings

Step = TypeVar("Step", bound="Carrying")

_USUAL_RATE = 0.1


class Carrying(Protocol):
    """The result of one tick, which holds what the next one starts from."""

    @property
    def carry(self) -> Carry: ...


@dataclass(frozen=True)
class Segmentation:
    """What an encoder makes of one tick. Every tensor begins with (batch, slot), but `mask`."""

    #: (batch, slot, pixel), summing to at most 1 over the slots, and each (batch, pixel)'s slot.
    attention: Tensor
    mask: Tensor
    #: The 16 moments of its pixels' places (see `pixel_tokens.keys`), its share of the view, how
    #: far its centre moved in this tick, and its mean colour.
    place: Tensor
    share: Tensor
    velocity: Tensor
    colour: Tensor
    code: Tensor
    carry: Carry


class SlotEncoder(Component):
    """Divides the view among the slots, and gives each a code.

    Write `segment` and `loss`. A slot's place, size, speed and colour are then measured on its
    mask, and so mean the same under every encoder.
    """

    Settings: ClassVar[type[BaseModel]] = SlotEncoderSettings
    #: Whether recorded slots go stale as it learns, so that each lesson must encode them again.
    reencodes = True
    paced_by: tuple[str, ...] = ("slots.reconstruction",)
    #: The share of the lesson's learning rate that it takes.
    pace = 1.0
    #: (slot,): the share of the view that each slot usually has.
    usual_share: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        self.register_buffer("usual_share", torch.zeros(context.layout.slots))

    @classmethod
    def layout_of(cls, plan: BodyPlan, slots: int, settings: Any) -> SlotLayout:
        """Names the features of its code."""
        code = tuple(f"code_{number}" for number in range(settings.code))
        return SlotLayout(slots, code, felt_features(plan))

    def initial_carry(self, batch: int) -> Carry:
        """What a sequence starts from. Each tensor begins with (batch, ...)."""
        return {}

    def segment(self, pixels: PixelTokens, carry: Carry) -> tuple[Tensor, Tensor, Carry]:
        """(batch, thing, pixel) attention, (batch, thing, code) codes of about 0.1 in size, and the
        next carry. There are `layout.slots - 1` things, since slot 0 takes no pixel."""
        raise NotImplementedError(f"the slot encoder {self.name!r} has no `segment`")

    def loss(self, pixels: PixelTokens) -> Tensor:
        """Of (batch, tick, pixel, ...) sequences of frames."""
        raise NotImplementedError(f"the slot encoder {self.name!r} has no `loss`")

    def update(self, lesson: Lesson) -> Metrics:
        if not lesson.frames or not self.plan.eyes:
            return {}
        pixels, settings = leading_eye(as_tensors(lesson.frames)), self.settings
        starts = window_starts(torch.ones(pixels.seeing.shape[:2]), settings.ticks)
        draws = lesson.random(self.name).integers(
            len(starts), size=(settings.updates, settings.batch)
        )
        batches = (
            pixels.map(partial(cut, starts=starts[draw], ticks=settings.ticks)) for draw in draws
        )
        return {"loss": self.fit(self.loss, batches, lesson, self.pace)}

    def calibrate(self, lesson: Lesson) -> Metrics:
        if lesson.usable.any():
            shares = lesson.fresh["slots"][lesson.usable, :, SIZE].square()
            self.usual_share.lerp_(shares.mean(0), _USUAL_RATE)
        return {}

    @property
    def active(self) -> Tensor:
        """(slot,): which slots stand for something seen."""
        return (torch.arange(self.layout.slots) > 0) & (self.plan.eyes > 0)

    @property
    def things(self) -> Tensor:
        """(slot,): which of those are not the backdrop."""
        return self.active & (self.usual_share < BACKDROP_SHARE)

    def step(self, pixels: PixelTokens, carry: Carry) -> Segmentation:
        """`segment`, and what is measured on its masks."""
        batch, count = pixels.seeing.shape
        last = carry.get("measured_place", keys(torch.zeros(batch, self.layout.slots, 3)))
        was_seen = carry.get("measured_share", torch.zeros(batch, self.layout.slots)) * count >= 1
        attention, code = torch.zeros(batch, 0, count), torch.zeros(batch, 0, len(self.layout.code))
        if self.plan.eyes:
            attention, code, carry = self.segment(pixels, carry)
            things = self.layout.slots - 1
            wanted = (batch, things, count), (batch, things, len(self.layout.code))
            if (given := ((*attention.shape,), (*code.shape,))) != wanted:
                raise ValueError(
                    f"the slot encoder {self.name!r} gave shapes {given}, not {wanted}"
                )
        before = (0, 0, self.layout.slots - code.shape[1], 0)
        attention = nn.functional.pad(attention, before) * pixels.seeing[:, None]
        won = attention @ pixels.place_keys
        place, share = placed(won, last, count)
        velocity = (mean_of(place) - mean_of(last)) * (was_seen & (share * count >= 1))[..., None]
        return Segmentation(
            attention,
            attention.argmax(1),
            place,
            share,
            velocity,
            attention @ pixels.colour / (won[..., :1] + 1e-3),
            nn.functional.pad(code, before),
            carry | {"measured_place": place, "measured_share": share},
        )

    def restart(self, carry: Carry, slots: Tensor) -> Carry:
        """The carry once these (slot,) slots have come to stand for something else."""
        return carry

    def refresh(self, slots: Tensor, current: Tensor) -> Tensor:
        """Recorded (..., slot, feature) slots, brought up to date without their pixels. Those that
        are (..., slot) `current` still stand for the same thing."""
        return slots

    def errors(self, pixels: PixelTokens, seen: Segmentation) -> dict[str, Tensor]:
        """(batch, pixel) errors by name. `reconstruction` is the squared error of colour when each
        pixel is drawn from its slot, and `unexplained` what no slot attends to."""
        drawn = seen.colour.take_along_dim(seen.mask[..., None], 1)
        return {
            "reconstruction": (drawn - pixels.colour).square().sum(-1),
            "unexplained": (pixels.seeing - seen.attention.sum(1)).clamp(min=0),
        }


def placed(won: Tensor, expected: Tensor, pixels: int) -> tuple[Tensor, Tensor]:
    """A slot's moments of place and its share of the view, from the sum of the keys that it won.

    One that wins less than half a pixel stays where it was expected, and has no share.
    """
    place = (won + 0.5 * expected) / (won[..., :1] + 0.5)
    return place, (won[..., 0] - 0.5).clamp(min=0) / pixels


def scan(
    step: Callable[[dict[str, Tensor], Carry], Step], carry: Carry, sequences: Arrays
) -> Iterator[Step]:
    """Perceive (sequence, tick, ...) readings tick by tick, as the waking mind would."""
    for tick in range(sequences["target"].shape[1]):
        result = step(as_tensors({name: each[:, tick] for name, each in sequences.items()}), carry)
        carry = result.carry
        yield result
