"""Turns commands into torque: a spring and damper toward each target, clipped tiring limits."""

import mujoco
import numpy as np

from uema.agent.body.survey import JOINT_DRIVES, Survey
from uema.agent.readings import TARGET_STEP, Array, clipped
from uema.agent.vocabulary import TICK_SECONDS

#: A motor gives its full force at this share of its half range from the target.
FULL_FORCE_ERROR = 0.3
#: Radians a second: the slowest that a spring may pull its own joint.
SLOWEST_RESPONSE = 25.0
#: Seconds in which full effort tires a motor, and in which rest restores it.
TIRING_SECONDS, RECOVERY_SECONDS = 120.0, 40.0
LEAST_CAPACITY = 0.3
#: The farthest that babbling turns a joint from rest, in radians.
ROAM_RADIANS = 0.55


class Muscles:
    """Plain motors become servos. Any other actuator takes its target as its control."""

    def __init__(self, survey: Survey, birth: mujoco.MjData, direct_torque: bool) -> None:
        model = self.model = survey.model
        self.direct_torque = direct_torque
        controls = np.where(model.actuator_ctrllimited[:, None], model.actuator_ctrlrange, [-1, 1])
        plain = (
            (model.actuator_gaintype == mujoco.mjtGain.mjGAIN_FIXED)
            & (model.actuator_biastype == mujoco.mjtBias.mjBIAS_NONE)
            & (model.actuator_dyntype == mujoco.mjtDyn.mjDYN_NONE)
        )
        limits = np.where(
            model.actuator_forcelimited[:, None], model.actuator_forcerange, [-np.inf, np.inf]
        )
        pushes = np.sort(controls * model.actuator_gainprm[:, :1], axis=1)
        self.lengths, inertia, self.roam = _mechanics(model, birth)
        reach = np.abs(model.actuator_gainprm[:, :1] * np.ptp(controls, axis=1, keepdims=True))
        self.strength: Array = np.where(plain[:, None], pushes.clip(*limits.T[..., None]), limits)
        self.full_force: Array = np.abs(self.strength).max(1)
        unlimited = ~np.isfinite(self.full_force)
        self.full_force[unlimited] = np.maximum(reach[unlimited, 0], 1.0)
        self.strength[unlimited] = self.full_force[unlimited, None] * [-1e3, 1e3]

        servo = plain & (inertia > 0) & (not direct_torque)
        self._make_servos(servo, inertia)
        self.span: Array = np.where(servo[:, None], self.lengths, controls)
        model.actuator_forcelimited[:] = True
        follows = servo | (model.actuator_biasprm[:, 1] == -model.actuator_gainprm[:, 0])
        start = _unit(np.where(follows, birth.actuator_length, 0.0), self.span)
        self.rest: Array = (start * (not direct_torque)).clip(-1, 1).astype(np.float16)
        self.target: Array = self.rest.copy()
        self.capacity: Array = np.ones(model.nu)
        #: The last command, and the recent size of commands, from 0 to 1.
        self.executed: Array = np.zeros(model.nu, np.float16)
        self.activity = 0.0

    def _make_servos(self, servo: Array, inertia: Array) -> None:
        model, inertia = self.model, inertia[servo]
        half_range = np.ptp(self.lengths[servo], axis=1) / 2
        # The upper bound keeps the explicit spring stable at the model's own time step.
        stiffness = np.minimum(
            np.maximum(
                self.full_force[servo] / (FULL_FORCE_ERROR * half_range),
                inertia * SLOWEST_RESPONSE**2,
            ),
            inertia * (0.3 / model.opt.timestep) ** 2,
        )
        model.actuator_biastype[servo] = mujoco.mjtBias.mjBIAS_AFFINE
        model.actuator_gainprm[servo, 0] = stiffness
        model.actuator_biasprm[servo, 0] = 0
        model.actuator_biasprm[servo, 1] = -stiffness
        model.actuator_biasprm[servo, 2] = -1.8 * np.sqrt(stiffness * inertia)
        model.actuator_ctrllimited[servo] = False

    def target_after(self, target: Array, motor: Array) -> Array:
        moved = motor if self.direct_torque else target + TARGET_STEP * motor
        return clipped(moved, 1).astype(np.float16)

    def command(self, motor: Array) -> None:
        self.target = self.target_after(self.target, motor)
        self.executed = motor.astype(np.float16)
        self.activity += TICK_SECONDS * (float(np.abs(motor).sum()) / len(motor) - self.activity)

    def tense(self, data: mujoco.MjData, share: Array) -> None:
        """Pull toward the targets, with that share of each motor's strength at most."""
        target = self.target.astype(float)
        low, high = self.span.T
        if self.direct_torque:
            data.ctrl[:] = np.where(target < 0, -target * low, target * high)
        else:
            data.ctrl[:] = low + (target + 1) / 2 * (high - low)
        self.model.actuator_forcerange[:] = self.strength * share[:, None]

    def tire(self, data: mujoco.MjData, healing: float) -> None:
        effort = np.minimum((data.actuator_force / np.maximum(self.full_force, 1e-12)) ** 2, 1)
        recovery = healing * (1 - self.capacity) / RECOVERY_SECONDS
        change = recovery - effort * self.capacity / TIRING_SECONDS
        self.capacity = (self.capacity + TICK_SECONDS * change).clip(LEAST_CAPACITY, 1)

    def achieved_pose(self, data: mujoco.MjData) -> Array:
        """Where each motor is, in the units of its target."""
        return clipped(_unit(data.actuator_length, self.lengths), 4)


def _unit(value: Array, span: Array) -> Array:
    result: Array = 2 * (value - span[:, 0]) / np.maximum(span[:, 1] - span[:, 0], 1e-12) - 1
    return result


def _mechanics(model: mujoco.MjModel, birth: mujoco.MjData) -> tuple[Array, Array, Array]:
    """Each actuator's range of lengths, the inertia it feels (0 if unknown) and its roam."""
    lengths = birth.actuator_length[:, None] + np.array([-1.0, 1.0])
    inertia, roam = np.zeros(model.nu), np.full(model.nu, 0.5)
    for motor, (target, _) in enumerate(model.actuator_trnid):
        gear, kind = model.actuator_gear[motor, 0], model.actuator_trntype[motor]
        if kind in JOINT_DRIVES and model.jnt_type[target] >= mujoco.mjtJoint.mjJNT_SLIDE.value:
            turns = model.jnt_type[target] == mujoco.mjtJoint.mjJNT_HINGE
            free = birth.qpos[model.jnt_qposadr[target]] + np.array([-1, 1]) * (
                np.pi if turns else model.stat.extent / 2
            )
            span = model.jnt_range[target] if model.jnt_limited[target] else free
            mobility = model.dof_invweight0[model.jnt_dofadr[target]]
            roam[motor] = min(0.5, 2 * ROAM_RADIANS / np.ptp(span)) if turns else 0.5
        elif kind == mujoco.mjtTrn.mjTRN_TENDON and model.tendon_limited[target]:
            span, mobility = model.tendon_range[target], model.tendon_invweight0[target]
        else:
            continue
        if gear and mobility:
            lengths[motor], inertia[motor] = np.sort(gear * span), 1 / (mobility * gear**2)
    return lengths, inertia, roam
