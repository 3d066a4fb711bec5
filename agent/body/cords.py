"""Draws what holds the toys. The cords are forces, so neither rays nor the infant see them."""

from collections.abc import Iterator

import mujoco
import numpy as np

from uema.agent.body.scenes import Scene
from uema.agent.body.toy_joints import holder_of
from uema.agent.body.viewpoint import Viewpoint
from uema.agent.common.readings import Array

_CORD, _TETHER = (110, 115, 130), (215, 60, 130)
#: Metres, and the least and the most pixels that a cord is wide.
_THICKNESS, _WIDTHS = 0.002, (1, 3)


def draw_cords(
    image: Array, distances: Array, view: Viewpoint, scene: Scene, data: mujoco.MjData, parts: Array
) -> None:
    """Of the toys among `parts`. They pass behind whatever (height, width) `distances` has."""
    for start, end, colour in _cords(scene, data, parts, top=view.at[2]):
        x, y = view.projected(np.array([start, end]))
        count = int(min(2 * np.hypot(np.ptp(x), np.ptp(y)), 8 * view.height)) + 2
        points = np.linspace(start, end, count)
        far = np.linalg.norm(points - view.at, axis=1)[:, None, None]
        x, y = (each[:, None, None] for each in view.projected(points))
        around = np.arange(-2, 3)
        columns, rows = np.broadcast_arrays(np.rint(x) + around, np.rint(y) + around[:, None])
        width = np.clip(_THICKNESS / (view.step * far), *_WIDTHS)
        cover = ((width + 1) / 2 - np.hypot(columns - x, rows - y)).clip(0, 1)
        inside = (columns >= 0) & (columns < view.width) & (rows >= 0) & (rows < view.height)
        pixels = ((rows * view.width + columns) * inside).astype(np.intp)
        drawn = inside & (cover > 0) & (far < distances.take(pixels))
        # Of the values for one pixel, the last is the one that stays.
        order = cover[drawn].argsort()
        pixels, share, flat = pixels[drawn][order], cover[drawn][order, None], image.reshape(-1, 3)
        flat[pixels] = flat[pixels] * (1 - share) + share * colour


def _cords(
    scene: Scene, data: mujoco.MjData, parts: Array, top: float
) -> Iterator[tuple[Array, Array, tuple[int, int, int]]]:
    """A tether goes straight to its limb, whatever pulleys it runs over."""
    names = [scene.model.body(part).name for part in range(1, scene.model.nbody)]
    for toy in scene.toys:
        if (part := data.body(f"toy:{toy.name}")).id not in parts:
            continue
        if toy.motion in ("hanging", "tethered", "drifting"):
            yield part.xpos, np.append(part.xpos[:2], max(top, part.xpos[2])), _CORD
        if toy.motion == "held" or (toy.motion == "tethered" and scene.tether):
            limb = data.body(holder_of(toy, names))
            yield part.xpos, limb.xpos, _CORD if toy.motion == "held" else _TETHER
