"""The body as an onlooker sees it, and a map of its skin. Ray-cast, so no display is needed."""

import math
from copy import copy
from dataclasses import dataclass

import mujoco
import numpy as np
from scipy import ndimage

from uema.agent.body import growth
from uema.agent.body.backdrop import Backdrop
from uema.agent.body.cords import draw_cords
from uema.agent.body.infant_frame import CHEST, InfantFrame
from uema.agent.body.rays import cast
from uema.agent.body.rigging import AWAY_HEIGHT
from uema.agent.body.survey import BACKGROUND
from uema.agent.body.textures import Surfaces
from uema.agent.body.viewpoint import Viewpoint
from uema.agent.body.world import World
from uema.agent.common.readings import Array

#: Geom groups of its own copy of the model. Scenery is drawn unless it hides the body.
_BODY, _TOYS, _SCENERY, _HIDDEN = range(4)
_BODY_ONLY, _MOVING, _SCENE = ((np.arange(6) <= last).astype(np.uint8) for last in range(3))
#: Scenery is taken away until it hides no more than this share of the body.
_MOST_HIDDEN = 0.2
_FROM, _LIGHT = np.array([0.1, -0.85, 0.52]), np.array([-0.25, -0.45, 0.86])
#: Paler than the infant sees them, like the rest of the backdrop.
_CRIB_WALLS = (0.92, 0.94, 0.97)
#: Pixels are first tried this far apart, and only those near a hit are cast.
_COARSE = 4


@dataclass(frozen=True)
class SkinMap:
    """The body laid out flat, from the front and from the back side by side."""

    #: (height, width) shades from 0 to 1, with NaN beside the body; (site, 2) x and y in pixels.
    shades: Array
    sites: Array


class ExternalCamera:
    """Draws a recorded pose from outside, by casting rays in its own copy of the world's model."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._take_model()

    def picture(self, pose: Array, width: int, height: int, toys: Array | None = None) -> Array:
        """(height, width, 3) bytes of the scene in a recorded pose. A mocap toy is in no pose, so
        it is drawn where the truth's `toys` has it, or else where the world now does."""
        if self._scene is not self.world.scene:  # The body has grown.
            self._take_model()
        model, data = self.model, self.data
        self._place_mocap_toys(toys)
        self._pose(pose)
        risen = (data.xpos - model.body_pos)[model.body_rootid, 2]
        is_away = (risen > AWAY_HEIGHT / 2) & ~self.world.survey.is_body
        model.geom_group[:] = np.where(is_away[model.geom_bodyid], _HIDDEN, self._groups)
        middle = self._middle()
        view = self._view(middle, self._kept_in_view & ~is_away[model.geom_bodyid], width, height)
        image = self._backdrop.picture(view, middle, _MOVING)

        tried = view.grid(_COARSE)
        self._clear_view(view.at, tried.reshape(-1, 3))
        hit = cast(model, data, view.at, tried.reshape(-1, 3), _SCENE)[0] >= 0
        near = ndimage.maximum_filter(hit.reshape(tried.shape[:2]), 3)
        pixels = np.flatnonzero(view.enlarged(near))
        rays = view.rays(pixels)
        hits = cast(model, data, view.at, rays, _SCENE)
        seen = hits[0] >= 0
        pixels, rays, geoms, distance, normals = (each[seen] for each in (pixels, rays, *hits))
        facing = normals @ view.ahead
        # A mesh's triangles may be wound either way.
        toward_light = (normals @ _LIGHT) * -np.sign(np.einsum("ij,ij->i", normals, rays))
        planes = self._surfaces.colours.take(geoms, 1)
        planes *= 255 * (0.5 + 0.42 * toward_light.clip(min=0) + 0.18 * np.abs(facing))
        if self._surfaces.has_textures:
            points, pixel = view.at + distance[:, None] * rays, (0, view.step)
            self._surfaces.paint(planes, data, (geoms, distance, normals), points, rays, pixel)
        for channel, plane in zip(image.reshape(-1, 3).T, planes, strict=True):
            channel[pixels] = plane.clip(0, 255).astype(np.uint8)
        distances = np.full(width * height, np.inf)
        distances[pixels] = distance
        draw_cords(image, distances, view, self._scene, data, np.flatnonzero(~is_away))
        return image

    def _take_model(self) -> None:
        world = self.world
        scene = self._scene = world.scene
        model = self.model = copy(world.model)
        data = self.data = mujoco.MjData(model)
        if scene.room == "crib":
            model.geom_rgba[model.geom_bodyid == 0, :3] = _CRIB_WALLS
        self._surfaces = Surfaces(model, scene.version)
        is_body = world.survey.is_body[model.geom_bodyid]
        planes = model.geom_type == mujoco.mjtGeom.mjGEOM_PLANE
        unseen = planes | np.isin(model.geom_group, (3, 4)) | world.eyes.see_through[:-1]
        if unseen[is_body].all():
            unseen &= ~is_body
        others = np.where(world.survey.geom_thing == BACKGROUND, _SCENERY, _TOYS)
        self._groups = np.where(unseen, _HIDDEN, np.where(is_body, _BODY, others))
        model.geom_group[:] = self._groups
        if model.nkey and scene.version > 1:
            data.mocap_pos[:] = model.key_mpos[0].reshape(-1, 3)
        self._pose(scene.birth_pose)
        shown = (world.survey.geom_thing > 0) & ~planes
        places, radii = data.geom_xpos[shown], model.geom_rbound[shown, None]
        # A toy that a carer looks after may be thrown anywhere, and the view does not chase it.
        looked_after = [model.body(f"toy:{toy.name}").id for toy in scene.toys if toy.needs_carer]
        self._kept_in_view = shown & ~np.isin(model.geom_bodyid, looked_after)
        low, high = (places - radii).min(0), (places + radii).max(0)
        self._root = int(world.survey.is_body.argmax())
        self._birth_middle, self._birth_root = (low + high) / 2, data.xpos[self._root].copy()
        course = max((math.hypot(*t.travel) for t in scene.toys if t.scatter), default=0)
        self._size = math.dist(high, low) + 0.6 * course
        # A younger body is seen from relatively farther, so that it can be seen to grow.
        self._size /= growth.arm_scale(scene.age_months) ** 0.4
        has_mat = scene.room == "crib"
        self._backdrop = Backdrop(model, data, self._surfaces, has_mat, self._size, float(low[2]))

    def _place_mocap_toys(self, toys: Array | None) -> None:
        data, world = self.data, self.world
        data.mocap_pos, data.mocap_quat = world.data.mocap_pos, world.data.mocap_quat
        mocaps = self.model.body_mocapid[world.survey.toy_parts]
        for mocap, place in zip(mocaps, () if toys is None else toys, strict=False):
            if mocap >= 0:
                data.mocap_pos[mocap] = np.nan_to_num(place, nan=2 * AWAY_HEIGHT)

    def _middle(self) -> Array:
        """What is looked at. It moves with the body, and turns with an infant that lies free."""
        scene = self._scene
        if scene.from_file or not scene.lies_free:
            return np.asarray(self._birth_middle + self.data.xpos[self._root] - self._birth_root)
        birth = InfantFrame.at_birth(scene.age_months)
        place = CHEST + (self._birth_middle - birth.chest) / birth.scale
        return InfantFrame.now(self.data, scene.age_months).in_room(place)

    def _view(self, middle: Array, kept: Array, width: int, height: int) -> Viewpoint:
        """As at birth, and wider only to keep those geoms in it."""
        back = _FROM / np.linalg.norm(_FROM)
        right = np.cross((0, 0, 1), back) / np.linalg.norm(back[:2])
        up, at = np.cross(back, right), middle + 1.7 * self._size * back
        away, radii = self.data.geom_xpos[kept] - at, self.model.geom_rbound[kept]
        depth = (away @ -back).clip(min=self._size / 2)
        needed = [2 * ((np.abs(away @ axis) + radii) / depth).max() for axis in (right, up)]
        step = max(0.58 / min(width, 1.6 * height), needed[0] / width, needed[1] / height)
        return Viewpoint(at, -back, right, up, step, width, height)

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
            at = middle + side * far * front
            rays = Viewpoint(at, -side * front, side * right, up, pixel / far, width, height).grid()
            geoms, _, normals = cast(self.model, data, at, rays.reshape(-1, 3), _BODY_ONLY)
            shades.append(np.where(geoms < 0, np.nan, np.abs(normals @ front)).reshape(height, -1))
        across, behind = (sites - middle) @ right / pixel, outward @ front < 0
        x = np.where(behind, 1.5 * width - across, width / 2 + across)
        return SkinMap(
            np.hstack(shades), np.stack([x, height / 2 - (sites - middle) @ up / pixel], 1)
        )

    def _clear_view(self, at: Array, rays: Array) -> None:
        """Take away the walls and ceilings that stand between the onlooker and the body."""
        groups = self.model.geom_group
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
