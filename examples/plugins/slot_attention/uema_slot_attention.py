"""Slot Attention (Locatello et al. 2020, "Object-Centric Learning with Slot Attention").

To suit a CPU, the encoder and the decoder are MLPs on single pixels, and the loss is taken on a
sample of pixels. To keep each slot on its thing, slots start from learned vectors, not from noise,
and are carried from tick to tick. To learn in minutes, the decoder's masks are guided by the
attention; `guidance = 0` leaves them to the decoder alone, as in the paper.
"""

import torch
from torch import Tensor, nn

from uema.agent.interfaces import (
    Carry,
    Context,
    PixelTokens,
    SlotEncoder,
    SlotEncoderSettings,
    setting,
)


class SlotAttentionSettings(SlotEncoderSettings):
    code: int = setting(16, "Numbers that the decoder draws a slot from.", fixed=True, ge=1, le=256)
    updates: int = setting(50, "Gradient steps in each lesson.", ge=0, le=1000)
    width: int = setting(32, "Numbers in a slot and in a pixel's key.", fixed=True, ge=4, le=512)
    iterations: int = setting(2, "Rounds of attention on each tick.", ge=1, le=10)
    carried: float = setting(0.5, "The share of a slot that the next tick starts from.", ge=0, le=1)
    guidance: float = setting(1.0, "Weight of attention in the decoder's masks.", ge=0, le=10)
    pixels: int = setting(192, "Pixels of each frame that the loss is taken on.", ge=1)


def mlp(inputs: int, width: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs))


class SlotAttention(SlotEncoder):
    """attention = softmax over slots of (query . key); slots = GRU(mean attended value, slots).

    A spatial broadcast decoder draws each pixel from every slot's code, and mixes the drawings.
    """

    Settings = SlotAttentionSettings
    settings: SlotAttentionSettings

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        width, code = self.settings.width, self.settings.code
        self.first = nn.Parameter(torch.randn(self.layout.slots - 1, width))
        self.encode = nn.Sequential(mlp(6, width, width), nn.LayerNorm(width))
        self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(2))
        self.query = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width, bias=False))
        self.cell = nn.GRUCell(width, width)
        self.refine = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width, width))
        self.to_code = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, code))
        self.from_code, self.from_place = nn.Linear(code, width), nn.Linear(2, width)
        self.decode = nn.Sequential(nn.ReLU(), mlp(width, width, 5))

    def initial_carry(self, batch: int) -> Carry:
        # As a difference from the learned vectors, so that zero is a fresh start.
        return {"slots": torch.zeros(batch, *self.first.shape)}

    def segment(self, pixels: PixelTokens, carry: Carry) -> tuple[Tensor, Tensor, Carry]:
        inputs = self.encode(torch.cat([pixels.colour, pixels.place], -1))
        keys, values = self.key(inputs).mT * self.settings.width**-0.5, self.value(inputs)
        slots = self.first + self.settings.carried * carry["slots"]
        for _ in range(self.settings.iterations):
            attention = (self.query(slots) @ keys).softmax(1) * pixels.seeing[:, None]
            updates = attention @ values / (attention.sum(-1, keepdim=True) + 1e-6)
            slots = self.cell(updates.flatten(0, 1), slots.flatten(0, 1)).view_as(slots)
            slots = slots + self.refine(slots)
        return attention, 0.1 * self.to_code(slots), {"slots": slots - self.first}

    def draw(self, attention: Tensor, code: Tensor, place: Tensor) -> Tensor:
        """The (batch, pixel, 4) colour and depth at these places."""
        grid = self.from_place(place[..., :2])[:, None]
        drawn = self.decode(self.from_code(10 * code)[:, :, None] + grid)
        alpha = drawn[..., 4:] + self.settings.guidance * (attention[..., None] + 1e-6).log()
        return (alpha.softmax(1) * drawn[..., :4]).sum(1)

    def loss(self, pixels: PixelTokens) -> Tensor:
        batch, ticks, count = pixels.seeing.shape
        sample = torch.randperm(count)[: self.settings.pixels]
        carry, errors = self.initial_carry(batch), []
        for tick in range(ticks):
            frame = pixels.map(lambda each, tick=tick: each[:, tick, sample])
            attention, code, carry = self.segment(frame, carry)
            seen = torch.cat([frame.colour, frame.place[..., 2:]], -1)
            error = (self.draw(attention, code, frame.place) - seen).square().sum(-1)
            errors.append(error * frame.seeing)
        return torch.stack(errors).mean()
