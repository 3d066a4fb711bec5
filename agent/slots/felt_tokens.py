"""Tokens of every sense but the leading eye, and the slots' competition for them.

There is a token for each limb's joints and motors, for each limb's skin, for balance and for the
other eye. Each has a linear encoder, learned by Oja's subspace rule. Slot 0 feels the whole
body. The others compete for a half share of each token, which goes to the slot whose look best
predicts it, if any does well enough. So a seen arm and a felt arm become one thing.
"""

import torch
from torch import Tensor, nn

from uema.agent.common.component import Component, Context
from uema.agent.common.lesson import Lesson, Metrics
from uema.agent.common.running_moments import RunningMoments
from uema.agent.common.slot_layout import PATCHES, felt_tokens
from uema.agent.slots.information import LEAST_SAMPLES, SlotInformation
from uema.agent.slots.settings import FeltSettings


class _Encoder(nn.Module):
    axes: Tensor

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.moments = RunningMoments(inputs)
        self.register_buffer("axes", torch.linalg.qr(torch.randn(inputs, width)).Q.contiguous())

    def update(self, readings: Tensor, steps: float) -> None:
        self.moments.update(readings)
        covariance = self.moments.covariance
        pulled = self.axes + steps * covariance @ self.axes / (covariance.trace() + 1e-9)
        # The nearest orthonormal axes, so that the code never flips or turns without cause.
        left, _, right = torch.linalg.svd(pulled, full_matrices=False)
        self.axes = left @ right


class FeltTokens(Component):
    """felt[k] = attention[k] * (readings @ weight - offset), of shape (slot, felt feature)."""

    Settings = FeltSettings
    settings: FeltSettings
    #: (token,): the slot that shares each token with slot 0.
    holder: Tensor
    lessons: Tensor
    weight: Tensor
    offset: Tensor

    def __init__(self, context: Context, information: SlotInformation) -> None:
        super().__init__(context)
        self.information, self.slots = information, context.layout.slots
        self.senses, self.tokens, scale = felt_tokens(context.plan)
        self.scale = torch.tensor(scale).float()
        pixels = torch.eye(context.plan.eye_pixels)
        self._pooling = nn.functional.adaptive_avg_pool1d(pixels, PATCHES).T.contiguous()
        self._encoders = [_Encoder(len(token.inputs), token.width) for token in self.tokens]
        self.encoders = nn.ModuleList(self._encoders)
        #: The token that each feature of a slot's felt part comes from.
        self.token_of = torch.tensor([i for i, t in enumerate(self.tokens) for _ in range(t.width)])
        self.width = len(self.token_of)
        self.from_eye = torch.tensor([t.kind == "other_eye" for t in self.tokens])[self.token_of]
        self.register_buffer("holder", torch.zeros(len(self.tokens), dtype=torch.long))
        self.register_buffer("lessons", torch.zeros(()))
        self.register_buffer("weight", torch.zeros(len(scale), self.width))
        self.register_buffer("offset", torch.zeros(self.width))
        self._gather_weights()

    def flatten(self, senses: dict[str, Tensor]) -> Tensor:
        """(tick, reading): all senses side by side."""
        parts = []
        for name in self.senses:
            sense = senses[name]
            if name == "eye_right":
                sense = self._pooling @ sense.movedim(-1, 1) @ self._pooling.T
            parts.append(sense.flatten(1))
        return torch.cat(parts, 1) * self.scale

    def values(self, readings: Tensor) -> Tensor:
        return readings @ self.weight - self.offset

    def attention(self) -> Tensor:
        """(slot, felt feature) weights, which sum to 1 over the slots."""
        slots = torch.arange(self.slots)[:, None]
        return 0.5 * (self.holder[self.token_of] == slots) + 0.5 * (slots == 0)

    def rebound(self, slots: Tensor) -> Tensor:
        """(..., slot, feature) slots of any age, with each felt token in its present holder."""
        seen = self.layout.seen
        felt = slots[..., seen:].sum(-2, keepdim=True) * self.attention()
        return torch.cat([slots[..., :seen], felt.to(slots.dtype)], -1)

    def evaluate(self, lesson: Lesson) -> Metrics:
        """The share of the readings' variance that the tokens lose."""
        readings = self.flatten(lesson.fresh)[lesson.fresh["settled"] > 0]
        centred = readings - readings.mean(0)
        total, kept = centred.square().sum(), (centred @ self.weight).square().sum()
        return {"slots.felt_reconstruction": (float(total - kept), float(total))}

    def update(self, lesson: Lesson) -> Metrics:
        if (settled := lesson.fresh["settled"] > 0).any():
            self.learn(self.flatten(lesson.fresh)[settled])
        if lesson.pairs.any() and self.information.samples >= 2 * LEAST_SAMPLES:
            before = self.holder
            self.compete(*self.information.felt_explained())
            lesson.rebound = not torch.equal(before, self.holder)
        return {}

    def learn(self, readings: Tensor) -> None:
        self.lessons += 1
        for token, encoder in zip(self.tokens, self._encoders, strict=True):
            # The axes settle quickly, because all that is learned later is written in them.
            encoder.update(readings[:, token.inputs], 0.01 + 400 / float(self.lessons + 1) ** 2)
        self._gather_weights()

    def compete(self, explained: Tensor, variance: Tensor) -> None:
        """Bind by the (slot, felt feature) variance explained, out of (felt feature,) in all."""
        membership = nn.functional.one_hot(self.token_of).float()
        claims = (explained @ membership) / (variance @ membership + 1e-3)
        claims[0] = self.settings.binding
        held = nn.functional.one_hot(self.holder, self.slots).T
        self.holder = (claims + self.settings.loyalty * held).argmax(0)

    def _gather_weights(self) -> None:
        for number, (token, encoder) in enumerate(zip(self.tokens, self._encoders, strict=True)):
            features = torch.nonzero(self.token_of == number)[:, 0]
            self.weight[torch.from_numpy(token.inputs)[:, None], features] = encoder.axes
            self.offset[features] = encoder.moments.mean @ encoder.axes
