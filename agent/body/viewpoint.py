"""The geometry of a picture that is taken from outside."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from uema.agent.common.readings import Array


@dataclass(frozen=True)
class Viewpoint:
    """A pinhole at `at`. Its unit axes are in the world, and a pixel is `step` radians wide."""

    at: Array
    ahead: Array
    right: Array
    up: Array
    step: float
    width: int
    height: int

    def grid(self, cell: int = 1) -> Array:
        """(row, column, 3) rays, about `cell` pixels apart."""
        return self._toward(_centres(self.width, cell), _centres(self.height, cell)[:, None])

    def rays(self, pixels: Array) -> Array:
        """(pixel, 3), for pixels that are counted row by row."""
        down, across = np.divmod(pixels, self.width)
        return self._toward(_centres(self.width)[across], _centres(self.height)[down])

    def projected(self, points: Array) -> tuple[Array, Array]:
        """The column and the row of each of (point, 3) points that lie ahead."""
        away = points - self.at
        scale = 1 / (self.step * (away @ self.ahead).clip(min=1e-3))
        x, y = scale * (away @ self.right), -scale * (away @ self.up)
        return x + (self.width - 1) / 2, y + (self.height - 1) / 2

    def enlarged(self, image: Array) -> Array:
        """To the whole picture. Bytes are interpolated, and booleans repeated."""
        how = Image.Resampling.NEAREST if image.dtype == bool else Image.Resampling.BILINEAR
        return np.array(Image.fromarray(image).resize((self.width, self.height), how))

    def _toward(self, across: Array, down: Array) -> Array:
        across, down = self.step * across, self.step * down
        length = np.sqrt(1 + across**2 + down**2)
        axes = zip(self.ahead, self.right, self.up, strict=True)
        return np.stack([(a + across * r - down * u) / length for a, r, u in axes], -1)


def _centres(pixels: int, cell: int = 1) -> Array:
    """Of the cells of about that many pixels that fill a side, in pixels from its middle."""
    count = -(-pixels // cell)
    return np.asarray((np.arange(count) - (count - 1) / 2) * (pixels / count))
