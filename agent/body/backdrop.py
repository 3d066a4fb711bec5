"""What lies behind the things in a picture from outside: a pale wall, the floor, and a shadow."""

import mujoco
import numpy as np
from scipy import ndimage

from uema.agent.body.rays import cast
from uema.agent.body.rooms import CRIB_HALF_WIDTH, CRIB_MIDDLE
from uema.agent.body.textures import Surfaces
from uema.agent.body.viewpoint import Viewpoint
from uema.agent.common.readings import Array

_WALL, _FLOOR = np.array([0.95, 0.96, 0.975]), np.array([0.86, 0.885, 0.92])
_MAT = np.array([0.76, 0.83, 0.9])
#: Metres between the lines on the mat, which show how the infant moves and grows.
_RULED = 0.1
#: A floor's texture is drawn this strongly, so that toys of its own colours still stand out.
_TEXTURE_SHARE = 0.3
_SHADOW_PIXELS, _PLAIN_ROWS = 80, 100


class Backdrop:
    """`size` is the scene's, in metres. The floor is the lowest level plane, or else at `low`."""

    def __init__(
        self,
        model: mujoco.MjModel,
        data: mujoco.MjData,
        surfaces: Surfaces,
        has_mat: bool,
        size: float,
        low: float,
    ) -> None:
        self._model, self._data, self._surfaces = model, data, surfaces
        self._has_mat, self._size, self._height = has_mat, size, low
        is_plane = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        self._textured = None
        if len(level := np.flatnonzero(is_plane & (data.geom_xmat[:, 8] > 0.9))):
            floor = int(level[data.geom_xpos[level, 2].argmin()])
            self._height = float(data.geom_xpos[floor, 2])
            self._textured = floor if surfaces.is_textured(floor) else None

    def picture(self, view: Viewpoint, middle: Array, groups: Array) -> Array:
        """(height, width, 3) bytes. The geoms in `groups` cast a shadow."""
        is_plain = not self._has_mat and self._textured is None
        cell = max(view.height // _PLAIN_ROWS, 2) if is_plain else 2
        rays = view.grid(cell)
        distance = (self._height - view.at[2]) / np.minimum(rays[..., 2], -1e-3)
        ground = view.at + rays * distance[..., None]
        shades = _WALL + np.linspace(0, 1, len(rays))[:, None, None] * (_FLOOR - _WALL)
        if self._has_mat:
            shades = _with_mat(shades, ground, cell * view.step * distance)
        if self._textured is not None:
            colours = self._texture(self._textured, ground, rays, distance, cell * view.step)
            shades = shades + _TEXTURE_SHARE * (colours - shades)
        shades = shades * self._shadow(ground, middle, groups)[..., None]
        return view.enlarged(np.asarray(255 * shades, np.uint8))

    def _texture(
        self, geom: int, ground: Array, rays: Array, distance: Array, step: float
    ) -> Array:
        geoms, upward = np.full(distance.size, geom), np.tile((0.0, 0, 1), (distance.size, 1))
        planes, hits = self._surfaces.colours.take(geoms, 1), (geoms, distance.ravel(), upward)
        places = ground.reshape(-1, 3), rays.reshape(-1, 3)
        self._surfaces.paint(planes, self._data, hits, *places, (0, step))
        return np.asarray(planes.T.reshape(ground.shape))

    def _shadow(self, ground: Array, middle: Array, groups: Array) -> Array:
        """The light that reaches (..., 3) places on the floor, from straight above."""
        (x, y, z), far, pixel = np.eye(3), 50 * self._size, 1.5 * self._size / _SHADOW_PIXELS
        sun = Viewpoint(middle + far * z, -z, x, -y, pixel / far, _SHADOW_PIXELS, _SHADOW_PIXELS)
        rays = sun.grid()
        geoms, distance, _ = cast(self._model, self._data, sun.at, rays.reshape(-1, 3), groups)
        above = (sun.at[2] - distance - self._height).clip(min=0) / self._size
        dark = np.where(geoms >= 0, 0.3 / (1 + 5 * above), 0).reshape(rays.shape[:2])
        cells = [(ground[..., a] - middle[a]) / pixel + (_SHADOW_PIXELS - 1) / 2 for a in (1, 0)]
        soft = ndimage.gaussian_filter(dark, 1.0)
        return np.asarray(1 - ndimage.map_coordinates(soft, cells, order=1))


def _with_mat(shades: Array, ground: Array, cell_metres: Array) -> Array:
    x, y = (ground[..., axis] - CRIB_MIDDLE[axis] for axis in range(2))
    to_line = np.minimum(*(np.abs(a - _RULED * np.round(a / _RULED)) for a in (x, y)))
    ruled = 1 - 0.06 * (1 - to_line / (1.5 * cell_metres)).clip(min=0)
    is_mat = np.maximum(np.abs(x), np.abs(y)) < CRIB_HALF_WIDTH + 0.02
    return np.where(is_mat[..., None], ruled[..., None] * _MAT, shades)
