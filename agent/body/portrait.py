"""The body as an onlooker sees it, and a map of its skin. Ray-cast, so no display is needed."""

from copy import copy
from dataclasses import dataclass

import mujoco
import numpy as np
from PIL import Image
from scipy import ndimage

from uema.agent.body.rays import cast
from uema.agent.body.survey import BACKGROUND
from uema.agent.body.world import World
from uema.agent.common.readings import Array

#: Geom groups of its own copy of the model. Scenery is drawn unless it hides the body.
_BODY, _TOYS, _SCENERY, _HIDDEN = range(4)
_BODY_ONLY, _MOVING, _SCENE = ((np.arange(6) <= last).astype(np.uint8) for last in range(3))
#: Scenery is taken away until it hides no more than this share of the body.
_MOST_HIDDEN = 0.2
_FROM, _LIGHT = np.array([0.1, -0.85, 0.52]), np.array([-0.25, -0.45, 0.86])
_WALL, _FLOOR = np.array([0.95, 0.96, 0.975]), np.array([0.86, 0.885, 0.92])
#: Pixels are first tried this far apart, and only those near a hit are cast.
_COARSE, _SHADOW_PIXELS, _BACKDROP_ROWS = 4, 80, 100


@dataclass(frozen=True)
class SkinMap:
    """The body laid out flat, from the front and from the back side by side."""

    #: (height, width) shades from 0 to 1, with NaN beside the body; (site, 2) x and y in pixels.
    shades: Array
    sites: Array


class ExternalCamera:
    """Draws a recorded pose from outside, by casting rays in its own copy of the model."""

    def __init__(self, world: World) -> None:
        model = self.model = copy(world.model)
        self.world, self.data = world, mujoco.MjData(model)
        self._is_body = world.survey.is_body[model.geom_bodyid]
        planes = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        unseen = planes | np.isin(model.geom_group, (3, 4)) | world.eyes.see_through[:-1]
        if unseen[self._is_body].all():
            unseen &= ~self._is_body
        others = np.where(world.survey.geom_thing == BACKGROUND, _SCENERY, _TOYS)
        self._groups = np.where(unseen, _HIDDEN, np.where(self._is_body, _BODY, others))
        model.geom_group[:] = self._groups
        self.data.mocap_pos, self.data.mocap_quat = world.data.mocap_pos, world.data.mocap_quat
        self._pose(world.scene.birth_pose)
        shown = self._shown = (world.survey.geom_thing > 0) & ~planes
        places, radii = self.data.geom_xpos[shown], model.geom_rbound[shown, None]
        low, high = (places - radii).min(0), (places + radii).max(0)
        self._root = int(world.survey.is_body.argmax())
        self._offset = (low + high) / 2 - self.data.xpos[self._root]
        self._size = float(np.linalg.norm(high - low))
        floors = self.data.geom_xpos[planes & (self.data.geom_xmat[:, 8] > 0.9), 2]
        self._floor = float(floors.min() if len(floors) else low[2])

    def picture(self, pose: Array, width: int, height: int) -> Array:
        """(height, width, 3) bytes of the scene in a recorded pose."""
        self._pose(pose)
        middle = self.data.xpos[self._root] + self._offset
        back = _FROM / np.linalg.norm(_FROM)
        right = np.cross((0, 0, 1), back) / np.linalg.norm(back[:2])
        up, at = np.cross(back, right), middle + 1.7 * self._size * back
        # The view is as at birth, and widens only to keep everything in it.
        away, radii = self.data.geom_xpos[self._shown] - at, self.model.geom_rbound[self._shown]
        depth = (away @ -back).clip(min=self._size / 2)
        needed = [2 * ((np.abs(away @ axis) + radii) / depth).max() for axis in (right, up)]
        step = max(0.58 / min(width, 1.6 * height), needed[0] / width, needed[1] / height)

        def grid(cell: int) -> Array:
            columns, rows = _centres(width, cell), _centres(height, cell)
            return _toward(-back, right, up, step * columns, step * rows[:, None])

        tried, sparse = grid(_COARSE), grid(max(height // _BACKDROP_ROWS, 2))
        image = _enlarged(self._backdrop(at, sparse, middle), width, height)

        self._clear_view(at, tried.reshape(-1, 3))
        hit = cast(self.model, self.data, at, tried.reshape(-1, 3), _SCENE)[0] >= 0
        near = ndimage.maximum_filter(hit.reshape(tried.shape[:2]), 3)
        pixels = np.flatnonzero(_enlarged(near, width, height))
        down, across = np.divmod(pixels, width)
        rays = _toward(
            -back, right, up, step * _centres(width)[across], step * _centres(height)[down]
        )
        geoms, _, normals = cast(self.model, self.data, at, rays, _SCENE)
        lit = 0.5 + 0.42 * (normals @ _LIGHT).clip(min=0) + 0.18 * np.abs(normals @ back)
        seen = geoms >= 0
        pixels, geoms, lit = pixels[seen], geoms[seen].astype(np.intp), 255 * lit[seen]
        for plane, colours in zip(
            image.reshape(-1, 3).T, self.world.eyes.surfaces.colours, strict=True
        ):
            plane[pixels] = (colours[geoms] * lit).clip(0, 255).astype(np.uint8)
        return image

    def _backdrop(self, at: Array, rays: Array, middle: Array) -> Array:
        """Bytes of the wall and the floor, with the shadow. It is smooth, and needs few rays."""
        down = np.minimum(rays[..., 2], -1e-3)
        ground = at[:2] + rays[..., :2] * ((self._floor - at[2]) / down)[..., None]
        nearness = np.linspace(0, 1, len(rays))[:, None, None]
        shades = (_WALL + nearness * (_FLOOR - _WALL)) * self._shadow(ground, middle)[..., None]
        return np.asarray(255 * shades, np.uint8)

    def skin_map(self, height: int) -> SkinMap:
        """In the pose that the model is written in, with MIMo's arms held a little away."""
        skin, data = self.world.skin, self.data
        self._pose(self._spread_pose())
        turns = data.geom_xmat[skin.site_geom].reshape(-1, 3, 3)
        outward = np.einsum("swl,sl->sw", turns, skin.points)
        sites = data.geom_xpos[skin.site_geom] + outward
        middle = (sites.min(0) + sites.max(0)) / 2
        front, _, up = np.linalg.eigh(np.cov(sites.T) + 1e-9 * np.eye(3))[1].T
        eyes = (
            data.cam_xpos[self.world.survey.cameras].sum(0)
            - len(self.world.survey.cameras) * middle
        )
        front, up = (axis * (-1 if axis @ eyes < 0 else 1) for axis in (front, up))
        right = np.cross(up, front)
        extent = [2.1 * np.abs((sites - middle) @ axis).max() + 0.02 for axis in (right, up)]
        pixel = extent[1] / height
        width, far = int(np.ceil(extent[0] / pixel)), 50 * extent[1]
        shades = []
        for side in (1, -1):
            rays = _fan(-side * front, side * right, up, pixel / far, width, height).reshape(-1, 3)
            geoms, _, normals = cast(
                self.model, data, middle + side * far * front, rays, _BODY_ONLY
            )
            shades.append(np.where(geoms < 0, np.nan, np.abs(normals @ front)).reshape(height, -1))
        across, behind = (sites - middle) @ right / pixel, outward @ front < 0
        x = np.where(behind, 1.5 * width - across, width / 2 + across)
        return SkinMap(
            np.hstack(shades), np.stack([x, height / 2 - (sites - middle) @ up / pixel], 1)
        )

    def _clear_view(self, at: Array, rays: Array) -> None:
        """Take away the walls and ceilings that stand between the onlooker and the body."""
        groups = self.model.geom_group
        groups[:] = self._groups
        if _SCENERY not in groups:
            return
        rays = rays[cast(self.model, self.data, at, rays, _BODY_ONLY)[0] >= 0]
        while len(rays):
            geoms = cast(self.model, self.data, at, rays, _SCENE)[0]
            in_front = geoms[(geoms >= 0) & (groups[geoms] == _SCENERY)]
            if len(in_front) <= _MOST_HIDDEN * len(rays):
                return
            groups[in_front] = _HIDDEN

    def _spread_pose(self) -> Array:
        pose: Array = self.model.qpos0.copy()
        for joint in range(self.model.njnt):
            if self.model.joint(joint).name.endswith("shoulder_raise"):
                pose[self.model.jnt_qposadr[joint]] = 0.45
        return pose

    def _pose(self, pose: Array) -> None:
        self.data.qpos[:] = np.nan_to_num(pose[: self.model.nq])
        mujoco.mj_kinematics(self.model, self.data)
        mujoco.mj_comPos(self.model, self.data)
        mujoco.mj_camlight(self.model, self.data)

    def _shadow(self, ground: Array, middle: Array) -> Array:
        """The light that reaches (..., 2) places on the floor, from straight above."""
        axes, far, pixel = np.eye(3), 50 * self._size, 1.5 * self._size / _SHADOW_PIXELS
        rays = _fan(-axes[2], axes[0], -axes[1], pixel / far, _SHADOW_PIXELS, _SHADOW_PIXELS)
        geoms, distance, _ = cast(
            self.model, self.data, middle + far * axes[2], rays.reshape(-1, 3), _MOVING
        )
        above = (middle[2] + far - distance - self._floor).clip(min=0) / self._size
        dark = np.where(geoms >= 0, 0.3 / (1 + 5 * above), 0).reshape(rays.shape[:2])
        cells = (ground - middle[:2]) / pixel + (_SHADOW_PIXELS - 1) / 2
        soft = ndimage.gaussian_filter(dark, 1.0)
        return np.asarray(
            1 - ndimage.map_coordinates(soft, [cells[..., 1], cells[..., 0]], order=1)
        )


def _fan(ahead: Array, right: Array, up: Array, step: float, width: int, height: int) -> Array:
    """(height, width, 3) unit rays, `step` radians apart in the middle."""
    return _toward(ahead, right, up, step * _centres(width), step * _centres(height)[:, None])


def _toward(ahead: Array, right: Array, up: Array, across: Array, down: Array) -> Array:
    """(..., 3) unit rays through those places of a plane at distance 1."""
    length = np.sqrt(1 + across**2 + down**2)
    axes = zip(ahead, right, up, strict=True)
    return np.stack([(a + across * r - down * u) / length for a, r, u in axes], -1)


def _centres(pixels: int, cell: int = 1) -> Array:
    """Of the cells of about that many pixels that fill a side, in pixels from its middle."""
    count = -(-pixels // cell)
    return np.asarray((np.arange(count) - (count - 1) / 2) * (pixels / count))


def _enlarged(image: Array, width: int, height: int) -> Array:
    """Bytes are interpolated, and booleans repeated."""
    how = Image.Resampling.NEAREST if image.dtype == bool else Image.Resampling.BILINEAR
    return np.array(Image.fromarray(image).resize((width, height), how))
