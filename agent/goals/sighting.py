"""Seeing oneself: how good a sight of the self is, and which way the eye looks, as felt.

Nothing tells the mind where its line of sight lies. Each direction keeps count of how often a limb
is felt there just when the middle of the view shows the self, and the most above chance wins.
"""

import numpy as np
from torch import Tensor

from uema.agent.common.readings import FARTHEST, NEAREST, Array, Readings

_COUNT = 800
_HEIGHTS = 1 - (2 * np.arange(_COUNT) + 1) / _COUNT
_TURNS = np.exp(1j * np.pi * (3 - np.sqrt(5)) * np.arange(_COUNT)) * np.sqrt(1 - _HEIGHTS**2)
#: A Fibonacci spiral of directions, about 7 degrees apart.
DIRECTIONS = np.column_stack([_TURNS.real, _TURNS.imag, _HEIGHTS]).astype(np.float32)
#: Counted ticks after which old ones begin to be forgotten.
_MEMORY = 5000
#: Metres within which a thing is too near to be seen well.
_NEAR_POINT = 0.18


def self_in_sight(readings: Readings, mask: Tensor, is_self: Tensor) -> tuple[float, float]:
    """The share of the middle of the view that is self, and how good a sight that is, up to 1.

    It is best on the farthest of the seen self, with both eyes on it, and not too near.
    """
    if "depth_left" not in readings.senses:
        return 0.0, 0.0
    depth = readings.senses["depth_left"] / 255
    own = is_self.numpy()[mask.numpy()].reshape(depth.shape)
    reach = max(len(depth) // 16, 1)
    middle = (slice(len(depth) // 2 - reach, len(depth) // 2 + reach),) * 2
    if not own[middle].any():
        return 0.0, 0.0
    other = readings.senses.get("depth_right", readings.senses["depth_left"])[middle] / 255
    agreed = 0.6 + 0.4 * (np.abs(other - depth[middle]) < 0.05)
    sharp = (NEAREST * (FARTHEST / NEAREST) ** depth[middle] / _NEAR_POINT).clip(max=1)
    far_end = 0.8 + 4 * (depth[middle] - depth[own].mean())
    quality = (own[middle] * agreed * sharp * far_end).mean() * (1 - own.mean())
    return float(own[middle].mean()), float(np.clip(quality, 0, 1))


def no_tallies() -> Array:
    """(2, direction): how often a limb was felt there and seen, and how often felt or seen."""
    return np.zeros((2, _COUNT), np.float32)


def tally(tallies: Array, places: Array, sizes: Array, seen: float) -> None:
    """Count a tick on which patches of these sizes were felt at (patch, 3) from the eye."""
    along = DIRECTIONS @ places.T
    aside = np.square(places).sum(1) - np.square(along)
    felt = ((along > 0) & (aside < np.square(0.6 * sizes))).any(1)
    both = felt * seen
    tallies += (np.stack([both, felt + seen - both]) - tallies) / _MEMORY


def line_of_sight(tallies: Array) -> Array:
    """A unit vector in the frame of the eye's part, or zeros before the self has been seen."""
    both, either = tallies
    # Where no limb is ever felt, only seeing counts. Where one always is, agreement is chance.
    seen = either.min()
    felt = either + both - seen
    chance = both[felt.argmax()] / (felt.max() + 1e-9)
    agreement = (both - chance * felt).clip(min=0) / (felt + 0.3 * seen + 1e-9)
    line = (agreement / (agreement.max() + 1e-9)) ** 8 @ DIRECTIONS
    return np.asarray(line / (np.linalg.norm(line) + 1e-9), np.float32)
