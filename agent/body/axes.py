"""The axes of the recording that a body and its scene give, by name wherever they have names."""

import mujoco
import numpy as np

from uema.agent.body.survey import Survey
from uema.agent.body.world import World
from uema.agent.common.columns import Axis, distinct
from uema.agent.senses import column_of

#: A built-in scene has places for at least this many toys, each with a position and a quaternion.
_TOY_PLACES, _TOY_COORDINATES = 8, 7
_XYZ = ("x", "y", "z")


def world_axes(world: World, built_in: bool) -> dict[str, Axis]:
    """A built-in scene leaves room for more toys, and names none."""
    plan, survey = world.plan, world.survey
    pixels, places = plan.eye_pixels * (plan.eyes > 0), max(_TOY_PLACES, len(survey.toys))
    of_toys = sum(rig.coordinates for rig in world.rigging.rigs)
    spare = (_TOY_COORDINATES * places - of_toys) * built_in
    motors, parts = distinct(plan.motors), distinct(plan.parts)
    return {
        "height": pixels,
        "width": pixels,
        "colour": ("red", "green", "blue"),
        "xyz": _XYZ,
        "skin_site": _skin_sites(parts, plan.patch_part[plan.skin_patch].tolist()),
        "force": ("pressure", "shear_1", "shear_2"),
        "joint": distinct(_joints(survey)),
        "joint_reading": ("position", "speed", "torque"),
        "balance_reading": [f"{kind}_{axis}" for kind in survey.balance_sensors() for axis in _XYZ],
        "part": parts,
        "pose_reading": [*_XYZ, *(f"{own}_axis_{axis}" for own in "xz" for axis in _XYZ)],
        "actuator": motors,
        "efference_feature": [f"{m}.{each}" for each in ("trace", "speed", "lead") for m in motors],
        "limb": distinct(plan.limbs),
        "limb_end": distinct(parts[end] for end in plan.limb_ends),
        "origin_and_direction": ("origin", "direction"),
        "toy": places if built_in else distinct(survey.toys),
        "coordinate": world.model.nq + spare,
        **{f"{column_of(name)}_reading": count for name, count in plan.added_senses.items()},
    }


def _joints(survey: Survey) -> list[str]:
    model, names = survey.model, list[str]()
    for joint in survey.joints.tolist():
        name = model.joint(joint).name or f"joint {joint}"
        is_ball = model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_BALL.value
        names += [f"{name} {axis}" for axis in _XYZ] if is_ball else [name]
    return names


def _skin_sites(parts: tuple[str, ...], site_parts: list[int]) -> list[str]:
    """Each is named by its part, and numbered within it."""
    seen, names = np.zeros(len(parts), int), []
    for part in site_parts:
        names.append(f"{parts[part]}.{seen[part]}")
        seen[part] += 1
    return names
