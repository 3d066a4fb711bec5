"""A mixture of Gaussians over the pixels' colours and places, fitted by EM from tick to tick.

As in Slot Attention (Locatello et al. 2020), slots compete for each pixel, take the weighted mean
of what they won, and try again. As in SAVi (Kipf et al. 2022) they start from where the last tick
left them. A slot's query is the log density of its own model of an object: a learned palette of
colours, times a place that is either near where it just was or, rarely, anywhere it is used to.
"""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from uema.agent.common.component import Context
from uema.agent.common.readings import BodyPlan
from uema.agent.common.saved_state import Carry
from uema.agent.common.slot_layout import POSITION, SlotLayout
from uema.agent.common.tracing import is_tracing
from uema.agent.slots.encoder import Segmentation, SlotEncoder, placed
from uema.agent.slots.pixel_tokens import (
    PixelTokens,
    blur_of,
    keys,
    mean_of,
    moved,
    queries,
)
from uema.agent.slots.settings import ColourSettings

PALETTE = 3
#: Spreads that no learning removes: of a colour, of a home, and of a place in each round.
COLOUR_SPREAD = (0.06, 0.06, 0.22)
COLOUR_BLUR, HOME_BLUR = blur_of(*COLOUR_SPREAD), blur_of(0.15, 0.15, 0.12)
ROUND_BLURS = (blur_of(0.1, 0.1, 0.06), blur_of(0.04, 0.04, 0.04))
#: The density of "something new".
NOVELTY = 2e-6
#: The density of an object far from its home. Without it, each wide turn of the head would have a
#: known toy taken for a new one.
ASTRAY = 0.02
#: How much a slot's home counts while it tracks. Without it, look-alikes that swap stay swapped.
HOME_PULL = 0.3
#: The share below which an entry of a palette is not looked for.
_UNUSED = 1e-9
_LEAST_LOG, _BITS = -35.0, 1 / math.log(2)


@dataclass(frozen=True)
class ColourSegmentation(Segmentation):
    """With what the mixture learns from."""

    #: (batch, pixel): what each pixel's attention lacks of 1.
    unexplained: Tensor
    #: (batch, pixel, 3) colours under neutral light.
    neutral_colour: Tensor


class ColourMixture(SlotEncoder):
    """attention[k, p] is proportional to share[k] * p(colour[p] | k) * p(place[p] | k).

    Its carry is each slot's `place`, `share` and `velocity`, and the colour of the `light`. A
    slot's code is its home: where its thing is usually seen.
    """

    Settings = ColourSettings
    reencodes = False
    settings: ColourSettings
    #: (slot, PALETTE, 16) moments of colour with their (slot, PALETTE) shares, and (slot, 16).
    palette: Tensor
    palette_share: Tensor
    home: Tensor

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        nothing, slots = keys(torch.zeros(3)), context.layout.slots
        self.register_buffer("palette", nothing.repeat(slots, PALETTE, 1))
        self.register_buffer("palette_share", torch.zeros(slots, PALETTE))
        self.register_buffer("home", nothing.repeat(slots, 1))
        self.prepare()

    @classmethod
    def layout_of(cls, plan: BodyPlan, slots: int, settings: Any) -> SlotLayout:
        return SlotLayout.of_colour(plan, slots)

    def prepare(self) -> None:
        self._colour_queries = queries(self.palette, COLOUR_BLUR, self.palette_share).flatten(0, 1)
        used = ((self.palette_share > _UNUSED) & self.active[:, None]).flatten()
        owner = torch.arange(len(used)) // PALETTE == torch.arange(len(self.home))[:, None]
        self._used, self._used_by = used.nonzero()[:, 0], (owner & used).float()
        self._home_queries = queries(self.home, HOME_BLUR, torch.ones(len(self.home)))
        self._hues = (self.palette_share[..., None] * mean_of(self.palette)).sum(1)

    @property
    def active(self) -> Tensor:
        return self.usual_share > 0

    def initial_carry(self, batch: int) -> Carry:
        return {
            "place": self.home.repeat(batch, 1, 1),
            "share": self.usual_share.repeat(batch, 1),
            "velocity": torch.zeros(batch, len(self.home), 3),
            "light": torch.zeros(batch, 3),
        }

    def restart(self, carry: Carry, slots: Tensor) -> Carry:
        return carry | {
            "place": torch.where(slots[:, None], self.home, carry["place"]),
            "share": torch.where(slots, self.usual_share, carry["share"]),
        }

    def refresh(self, slots: Tensor, current: Tensor) -> Tensor:
        """Left as recorded, a home would tell T the age of an episode, and T would tie what it
        knows of an earlier room to homes that never come again."""
        home, code, slots = mean_of(self.home)[:, POSITION], self.layout.constant, slots.clone()
        slots[..., code] = torch.where((current & self.active)[..., None], home, slots[..., code])
        return slots

    def errors(self, pixels: PixelTokens, seen: Segmentation) -> dict[str, Tensor]:
        """Each pixel is drawn in the nearest colour of the slot that won it."""
        assert isinstance(seen, ColourSegmentation)
        colours = torch.where(self.palette_share[..., None] > 0.01, mean_of(self.palette), 1e3)
        gaps = colours[seen.mask] - seen.neutral_colour[:, :, None]
        return {"reconstruction": gaps.square().sum(-1).amin(-1), "unexplained": seen.unexplained}

    def colour_fit(self, colour_keys: Tensor) -> Tensor:
        """(batch, slot, palette entry, pixel) densities."""
        return torch.unflatten(_density(self._colour_queries, colour_keys), 1, (-1, PALETTE))

    def step(self, pixels: PixelTokens, carry: Carry) -> ColourSegmentation:
        count, place_keys = pixels.seeing.shape[-1], pixels.place_keys
        colour = pixels.colour - carry["light"][:, None]
        used = slice(None) if is_tracing() else self._used
        looks_like = self._used_by[:, used] @ _density(self._colour_queries[used], keys(colour))
        at_home = _density(self._home_queries, place_keys)
        strays = self.settings.jump * self.usual_share[:, None] * (at_home + ASTRAY)
        looks_like *= (at_home + 1e-3).log_().mul_(HOME_PULL * _BITS).exp2_()

        # Out of sight, an object is expected to drift back to where it is usually found.
        lost = (carry["share"] * count < 1)[..., None]
        expected = moved(carry["place"], 0.5 * carry["velocity"])
        expected = torch.where(lost, expected.lerp(self.home, 0.05), expected)
        place, share = expected, carry["share"]
        for blur in ROUND_BLURS:
            fit = _density(queries(place, blur, share), place_keys).add_(strays).mul_(looks_like)
            total = fit.sum(1, keepdim=True)
            attention = fit * (pixels.seeing[:, None] / (total + NOVELTY))
            won = attention @ place_keys
            place, share = placed(won, expected, count)

        visible = (share * count >= 1)[..., None]
        velocity = (mean_of(place) - mean_of(carry["place"])) * (visible & ~lost)
        won_colour = (attention @ colour + 2 * self._hues) / (won[..., :1] + 2)
        # Here a pixel counts wholly for the slots, however new it is.
        weights = pixels.seeing[:, None] / total.clamp(min=1e-30)
        tint = (((total * weights) @ colour - weights @ fit.mT @ self._hues) / count)[:, 0]
        light = 0.98 * carry["light"] + tint
        return ColourSegmentation(
            attention,
            (fit + 1e-37 * self.active[:, None]).max(1).indices * pixels.seeing.long(),
            place,
            share,
            velocity,
            won_colour,
            mean_of(self.home)[:, POSITION].expand(len(colour), -1, -1),
            {"place": place, "share": share, "velocity": velocity, "light": light},
            pixels.seeing * NOVELTY / (total[:, 0] + NOVELTY),
            colour,
        )


def _density(query: Tensor, token_keys: Tensor) -> Tensor:
    # The floor keeps products of densities clear of slow subnormal numbers, and torch's exp2 can
    # be five times as fast as its exp.
    return (query * _BITS @ token_keys.mT).clamp_(min=_LEAST_LOG * _BITS).exp2_()
