"""Slot attention over pixels, carried from tick to tick.

Slots compete for each token through a softmax across slots, take the weighted mean of what they
won, and try again (Locatello et al. 2020). As in SAVi (Kipf et al. 2022) they start from where the
last tick left them. A slot's query is the log density of its own model of an object, so the
attention map is the mask: a learned palette of colours, times a place that is either near where it
just was or, rarely, anywhere it is used to being.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from uema.agent.slots.pixel_tokens import (
    PixelTokens,
    blur_of,
    covariance_of,
    distance_query,
    keys,
    mean_of,
    moved,
    queries,
)

#: The seen part of a slot. Places are in the units of `PixelTokens`.
SEEN_FEATURES = (
    "x", "y", "depth", "size", "width", "height", "slant", "x_speed", "y_speed",
    "clearance", "looming", "red_green", "yellow_blue", "brightness", "home_x", "home_y",
)  # fmt: skip
SEEN = len(SEEN_FEATURES)
PLACE, SIZE, GEOMETRY, NEARNESS, HUE = slice(0, 3), 3, slice(0, 7), slice(9, 11), slice(11, 14)
DEPTH, HOME = 2, slice(14, 16)
#: A slot that usually fills more of the view than this is a backdrop, and not a thing.
BACKDROP_SHARE = 0.25
#: Clearance is half the distance from a slot's centre to the nearest pixel of the self, up to
#: this. Looming is how fast it shrinks. They are what foretells a touch.
_WIDE_CLEARANCE = 0.3

PALETTE = 3
#: Spreads that no learning removes: of a colour, of a home, and of a place in each round.
COLOUR_SPREAD = (0.06, 0.06, 0.22)
COLOUR_BLUR, HOME_BLUR = blur_of(*COLOUR_SPREAD), blur_of(0.15, 0.15, 0.12)
ROUND_BLURS = (blur_of(0.1, 0.1, 0.06), blur_of(0.04, 0.04, 0.04))
#: The chance that an object is not near where it was, and the density of "something new".
JUMP, NOVELTY = 0.02, 2e-6
#: The density of an object far from its home. Without it, each wide turn of the head would have a
#: known toy taken for a new one.
ASTRAY = 0.02
#: How much a slot's home counts while it tracks. Without it, look-alikes that swap stay swapped.
HOME_PULL = 0.3
#: The share below which an entry of a palette is not looked for.
_UNUSED = 1e-9
_LEAST_LOG, _BITS = -35.0, 1 / math.log(2)


@dataclass(frozen=True)
class Tracks:
    """What the slots carry to the next tick. The first axis is the batch."""

    #: (batch, slot, 16) moments of place, (batch, slot) share of the view, (batch, slot, 3).
    place: Tensor
    share: Tensor
    velocity: Tensor
    #: (batch, slot, 1)
    clearance: Tensor
    #: (batch, 3): the colour of the light, which is taken off every token.
    light: Tensor


@dataclass(frozen=True)
class Glance:
    tracks: Tracks
    #: (batch, slot, SEEN)
    seen: Tensor
    #: (batch, slot, pixel). What a pixel's sum lacks of 1 is `unexplained`, (batch, pixel).
    attention: Tensor
    unexplained: Tensor
    #: (batch, pixel): the slot that fits best, whether well or not.
    mask: Tensor
    #: (batch, pixel, 3) colours under neutral light.
    colour: Tensor


class ColourMixtureEncoder(nn.Module):
    """Slot 0 never takes pixels: it is kept for what is felt and not seen."""

    palette: Tensor
    palette_share: Tensor
    home: Tensor
    usual_share: Tensor

    def __init__(self, slots: int) -> None:
        super().__init__()
        nothing = keys(torch.zeros(3))
        self.register_buffer("palette", nothing.repeat(slots, PALETTE, 1))
        self.register_buffer("palette_share", torch.zeros(slots, PALETTE))
        self.register_buffer("home", nothing.repeat(slots, 1))
        self.register_buffer("usual_share", torch.zeros(slots))
        self.prepare()

    def prepare(self) -> None:
        """Derive what stays the same from tick to tick. Call it when the buffers change."""
        self._colour_queries = queries(self.palette, COLOUR_BLUR, self.palette_share).flatten(0, 1)
        used = ((self.palette_share > _UNUSED) & self.active[:, None]).flatten().nonzero()[:, 0]
        self._used_queries = self._colour_queries[used]
        self._used_by = (used // PALETTE == torch.arange(len(self.home))[:, None]).float()
        self._home_queries = queries(self.home, HOME_BLUR, torch.ones(len(self.home)))
        self._hues = (self.palette_share[..., None] * mean_of(self.palette)).sum(1)

    @property
    def active(self) -> Tensor:
        return self.usual_share > 0

    def at_home(self, batch: int) -> Tracks:
        return Tracks(
            self.home.repeat(batch, 1, 1),
            self.usual_share.repeat(batch, 1),
            torch.zeros(batch, len(self.home), 3),
            torch.full((batch, len(self.home), 1), _WIDE_CLEARANCE),
            torch.zeros(batch, 3),
        )

    def colour_fit(self, colour_keys: Tensor) -> Tensor:
        """(batch, slot, palette entry, pixel) densities."""
        return torch.unflatten(_density(self._colour_queries, colour_keys), 1, (-1, PALETTE))

    def forward(self, tokens: PixelTokens, before: Tracks, is_self: Tensor) -> Glance:
        pixels = tokens.seeing.shape[-1]
        colour = tokens.colour - before.light[:, None]
        place_keys = keys(tokens.place)
        looks_like = self._used_by @ _density(self._used_queries, keys(colour))
        at_home = _density(self._home_queries, place_keys)
        strays = JUMP * self.usual_share[:, None] * (at_home + ASTRAY)
        looks_like *= (at_home + 1e-3).log_().mul_(HOME_PULL * _BITS).exp2_()

        # Out of sight, an object is expected to drift back to where it is usually found.
        lost = (before.share * pixels < 1)[..., None]
        expected = moved(before.place, 0.5 * before.velocity)
        expected = torch.where(lost, expected.lerp(self.home, 0.05), expected)
        place, share = expected, before.share
        for blur in ROUND_BLURS:
            fit = _density(queries(place, blur, share), place_keys).add_(strays).mul_(looks_like)
            total = fit.sum(1, keepdim=True)
            attention = fit * (tokens.seeing[:, None] / (total + NOVELTY))
            won = attention @ place_keys
            place = (won + 0.5 * expected) / (won[..., :1] + 0.5)
            # A slot that wins less than half a pixel lets go, and cannot grow on another's object.
            share = (won[..., 0] - 0.5).clamp(min=0) / pixels

        visible = (share * pixels >= 1)[..., None]
        velocity = (mean_of(place) - mean_of(before.place)) * (visible & ~lost)
        won_colour = (attention @ colour + 2 * self._hues) / (won[..., :1] + 2)
        claims = fit * (tokens.seeing[:, None] / total.clamp(min=1e-30))
        tint = ((claims.sum(1, keepdim=True) @ colour)[:, 0] - claims.sum(-1) @ self._hues) / pixels
        own = attention * is_self[:, None]
        others_of_self = own.sum(1, keepdim=True) - own
        apart = (distance_query(mean_of(place)) @ place_keys.mT).add_(others_of_self < 0.5)
        clearance = (apart.amin(-1, keepdim=True).clamp(min=0).sqrt() / 2).clamp(
            max=_WIDE_CLEARANCE
        )
        tracks = Tracks(place, share, velocity, clearance, 0.98 * before.light + tint)
        return Glance(
            tracks,
            self._describe(tracks, won_colour, before.clearance - clearance),
            attention,
            tokens.seeing * NOVELTY / (total[:, 0] + NOVELTY),
            (fit + 1e-37 * self.active[:, None]).max(1).indices * tokens.seeing.long(),
            colour,
        )

    def _describe(self, tracks: Tracks, colour: Tensor, looming: Tensor) -> Tensor:
        spread = covariance_of(tracks.place)
        extent = (spread.diagonal(0, -2, -1)[..., :2].clamp(min=0) + 1e-3).sqrt()
        features = (
            mean_of(tracks.place),
            tracks.share[..., None].sqrt(),
            extent,
            spread[..., 0, 1:2] / extent.sum(-1, keepdim=True),
            tracks.velocity[..., :2],
            tracks.clearance,
            looming,
            0.2 * colour,
            mean_of(self.home)[:, :2].expand(len(colour), -1, -1),
        )
        return torch.cat(features, -1) * self.active[:, None]


def _density(query: Tensor, token_keys: Tensor) -> Tensor:
    # The floor keeps products of densities clear of slow subnormal numbers, and torch's exp2 can
    # be five times as fast as its exp.
    return (query * _BITS @ token_keys.mT).clamp_(min=_LEAST_LOG * _BITS).exp2_()


def decode(seen: Tensor, side: int) -> Tensor:
    """A (..., side, side, 3) picture in [0, 1] of (..., slot, SEEN) slots, nearest in front."""
    steps = (torch.arange(side) + 0.5) * 2 / side - 1
    x, y, depth, size, width, height, slant = seen[..., GEOMETRY, None, None].unbind(-3)
    width, height = width.clamp(min=0.02), height.clamp(min=0.02)
    across, up = (steps - x) / width, (-steps[:, None] - y) / height
    lean = (slant * (width + height) / (width * height)).clamp(-0.95, 0.95)
    distance = (across**2 - 2 * lean * across * up + up**2) / (1 - lean**2)
    # The ellipse whose area is the slot's share of the view. The largest slot fills the rest.
    area = 4 * size.clamp(min=0) ** 2
    inside = distance * torch.pi * width * height * (1 - lean**2).sqrt() < area
    order = torch.where(inside, depth, 100 - size)
    red_green, yellow_blue, brightness = (5 * seen[..., HUE]).unbind(-1)
    logs = [red_green / 2 + yellow_blue / 3, yellow_blue / 3 - red_green / 2, -2 * yellow_blue / 3]
    colours = ((torch.stack(logs, -1) + brightness[..., None]).exp() / 2).clamp(0, 1)
    winners = order.argmin(-3).flatten(-2)[..., None]
    return torch.unflatten(colours.take_along_dim(winners, -2), -2, (side, side))
