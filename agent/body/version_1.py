"""The rules for the built-in MIMo, and for a body file that release 0.1.0 stored.

A life's arrays and all that it has learned depend on how its model was read, so these stay fixed.
"""

import mujoco
import numpy as np

from uema.agent.body import motor
from uema.agent.body.limbs import Skeleton
from uema.agent.body.transmission import JOINT_DRIVES
from uema.agent.common.readings import Array


def eyes(model: mujoco.MjModel, is_body: Array) -> list[int]:
    cameras = list(range(model.ncam))
    worn = [camera for camera in cameras if is_body[model.cam_bodyid[camera]]]
    fixed = [c for c in worn if model.cam_mode[c] == mujoco.mjtCamLight.mjCAMLIGHT_FIXED]
    return fixed or worn or cameras


def limb_roots(skeleton: Skeleton, cameras: list[int]) -> list[int]:
    """The trunk runs from the root to the eyes or first fork. Driven branches are limbs."""
    trunk = skeleton.carriers(cameras)
    for root in set(skeleton.branches[0]) - trunk:
        stem = skeleton.stem(root)
        # A body that never forks is one limb on no trunk.
        trunk |= set(stem) if skeleton.branches[stem[-1]] else set()
    return [part for on in trunk | {0} for part in skeleton.branches[on] if part not in trunk]


def read_motor(
    model: mujoco.MjModel, birth: mujoco.MjData, actuator: int, direct_torque: bool
) -> motor.Motor:
    """Plain motors become servos. Any other actuator takes its target as its control."""
    limited, gain = model.actuator_ctrllimited[actuator], model.actuator_gainprm[actuator, 0]
    span = np.array(model.actuator_ctrlrange[actuator] if limited else (-1.0, 1.0))
    plain, strength = motor.is_plain(model, actuator), motor.force_limits(model, actuator)
    if plain:
        strength = np.sort(span * gain).clip(*strength)
    full_force = np.abs(strength).max()
    if unlimited := not np.isfinite(full_force):
        full_force = max(abs(gain * np.ptp(span)), 1.0)
        strength = full_force * np.array([-1e3, 1e3])
    lengths, inertia, roam = _mechanics(model, birth, actuator)
    if plain and inertia > 0 and not direct_torque:
        motor.make_servo(model, actuator, full_force, lengths, inertia)
        span = lengths
    follows = model.actuator_biasprm[actuator, 1] == -model.actuator_gainprm[actuator, 0]
    start = motor.unit(birth.actuator_length[actuator] if follows else 0.0, span)
    rest = float(start * (not direct_torque))
    scales = unlimited and model.actuator_gaintype[actuator] in motor.LINEAR_GAINS
    return motor.Motor(actuator, span, lengths, strength, full_force, rest, roam, scales=scales)


def _mechanics(
    model: mujoco.MjModel, birth: mujoco.MjData, actuator: int
) -> tuple[Array, float, float]:
    """The actuator's range of lengths, the inertia it feels (0 if unknown) and its roam."""
    target, gear = model.actuator_trnid[actuator, 0], model.actuator_gear[actuator, 0]
    kind, roam, mobility = model.actuator_trntype[actuator], motor.ROAM, 0.0
    if kind in JOINT_DRIVES and model.jnt_type[target] >= mujoco.mjtJoint.mjJNT_SLIDE.value:
        turns = model.jnt_type[target] == mujoco.mjtJoint.mjJNT_HINGE
        free = birth.qpos[model.jnt_qposadr[target]] + np.array([-1, 1]) * (
            np.pi if turns else model.stat.extent / 2
        )
        span = model.jnt_range[target] if model.jnt_limited[target] else free
        mobility = model.dof_invweight0[model.jnt_dofadr[target]]
        roam = motor.roam_over(np.ptp(span)) if turns else roam
    elif kind == mujoco.mjtTrn.mjTRN_TENDON and model.tendon_limited[target]:
        span, mobility = model.tendon_range[target], model.tendon_invweight0[target]
    if gear and mobility:
        return np.sort(gear * span), 1 / (mobility * gear**2), roam
    return birth.actuator_length[actuator] + np.array([-1.0, 1.0]), 0.0, roam
