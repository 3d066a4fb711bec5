"""The built-in patterns. Each but the face covers about half of a surface."""

from collections.abc import Callable

import numpy as np

from uema.agent.common.readings import Array

_PIXELS, _FINER = 128, 2


def _wave(along: Array) -> Array:
    """How far it is to the nearest whole number."""
    return np.asarray(np.abs(along - np.round(along)))


def _face(x: Array, y: Array) -> Array:
    """From -1 to 1, with y down."""
    eyes = np.hypot(np.abs(x) - 0.4, y + 0.33) < 0.19
    nose = np.hypot(x / 0.08, (y - 0.08) / 0.14) < 1
    mouth = (np.abs(np.hypot(x, y + 0.05) - 0.62) < 0.09) & (y > 0.33)
    return np.asarray(eyes | nose | mouth)


#: Where the second colour is, at places that are given in periods from the middle.
_PATTERNS: dict[str, Callable[[Array, Array], Array]] = {
    "stripes": lambda x, y: _wave(y) < 0.25,
    "checks": lambda x, y: (x % 1 < 0.5) ^ (y % 1 < 0.5),
    "dots": lambda x, y: np.hypot(_wave(x), _wave(y)) < (2 * np.pi) ** -0.5,
    "rings": lambda x, y: _wave(np.hypot(x, y)) < 0.25,
    "waves": lambda x, y: _wave(y + _wave(x)) < 0.25,
}


def coverage(pattern: str, repeats: int, aspect: float = 1.0) -> Array:
    """(height, width) shares of the second colour, on a sheet that is `aspect` times as wide as it
    is high. It has `repeats` periods along its longer side."""
    pixels = _PIXELS * (1 + (repeats > 8 or pattern == "face"))
    steps = (np.arange(pixels * _FINER) + 0.5) / (pixels * _FINER) - 0.5
    x, y = np.meshgrid(steps, steps)
    if pattern == "face":
        covered = _face(2 * x, 2 * y)
    else:
        covered = _PATTERNS[pattern](repeats * min(aspect, 1) * x, repeats / max(aspect, 1) * y)
    return np.asarray(covered.reshape(pixels, _FINER, pixels, _FINER).mean((1, 3)))


def dapples(pixels: int) -> Array:
    """A square of brightnesses from 0.55 to 1, which joins up when it is repeated."""
    wave = np.sin(2 * np.pi * 3 * (np.arange(pixels) + 0.5) / pixels)
    return np.asarray(np.clip(0.8 + 0.22 * np.add.outer(wave, wave), 0.55, 1))
