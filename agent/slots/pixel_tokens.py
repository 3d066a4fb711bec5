"""The retina: one token per pixel, holding its colour and its place.

A three-vector v becomes the key [1, v][1, v]^T, flattened. The log density of a Gaussian is then
a dot product of a query with that key, and the attention-weighted sum of keys is the moment matrix
that the next query is made from.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from uema.agent.common.readings import FARTHEST, NEAREST

#: Log red, green and blue to red-green, yellow-blue and brightness. Shade moves only the last.
_OPPONENTS = torch.tensor([[1, -1, 0], [0.5, 0.5, -1], [1 / 3, 1 / 3, 1 / 3]])
_SQUARES = torch.diag(torch.tensor([0.0, 1, 1, 1])).flatten()
_NEXT, _LAST = torch.tensor([1, 2, 0]), torch.tensor([2, 0, 1])
_DARK = 4.0
_ARMS_LENGTH = 0.25
#: Makes a step in log distance about as long as the same step across the view.
_DEPTH_SCALE = 0.7


@dataclass(frozen=True)
class PixelTokens:
    """What the leading eye sees, pixel by pixel, in rows from the top left.

    Colour is (red - green, yellow - blue, brightness), of the logs of the channels over mid-grey.
    """

    #: (..., pixel, 3) each. A place is x to the right and y up, in [-1, 1], and log distance.
    colour: Tensor
    place: Tensor
    #: (..., pixel): 0 where the eye is shut or blind.
    seeing: Tensor

    @cached_property
    def place_keys(self) -> Tensor:
        return keys(self.place)

    def map(self, change: Callable[[Tensor], Tensor]) -> "PixelTokens":
        """With the leading axes of each tensor changed, as by an index."""
        return PixelTokens(change(self.colour), change(self.place), change(self.seeing))


def pixel_tokens(image: Tensor, depth: Tensor) -> PixelTokens:
    """From (..., height, width, 3) colour bytes and (..., height, width) depth bytes."""
    across, up = _grid(depth.shape[-1])
    distance = depth.flatten(-2) * (math.log(FARTHEST / NEAREST) / 255)
    distance = _DEPTH_SCALE * (distance + math.log(NEAREST / _ARMS_LENGTH))
    place = torch.broadcast_tensors(across, up, distance)
    # Plane by plane, since sums and products are slow along an axis of three.
    colour = _OPPONENTS @ torch.log((image.flatten(-3, -2).mT.contiguous() + _DARK) / 128)
    return PixelTokens(colour.mT, torch.stack(place, -2).mT, (depth.flatten(-2) > 0).float())


def leading_eye(senses: Mapping[str, Tensor]) -> PixelTokens:
    """From a batch of readings. A body without eyes has one pixel, which is blind."""
    if "eye_left" in senses:
        return pixel_tokens(senses["eye_left"], senses["depth_left"])
    batch = senses["target"].shape[:-1]
    return pixel_tokens(torch.zeros(*batch, 1, 1, 3), torch.zeros(*batch, 1, 1))


def _grid(side: int) -> tuple[Tensor, Tensor]:
    steps = (torch.arange(side) + 0.5) * 2 / side - 1
    return steps.repeat(side), -steps.repeat_interleave(side)


def keys(vectors: Tensor) -> Tensor:
    """(..., 3) to (..., 16). Plane by plane, since torch is slow along an axis of four."""
    planes = vectors.movedim(-1, 0)
    lifted = torch.cat([torch.ones_like(planes[:1]), planes]).contiguous()
    return (lifted[:, None] * lifted).flatten(0, 1).movedim(0, -1)


def queries(moments: Tensor, blur: Tensor, weight: Tensor) -> Tensor:
    """Queries that score a key by log(weight * Gaussian density), from (..., 16) mean keys."""
    mean, rows = mean_of(moments), covariance_of(moments + blur)
    # The inverse by its cofactors, since a graph can hold no factorisation.
    cofactors = torch.linalg.cross(rows[..., _NEXT, :], rows[..., _LAST, :])
    volume = (cofactors[..., 0, :] * rows[..., 0, :]).sum(-1, keepdim=True).clamp(min=1e-20)
    inverse = cofactors / volume[..., None]
    pull = inverse @ mean[..., None]
    level = (weight[..., None] * volume.rsqrt() + 1e-30).log() - 1.5 * math.log(2 * math.pi)
    top = torch.cat([(mean[..., None, :] @ pull)[..., 0] - 2 * level, -pull[..., 0]], -1)
    return -0.5 * torch.cat([top, torch.cat([-pull, inverse], -1).flatten(-2)], -1)


def distance_query(points: Tensor) -> Tensor:
    """Queries that score a key by its squared distance from (..., 3) points."""
    first_row = torch.cat([points.square().sum(-1, keepdim=True), -2 * points], -1)
    return torch.nn.functional.pad(first_row, (0, 12)) + _SQUARES


def blur_of(*spreads: float) -> Tensor:
    """What widens moments by independent noise of these three standard deviations."""
    return torch.diag(torch.tensor([0, *spreads]) ** 2).flatten()


def mean_of(moments: Tensor) -> Tensor:
    return moments[..., 1:4]


def covariance_of(moments: Tensor) -> Tensor:
    mean = mean_of(moments)
    return (
        torch.unflatten(moments, -1, (4, 4))[..., 1:, 1:] - mean[..., :, None] * mean[..., None, :]
    )


def moved(moments: Tensor, shift: Tensor) -> Tensor:
    """The moments of the same cloud of points, moved by `shift`."""
    mean = mean_of(moments)
    return moments + keys(mean + shift) - keys(mean)
