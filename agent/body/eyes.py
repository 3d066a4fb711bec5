"""Ray-cast eyes: colour and depth without OpenGL."""

import math
from dataclasses import dataclass

import mujoco
import numpy as np

from uema.agent.body.lamp import light
from uema.agent.body.muscles import Muscles
from uema.agent.body.rays import FieldOfView, Hits, Lens, cast, no_hits
from uema.agent.body.rendered_eyes import RenderedEyes
from uema.agent.body.scenes import MIRROR_GROUP, MIRROR_HEIGHT, Scene
from uema.agent.body.survey import BACKGROUND, BODY, Survey
from uema.agent.body.textures import Surfaces
from uema.agent.body.transmission import JOINT_DRIVES
from uema.agent.common.readings import FARTHEST, NEAREST, Array
from uema.agent.settings import BodySettings

_AMBIENT = 0.55
#: Steps of depth in a factor of e, and the share of `NEAREST` at step 1. Step 0 is a shut eye's.
_DEPTH_STEPS = 255 / math.log(FARTHEST / NEAREST)
_LEAST = math.exp(1 / _DEPTH_STEPS)
#: MuJoCo shows geom groups 0 to 2; the others usually hold collision shapes.
_SHOWN_GROUPS = np.array([1, 1, 1, 0, 0, 0], np.uint8)
_UNSEEN_GROUP = 5
#: In a scene with glass, shown geoms are regrouped into these two.
_OPAQUE_GROUP, _GLASS_GROUP = 0, 1
_OPAQUE_GROUPS = (np.arange(6) == _OPAQUE_GROUP).astype(np.uint8)
#: Depth and masks pass through what is less opaque than this, unless it is the body.
SOLID_ALPHA = 0.5
_REFLECTED_GROUPS = np.isin(range(6), [*range(MIRROR_GROUP), _UNSEEN_GROUP]).astype(np.uint8)


@dataclass(frozen=True)
class View:
    """(eye, height, width, 3) colour bytes, and (eye, height, width) depths."""

    colour: Array
    depth: Array
    #: (height, width): the true object at each pixel of the first eye. This is Truth.
    things: Array


class Eyes:
    """Sees by casting one ray through each pixel of each of the body's cameras."""

    def __init__(
        self, survey: Survey, birth: mujoco.MjData, body: BodySettings, scene: Scene
    ) -> None:
        pixels = body.eye_pixels
        model = self.model = survey.model
        self.cameras, self.pixels, self.scene = survey.cameras, pixels, scene
        self.surfaces = Surfaces(model, scene.version)
        # A ray that hits nothing gives geom -1, which indexes the last entry.
        self.things = np.append(survey.geom_thing, BACKGROUND).astype(np.uint8)
        self._lenses = [Lens(model, camera, pixels, scene.version == 1) for camera in self.cameras]
        alpha = _geom_alphas(model) if scene.version > 1 else np.ones(model.ngeom)
        self._alpha = np.append(alpha, 1).astype(np.float32)
        self.see_through = (self._alpha < SOLID_ALPHA) & (self.things != BODY)
        shown = model.geom_group < _SHOWN_GROUPS.sum()
        self._has_glass = bool((alpha[shown] < 1).any())
        if self._has_glass:
            model.geom_group[shown] = np.where(alpha[shown] < 1, _GLASS_GROUP, _OPAQUE_GROUP)
        for camera in self.cameras:
            # Hide the eyeball and the head that it is set in, or the one part of a limb.
            socket = survey.carriers(camera)[: 1 if _is_on_limb(survey, camera) else 2]
            distance = np.linalg.norm(birth.geom_xpos - birth.cam_xpos[camera], axis=1)
            around = np.isin(model.geom_bodyid, socket) & (distance < 1.15 * model.geom_rbound)
            model.geom_group[around] = _UNSEEN_GROUP
        self._rendered = RenderedEyes(model, pixels) if body.renderer == "opengl" else None
        self._field = FieldOfView(model, self._lenses)
        self._hits = no_hits(len(self.cameras), pixels**2)

    def shut(self) -> View:
        shape = (len(self.cameras), self.pixels, self.pixels)
        return View(*(np.zeros(each, np.uint8) for each in ((*shape, 3), shape, shape[1:])))

    def look(self, data: mujoco.MjData) -> View:
        """All eyes are shaded at once, since a call of numpy costs more than its pixels do."""
        geoms, distance, normals = self._hits
        sights = [lens.rays(data) for lens in self._lenses]
        each = [(geoms[eye], distance[eye], normals[eye]) for eye in range(len(sights))]
        groups = self.model.geom_group
        usual = groups.copy()
        try:
            groups[self._field.outside(data)] = _UNSEEN_GROUP
            for (at, rays), hits in zip(sights, each, strict=True):
                cast(self.model, data, at, rays, _SHOWN_GROUPS, hits)
        finally:
            groups[:] = usual
        mirrored = [
            self._reflect(data, *sights[eye], hits)
            for eye, hits in enumerate(each if self.scene.mirror else ())
        ]
        direction, tint = light(data.time, self.scene.light_change, self.scene.signals)
        planes = self._lit(geoms, normals, direction, tint)
        is_textured = self.surfaces.has_textures and not self._rendered
        if is_textured:
            self._paint(planes, data, sights, mirrored)
        for eye, (at, rays) in enumerate(sights if self._has_glass else ()):
            # The nearest pane tints the first opaque thing behind it.
            alpha = self._alpha[geoms[eye]]
            panes = np.flatnonzero(alpha < 1)
            starts = at if at.ndim == 1 else at[panes]
            behind, farther, turned = cast(self.model, data, starts, rays[panes], _OPAQUE_GROUPS)
            beyond = self._lit(behind, turned, direction, tint)
            if is_textured:
                points, pixel = starts + farther[:, None] * rays[panes], self._lenses[eye].pixel
                seen = (behind, farther, turned)
                self.surfaces.paint(beyond, data, seen, points, rays[panes], pixel)
            planes[:, eye, panes] += (1 - alpha[panes]) * (beyond - planes[:, eye, panes])
            clear = self.see_through[geoms[eye, panes]]
            geoms[eye, panes[clear]], distance[eye, panes[clear]] = behind[clear], farther[clear]
        things = self.things.take(geoms[0])
        if mirrored:
            shown = self.things[self.model.geom("mirror").id]
            things[mirrored[0]] = np.where(things[mirrored[0]] == BODY, shown, BACKGROUND)
        if self._rendered:
            pictures = np.stack([self._rendered.look(data, camera) for camera in self.cameras])
            planes = np.moveaxis((pictures * tint).reshape(*geoms.shape, 3), -1, 0)
        colour = np.empty((*geoms.shape, 3), np.uint8)
        for channel, plane in enumerate(_bytes(planes)):
            colour[..., channel] = plane
        depth = distance.astype(np.float32)
        depth /= NEAREST
        # A ray that hits nothing has a negative distance.
        if np.minimum.reduce(depth, None) < _LEAST:
            depth[geoms < 0] = np.float32(FARTHEST) / NEAREST
            np.maximum(depth, _LEAST, out=depth)
        np.log(depth, out=depth)
        depth *= _DEPTH_STEPS
        shape = (len(geoms), self.pixels, self.pixels)
        return View(
            colour.reshape(*shape, 3), _bytes(depth).reshape(shape), things.reshape(shape[1:])
        )

    def _paint(
        self,
        planes: Array,
        data: mujoco.MjData,
        sights: list[tuple[Array, Array]],
        mirrored: list[Array],
    ) -> None:
        geoms, distance, normals = self._hits
        rays = np.stack([rays for _, rays in sights])
        points = rays * distance[..., None]
        for eye, (at, _) in enumerate(sights):
            points[eye] += at
        for eye, glass in enumerate(mirrored):
            points[eye, glass, 2] = 2 * MIRROR_HEIGHT - points[eye, glass, 2]
            rays[eye, glass, 2] *= -1
        hits = geoms.ravel(), distance.ravel(), normals.reshape(-1, 3)
        places = points.reshape(-1, 3), rays.reshape(-1, 3)
        self.surfaces.paint(planes.reshape(3, -1), data, hits, *places, self._lenses[0].pixel)

    def _reflect(self, data: mujoco.MjData, at: Array, rays: Array, hits: Hits) -> Array:
        """Lets the rays that hit the mirror go on. Returns which they are."""
        geoms, distance, normals = hits
        glass: Array = geoms == self.model.geom("mirror").id
        # What a mirror shows is what the eye's own image sees, from behind the glass.
        flip, height = np.array([1, 1, -1]), (0, 0, 2 * MIRROR_HEIGHT)
        seen = cast(self.model, data, flip * at + height, flip * rays[glass], _REFLECTED_GROUPS)
        geoms[glass], distance[glass], normals[glass] = seen
        return glass

    def _lit(self, geoms: Array, normals: Array, direction: Array, tint: Array) -> Array:
        """(channel, *geoms.shape) levels from 0 to 255."""
        shade = (normals @ ((1 - _AMBIENT) * direction)).astype(np.float32)
        np.abs(shade, out=shade)
        shade += _AMBIENT
        shade[geoms < 0] = 1.0
        # Plane by plane: numpy is slow along an axis of three.
        colours = (self.surfaces.colours * (255 * tint)[:, None]).astype(np.float32)
        planes: Array = colours.take(geoms, 1, mode="wrap")
        planes *= shade
        return planes


def _bytes(levels: Array) -> Array:
    """Rounds levels that are not negative, and uses them up."""
    levels += 0.5
    # Looking takes a fraction of the time of clipping.
    if not np.maximum.reduce(levels, None) < 256:
        np.minimum(levels, 255, out=levels)
    return levels.astype(np.uint8)


def gaze_wiring(survey: Survey, birth: mujoco.MjData, muscles: Muscles) -> tuple[Array, Array]:
    """The `gaze_axes` and `eye_motors` of a body plan."""
    model, count = survey.model, len(survey.motors)
    gaze_axes, eye_motors = np.zeros((count, 3)), np.zeros(count, bool)
    for camera in reversed(survey.cameras):
        carriers = survey.carriers(camera)
        for motor in np.flatnonzero(np.isin(survey.motor_parts, carriers)):
            # A motor that aims no hinge of the trunk still moves the view, in some unknown way.
            gaze_axes[motor] = 1e-6
            actuator, part = survey.actuators[motor], survey.motor_parts[motor]
            joint = model.actuator_trnid[actuator, 0]
            if (
                model.actuator_trntype[actuator] in JOINT_DRIVES
                and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE
                and not (survey.part_limb[part] or muscles.motors[motor].by_speed)
            ):
                low, high = muscles.lengths[motor]
                radians = (high - low) / 2 / model.actuator_gear[survey.outputs[motor], 0]
                axis = birth.xaxis[joint] @ birth.cam_xmat[camera].reshape(3, 3)
                gaze_axes[motor] = radians * axis
                eye_motors[motor] = part == carriers[0]
    return gaze_axes, eye_motors


def _is_on_limb(survey: Survey, camera: int) -> bool:
    return bool(survey.part_limb[survey.carriers(camera)].any())


def _geom_alphas(model: mujoco.MjModel) -> Array:
    alphas: Array = model.geom_rgba[:, 3].copy()
    default = (model.geom_matid >= 0) & (model.geom_rgba == (0.5, 0.5, 0.5, 1)).all(1)
    alphas[default] = model.mat_rgba[model.geom_matid[default], 3]
    return alphas
