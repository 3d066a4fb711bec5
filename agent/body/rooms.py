"""Builds MIMo in a built-in room, with its toys."""

from functools import cache, partial

import mujoco
import numpy as np

from uema.agent.body import growth
from uema.agent.body.infant_frame import InfantFrame
from uema.agent.body.materials import Print, add_material
from uema.agent.body.mimo import build_mimo
from uema.agent.body.scenes import CARERS_HOLD, MIRROR_GROUP, MIRROR_HEIGHT, Scene
from uema.agent.body.toy_joints import add_toy, fasten, pose_toys
from uema.agent.body.toy_shapes import HANDY_SHAPES
from uema.agent.common.readings import Array
from uema.agent.scene_settings import SceneSettings
from uema.agent.toy_sets import BLUE, YELLOW

#: Degrees. Supine, with the hands held up in view and the knees drawn up.
RESTING_POSE = {
    "neck_nod": 12,
    "shoulder_swing": 74,
    "shoulder_raise": 75,
    "shoulder_twist": 0,
    "elbow": -42,
    "knuckles": -35,
    "hip_flex": -50,
    "hip_spread": -15,
    "knee": -60,
    "ankle_flex": -10,
}
#: Where the limbs lie on the floor with next to no effort.
SLEEPING_POSE = {
    "shoulder_swing": 0,
    "shoulder_raise": 15,
    "shoulder_twist": 0,
    "elbow": -15,
    "wrist_twist": -20,
    "knuckles": -40,
    "hip_flex": -10,
    "hip_spread": -5,
    "knee": -25,
    "ankle_flex": -10,
}
#: The crib's middle, half its inner width, and the height of its walls, in metres.
CRIB_MIDDLE, CRIB_HALF_WIDTH, WALL_HEIGHT = np.array([0.22, 0.0]), 0.7, 0.3
_PELVIS = np.array([0.37, 0, 0.066])
_PLANE = mujoco.mjtGeom.mjGEOM_PLANE
_FLOOR_COLOUR, _CEILING_COLOUR = (0.55, 0.62, 0.7, 1), (0.6, 0.62, 0.68, 1)
#: The light falls evenly on a plane, so without dapples all that is darker would be a toy.
_WALLPAPER = Print(YELLOW, BLUE, "waves", 2, is_dappled=True)


def build_room(settings: SceneSettings, field_of_view: float, months: float | None = None) -> Scene:
    """Without an age, the body is that of `anatomy.py`, and cannot grow."""
    model, toys = room_spec(settings, field_of_view, months).compile(), settings.all_toys
    pose = _posed(model, RESTING_POSE)
    pose_toys(model, pose, toys)
    usual_light, grows = float(settings.name == "playroom"), months is not None
    return Scene(
        model,
        pose,
        partial(build_room, settings, field_of_view),
        settings.name,
        toys,
        usual_light if settings.light_change is None else settings.light_change,
        settings.signals,
        settings.mirror,
        settings.tether,
        months,
        sleep_pose=_posed(model, SLEEPING_POSE) if grows else None,
        skin_sizes=_skin_sizes() if grows else None,
    )


def room_spec(settings: SceneSettings, field_of_view: float, months: float | None) -> mujoco.MjSpec:
    spec, is_held = build_mimo(field_of_view, months), settings.holds_pelvis
    pelvis = spec.body("pelvis")
    pelvis.pos, pelvis.alt.euler = growth.trunk_scale(months) * _PELVIS, (0, -90, 0)
    # A pelvis without a joint would count as world, and collide with its own children.
    weld = spec.add_equality(
        name="" if is_held else CARERS_HOLD,
        type=mujoco.mjtEq.mjEQ_WELD,
        objtype=mujoco.mjtObj.mjOBJ_BODY,
        name1="pelvis",
        solref=(0.01 if is_held else 0.04, 1),
        active=is_held,
    )
    if not is_held:
        # With a softer hold, or less leverage, the trunk lags and falls back on its front.
        weld.solimp[:2], weld.data[10] = 0.99, 3
    weld.data[:10] = 0  # No anchor or offset: it holds the pose that it is compiled in.
    floor = spec.worldbody.add_geom(type=_PLANE, size=(0, 0, 1), rgba=_FLOOR_COLOUR)
    ceiling = spec.worldbody.add_geom(
        type=_PLANE, size=(0, 0, 1), pos=(0, 0, 1.5), zaxis=(0, 0, -1), rgba=_CEILING_COLOUR
    )
    if settings.name == "toybox":
        paper = add_material(spec, _WALLPAPER, as_cube=False, repeat=(2, 2))
        for plane in (floor, ceiling):
            plane.material, plane.rgba = paper, np.ones(4)
    # Toys that have been put away are kept above it.
    ceiling.contype = ceiling.conaffinity = 0
    if not is_held:
        # The mat's softness counts, and not the skin's. A fall of a few centimetres does not hurt.
        floor.priority, floor.solref = 1, (0.05, 1)
        _add_walls(spec)
    if not is_held or any(toy.mesh or toy.shape in HANDY_SHAPES for toy in settings.all_toys):
        spec.option.impratio = 10  # Otherwise a toy creeps out of any grip within a second.
    frame = InfantFrame.at_birth(months)
    for toy in settings.all_toys:
        follows = toy.anchor == "infant" and months is not None
        position = frame.in_room(toy.position) if follows else np.array(toy.position)
        corded = is_held and settings.tether
        add_toy(spec, toy, position, not is_held or toy.scatter > 0, corded)
        fasten(spec, toy, corded)
    if settings.mirror:
        mirror = spec.worldbody.add_body(name="toy:mirror", pos=(0, 0, MIRROR_HEIGHT), mocap=True)
        mirror.add_geom(
            name="mirror", type=_PLANE, size=(0, 0, 1), zaxis=(0, 0, -1), rgba=(1, 1, 1, 0.1),
            group=MIRROR_GROUP, contype=0, conaffinity=0,
        )  # fmt: skip
    return spec


def _add_walls(spec: mujoco.MjSpec) -> None:
    half_thickness = 0.02
    for axis, side in np.ndindex(2, 2):
        centre, size = CRIB_MIDDLE.copy(), np.full(2, CRIB_HALF_WIDTH + 2 * half_thickness)
        centre[axis] += (2 * side - 1) * (CRIB_HALF_WIDTH + half_thickness)
        size[axis] = half_thickness
        spec.worldbody.add_geom(
            type=mujoco.mjtGeom.mjGEOM_BOX,
            size=(*size, WALL_HEIGHT / 2),
            pos=(*centre, WALL_HEIGHT / 2),
            rgba=(0.62, 0.66, 0.72, 1),
            friction=(0.5, 0.005, 0.0001),
            priority=1,
        )


def _posed(model: mujoco.MjModel, degrees: dict[str, int]) -> Array:
    pose: Array = model.qpos0.copy()
    for joint in range(model.njnt):
        name = model.joint(joint).name.removeprefix("left_").removeprefix("right_")
        if name in degrees:
            pose[model.jnt_qposadr[joint]] = np.radians(degrees[name])
    return pose


@cache
def _skin_sizes() -> Array:
    return np.array(build_mimo().compile().geom_rbound)
