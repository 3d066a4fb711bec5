"""Ray-cast eyes: colour and depth without OpenGL. They see a texture as its mean colour."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from uema.agent.body.lamp import light
from uema.agent.body.rendered_eyes import RenderedEyes
from uema.agent.body.scenes import MIRROR_GROUP, MIRROR_HEIGHT, Scene
from uema.agent.body.survey import BACKGROUND, BODY, JOINT_DRIVES, Survey
from uema.agent.readings import FARTHEST, NEAREST, Array
from uema.agent.settings import BodySettings

_SKY = (0.6, 0.7, 0.85)
_AMBIENT = 0.55
#: Steps of depth in a factor of e, and the share of `NEAREST` at step 1. Step 0 is a shut eye's.
_DEPTH_STEPS = 255 / math.log(FARTHEST / NEAREST)
_LEAST = math.exp(1 / _DEPTH_STEPS)
#: MuJoCo shows geom groups 0 to 2; the others usually hold collision shapes.
_SHOWN_GROUPS = np.array([1, 1, 1, 0, 0, 0], np.uint8)
_UNSEEN_GROUP = 5
_REFLECTED_GROUPS = np.isin(range(6), [*range(MIRROR_GROUP), _UNSEEN_GROUP]).astype(np.uint8)


@dataclass(frozen=True)
class View:
    colour: Array
    depth: Array
    #: The true object at each pixel. This is Truth.
    things: Array


class Eyes:
    def __init__(
        self, survey: Survey, birth: mujoco.MjData, body: BodySettings, scene: Scene
    ) -> None:
        pixels = body.eye_pixels
        model = self.model = survey.model
        self.cameras, self.pixels, self.scene = survey.cameras, pixels, scene
        # (channel, geom). A ray that hits nothing gives geom -1, which indexes the last entry.
        self.colours = np.vstack([_geom_colours(model), _SKY]).T.copy()
        self.things = np.append(survey.geom_thing, BACKGROUND).astype(np.uint8)
        self.rays = [_rays(model.cam_fovy[camera], pixels) for camera in self.cameras]
        for camera in self.cameras:
            # Hide the eyeball and the head that it is set in.
            socket = survey.ancestry(int(model.cam_bodyid[camera]))[:2]
            distance = np.linalg.norm(birth.geom_xpos - birth.cam_xpos[camera], axis=1)
            around = np.isin(model.geom_bodyid, socket) & (distance < 1.15 * model.geom_rbound)
            model.geom_group[around] = _UNSEEN_GROUP
        self._rendered = RenderedEyes(model, pixels) if body.renderer == "opengl" else None

    def look(self, data: mujoco.MjData, eye: int) -> View:
        camera = self.cameras[eye]
        rays = self.rays[eye] @ data.cam_xmat[camera].reshape(3, 3).T.copy()
        geoms, distance, normals = cast(
            self.model, data, data.cam_xpos[camera], rays, _SHOWN_GROUPS
        )
        things = self.things.take(geoms)
        if self.scene.mirror:
            glass = geoms == self.model.geom("mirror").id
            # What a mirror shows is what the eye's own image sees, from behind the glass.
            flip, height = np.array([1, 1, -1]), (0, 0, 2 * MIRROR_HEIGHT)
            image, beyond = flip * data.cam_xpos[camera] + height, flip * rays[glass]
            seen = cast(self.model, data, image, beyond, _REFLECTED_GROUPS)
            geoms[glass], distance[glass], normals[glass] = seen
            things[glass & (self.things[geoms] != BODY)] = BACKGROUND
        missed = geoms < 0
        direction, tint = light(data.time, self.scene.light_change, self.scene.signals)
        shade = np.abs(normals @ ((1 - _AMBIENT) * direction), dtype=np.float32) + _AMBIENT
        shade[missed], distance[missed] = 1.0, FARTHEST
        # Plane by plane: numpy is slow along an axis of three.
        planes = (self.colours * (255 * tint)[:, None]).astype(np.float32).take(geoms, 1)
        planes *= shade
        if self._rendered:
            planes = (self._rendered.look(data, camera) * tint).reshape(-1, 3).T
        side, colour = self.pixels, np.empty((len(geoms), 3), np.uint8)
        for channel, plane in enumerate(_bytes(planes)):
            colour[:, channel] = plane
        depth = np.log(np.maximum(distance.astype(np.float32) / NEAREST, _LEAST)) * _DEPTH_STEPS
        return View(
            colour.reshape(side, side, 3),
            _bytes(depth).reshape(side, side),
            things.reshape(side, side),
        )


def _bytes(levels: Array) -> Array:
    """Rounds levels that are not negative, and uses them up."""
    levels += 0.5
    return np.asarray(np.minimum(levels, 255, out=levels), np.uint8)


def cast(
    model: mujoco.MjModel, data: mujoco.MjData, at: Array, rays: Array, groups: Array
) -> tuple[Array, Array, Array]:
    """For each of (ray, 3) unit rays: the geom that it hits or -1, its distance, and the normal."""
    count = len(rays)
    geoms, distance, normals = np.empty(count, np.int32), np.empty(count), np.zeros((count, 3))
    mujoco.mj_multiRay(
        model, data, at, rays.ravel(), groups, True, -1,
        geoms, distance, normals.ravel(), count, mujoco.mjMAXVAL,
    )  # fmt: skip
    return geoms, distance, normals


def gaze_wiring(survey: Survey, birth: mujoco.MjData, lengths: Array) -> tuple[Array, Array]:
    """The `gaze_axes` and `eye_motors` of a body plan, from each motor's range of lengths."""
    model = survey.model
    gaze_axes, eye_motors = np.zeros((model.nu, 3)), np.zeros(model.nu, bool)
    for camera in reversed(survey.cameras):
        carriers = survey.ancestry(int(model.cam_bodyid[camera]))
        for motor in np.flatnonzero(np.isin(survey.motor_parts, carriers)):
            # A motor that is no hinge still moves the view, in some way that is unknown.
            gaze_axes[motor] = 1e-6
            joint = model.actuator_trnid[motor, 0]
            if (
                model.actuator_trntype[motor] in JOINT_DRIVES
                and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE
            ):
                radians = np.ptp(lengths[motor]) / 2 / model.actuator_gear[motor, 0]
                axis = birth.xaxis[joint] @ birth.cam_xmat[camera].reshape(3, 3)
                gaze_axes[motor] = radians * axis
                eye_motors[motor] = survey.motor_parts[motor] == carriers[0]
    return gaze_axes, eye_motors


def _rays(field_of_view: float, pixels: int) -> Array:
    """Unit rays, row by row from the top left, in a frame that looks along -z."""
    steps = np.tan(np.radians(field_of_view) / 2) * ((np.arange(pixels) + 0.5) * 2 / pixels - 1)
    across, up = np.meshgrid(steps, -steps)
    rays = np.stack([across, up, -np.ones_like(up)], -1).reshape(-1, 3)
    return np.asarray(rays / np.linalg.norm(rays, axis=1, keepdims=True))


def _geom_colours(model: mujoco.MjModel) -> Array:
    colours: Array = model.geom_rgba[:, :3].astype(float)
    for geom in np.flatnonzero(model.geom_matid >= 0):
        material = model.geom_matid[geom]
        # MuJoCo lets a geom's own colour win over its material's, unless it is the default grey.
        if (colours[geom] == 0.5).all():
            colours[geom] = model.mat_rgba[material, :3]
        texture = model.mat_texid[material, mujoco.mjtTextureRole.mjTEXROLE_RGB]
        if texture >= 0:
            start, channels = model.tex_adr[texture], model.tex_nchannel[texture]
            size = model.tex_width[texture] * model.tex_height[texture] * channels
            texels = model.tex_data[start : start + size].reshape(-1, channels)
            colours[geom] *= texels[:, :3].mean(0) / 255
    return colours
