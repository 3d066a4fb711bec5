"""Builds MIMo in MuJoCo from the table of measurements."""

from dataclasses import replace

import mujoco
import numpy as np

from uema.agent.body import anatomy, growth
from uema.agent.body.anatomy import Hinge, Segment, Solid, Vector

SKIN_COLOUR = (0.93, 0.72, 0.56, 1.0)
SHAPES = {
    "sphere": mujoco.mjtGeom.mjGEOM_SPHERE,
    "capsule": mujoco.mjtGeom.mjGEOM_CAPSULE,
    "cylinder": mujoco.mjtGeom.mjGEOM_CYLINDER,
    "box": mujoco.mjtGeom.mjGEOM_BOX,
}


def build_mimo(field_of_view: float = 60, months: float | None = None) -> mujoco.MjSpec:
    """MIMo alone, upright at the origin, with a free pelvis. Each motor's control is its torque.

    Without an age, it has the table's own measurements.
    """
    spec = mujoco.MjSpec()
    spec.modelname = "mimo"
    spec.option.timestep = 0.005
    spec.option.cone = mujoco.mjtCone.mjCONE_ELLIPTIC
    for segment in _segments(months):
        _add_segment(spec, segment)
    spec.body("pelvis").add_freejoint(name="pelvis")
    pupil, inner_ear = growth.head_scale(months) * np.array([anatomy.PUPIL, anatomy.INNER_EAR])
    for side in ("left", "right"):
        spec.body(f"{side}_eye").add_camera(
            name=f"eye_{side}", pos=pupil, quat=(0.5, 0.5, -0.5, -0.5), fovy=field_of_view
        )
        spec.add_exclude(bodyname1=f"{side}_eye", bodyname2="chest")
        # A flexed thigh sinks into the soft belly.
        spec.add_exclude(bodyname1=f"{side}_leg", bodyname2="belly")
    # Without friction, the chest slides over the pelvis in a deep bend.
    spec.add_pair(geomname1="pelvis_0", geomname2="chest_0", condim=1)
    for first, second, weight, bound in anatomy.LINKAGES:
        linkage = spec.add_tendon(limited=True, range=(-bound, bound))
        linkage.wrap_joint(first, 1.0)
        linkage.wrap_joint(second, weight)
    spec.body("head").add_site(name="inner_ear", pos=inner_ear)
    for kind in (mujoco.mjtSensor.mjSENS_ACCELEROMETER, mujoco.mjtSensor.mjSENS_GYRO):
        spec.add_sensor(type=kind, objtype=mujoco.mjtObj.mjOBJ_SITE, objname="inner_ear")
    return spec


def _segments(months: float | None) -> list[Segment]:
    segments, *paired = (
        [segment if months is None else growth.grown(segment, months) for segment in group]
        for group in (anatomy.MIDLINE, anatomy.EYE, anatomy.ARM, anatomy.LEG)
    )
    for limb in paired:
        own = {segment.name for segment in limb}
        for side in ("left", "right"):
            for left in limb:
                segment = left if side == "left" else _mirror(left)
                segments.append(
                    replace(
                        segment,
                        name=f"{side}_{segment.name}",
                        parent=f"{side}_{left.parent}" if left.parent in own else left.parent,
                        hinges=tuple(replace(h, name=f"{side}_{h.name}") for h in segment.hinges),
                    )
                )
    return segments


def _mirror(segment: Segment) -> Segment:
    """Reflect in the midline plane, so that equal angles give mirrored poses."""

    def point(p: Vector) -> Vector:
        return (p[0], -p[1], p[2]) if segment.reflects_offsets else p

    return replace(
        segment,
        offset=point(segment.offset),
        roll=-segment.roll,
        solids=tuple(replace(solid, centre=point(solid.centre)) for solid in segment.solids),
        hinges=tuple(
            replace(h, axis=(-h.axis[0], h.axis[1], -h.axis[2]), pivot=point(h.pivot))
            for h in segment.hinges
        ),
    )


def _add_segment(spec: mujoco.MjSpec, segment: Segment) -> None:
    parent = spec.body(segment.parent) if segment.parent else spec.worldbody
    body = parent.add_body(name=segment.name, pos=segment.offset, euler=(segment.roll, 0, 0))
    for number, solid in enumerate(segment.solids):
        _add_solid(body, f"{segment.name}_{number}", solid)
    for hinge in segment.hinges:
        _add_hinge(spec, body, hinge)


def _add_solid(body: mujoco.MjsBody, name: str, solid: Solid) -> None:
    body.add_geom(
        name=name,
        type=SHAPES[solid.shape],
        size=(*solid.half_sizes, 0, 0)[:3],
        mass=solid.mass,
        pos=solid.centre,
        zaxis=solid.along,
        friction=solid.friction,
        rgba=SKIN_COLOUR,
        solref=(0.005, 1),
        solimp=(0.95, 0.99, 0.001, 0.5, 1),
    )


def _add_hinge(spec: mujoco.MjSpec, body: mujoco.MjsBody, hinge: Hinge) -> None:
    stiffness, damping, dry_friction, armature = hinge.tissue
    body.add_joint(
        name=hinge.name,
        axis=hinge.axis,
        pos=hinge.pivot,
        range=hinge.span,
        springref=hinge.slack,
        stiffness=stiffness,
        damping=damping,
        frictionloss=dry_friction,
        armature=armature,
        solimp_limit=(0.98, 0.99, 0.001, 0.5, 1),
    )
    if hinge.torque:
        spec.add_actuator(
            name=hinge.name,
            target=hinge.name,
            trntype=mujoco.mjtTrn.mjTRN_JOINT,
            ctrlrange=hinge.torque,
        )
