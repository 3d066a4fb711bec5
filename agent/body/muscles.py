"""Turns commands into controls, within limits that tire."""

import mujoco
import numpy as np

from uema.agent.body import version_1
from uema.agent.body.actuators import Actuator
from uema.agent.body.motor import unit
from uema.agent.body.scenes import Scene
from uema.agent.body.survey import Survey
from uema.agent.common.readings import TARGET_STEP, Array, Arrays, clipped, moved_target
from uema.agent.common.vocabulary import TICK_SECONDS

#: Seconds in which full effort tires a motor, and in which rest restores it.
TIRING_SECONDS, RECOVERY_SECONDS = 120.0, 40.0
LEAST_CAPACITY = 0.3
#: How far a target may run ahead of a wheel, in half turns. At 1 it would pull backward.
LONGEST_LEAD = 0.75


class Muscles:
    """All the motors of a body: their targets, in [-1, 1], and their wear."""

    def __init__(
        self, survey: Survey, data: mujoco.MjData, scene: Scene, direct_torque: bool
    ) -> None:
        """`data` is in the state of birth, and is the state that is driven from then on."""
        model = self.model = survey.model
        self.data, self.direct_torque = data, direct_torque
        self._actuators = survey.actuators.astype(np.intp)
        self._outputs = survey.outputs.astype(np.intp)
        motors = self.motors = [
            version_1.read_motor(model, data, actuator, direct_torque)
            if scene.version == 1
            else Actuator(model, data, actuator, output).as_motor(
                scene.keyframe_gives, direct_torque
            )
            for actuator, output in zip(survey.actuators, survey.outputs, strict=True)
        ]

        def each(field: str) -> Array:
            return np.array([getattr(motor, field) for motor in motors])

        self.span, self.lengths, self.roam = each("span"), each("lengths"), each("roam")
        self.strength, self.full_force = each("strength"), each("full_force")
        self._controls, self._neutral = each("control").astype(np.intp), each("neutral")
        self._by_speed, self._endless, self._scaled, self._muscles = (
            np.flatnonzero(each(field)) for field in ("by_speed", "endless", "scales", "is_muscle")
        )
        self._limited = np.flatnonzero(np.isfinite(self.strength).all(1))
        self._limited_actuators = self._actuators[self._limited]
        self._limits = self.strength[self._limited]
        model.actuator_forcelimited[self._limited_actuators] = True
        self._low, self._width = self.span[:, 0].copy(), self.span[:, 1] - self.span[:, 0]
        self._full_load = np.maximum(self.full_force, 1e-12)
        self._gains, self._biases = model.actuator_gainprm.copy(), model.actuator_biasprm.copy()
        self.rest: Array = each("rest").clip(-1, 1).astype(np.float16)
        self.target: Array = self.rest.copy()
        self.capacity: Array = np.ones(len(motors))
        #: The last command, and the recent size of commands, from 0 to 1.
        self.executed: Array = np.zeros(len(motors), np.float16)
        self.activity = 0.0

    def targets_of(self, pose: Array) -> Array:
        """The targets that hold this `qpos`, where every motor turns one hinge."""
        joints = self.model.actuator_trnid[self._actuators, 0]
        angles = unit(pose[self.model.jnt_qposadr[joints]], self.lengths)
        return self.rest if self.direct_torque else angles

    def state(self) -> Arrays:
        return {
            "target": self.target.copy(),
            "capacity": self.capacity.copy(),
            "executed": self.executed.copy(),
            "activity": np.array(self.activity),
        }

    def restore(self, state: Arrays) -> None:
        self.target, self.capacity = state["target"].copy(), state["capacity"].copy()
        self.executed, self.activity = state["executed"].copy(), float(state["activity"])

    def can_weaken(self) -> Array:
        return np.isin(range(len(self.motors)), np.r_[self._limited, self._scaled, self._muscles])

    def weaken(self, weakness: Array) -> None:
        """A lower limit alone would change nothing in a motor that stays below it."""
        actuators, left = self._actuators[self._scaled], 1 - weakness[self._scaled, None]
        self.model.actuator_gainprm[actuators] = self._gains[actuators] * left
        self.model.actuator_biasprm[actuators] = self._biases[actuators] * left

    def target_after(self, target: Array, motor: Array) -> Array:
        moved = moved_target(target, motor, self.direct_torque)
        if len(endless := self._endless):
            pose = self._endless_pose()
            lead = _wrapped(target[endless] - pose) + TARGET_STEP * motor[endless]
            moved[endless] = _wrapped(pose + clipped(lead, LONGEST_LEAD))
        return clipped(moved, 1).astype(np.float16)

    def command(self, motor: Array) -> None:
        self.target = self.target_after(self.target, motor)
        self.executed = motor.astype(np.float16)
        self.activity += TICK_SECONDS * (float(np.abs(motor).sum()) / len(motor) - self.activity)

    def tense(self, data: mujoco.MjData, share: Array) -> None:
        """Pull toward the targets, with that share of each motor's strength at most."""
        self.aim(data)
        self.limit(share)

    @property
    def aim_follows_pose(self) -> bool:
        return len(self._endless) > 0

    def aim(self, data: mujoco.MjData, flexing: Array | None = None) -> None:
        """A reflex takes each motor's aim the share `flexing` of the way to its lowest."""
        target = self.target.astype(float)
        if flexing is not None:
            target -= flexing * (target + 1)
        if len(self._endless):
            pose = self._endless_pose()
            target[self._endless] = pose + _wrapped(target[self._endless] - pose)
        if self.direct_torque:
            low, high = self.span.T
            room = np.where(target < 0, self._neutral - low, high - self._neutral)
            data.ctrl[self._controls] = self._neutral + target * room
        else:
            data.ctrl[self._controls] = self._low + (target + 1) / 2 * self._width

    def limit(self, share: Array) -> None:
        model, limits = self.model, self._limits * share[self._limited][:, None]
        model.actuator_forcerange[self._limited_actuators] = limits
        if len(self._muscles):
            muscles = self._actuators[self._muscles]
            # The peak active force. A muscle's passive stretch does not tire.
            model.actuator_gainprm[muscles, 2] = self._gains[muscles, 2] * share[self._muscles]

    def tire(self, data: mujoco.MjData, healing: float) -> None:
        load = data.actuator_force[self._outputs] / self._full_load
        if len(self._muscles):
            load[self._muscles] = data.ctrl[self._controls[self._muscles]]
        effort = np.minimum(load**2, 1)
        recovery = healing * (1 - self.capacity) / RECOVERY_SECONDS
        change = recovery - effort * self.capacity / TIRING_SECONDS
        self.capacity = np.minimum(
            np.maximum(self.capacity + TICK_SECONDS * change, LEAST_CAPACITY), 1
        )

    def achieved_pose(self, data: mujoco.MjData) -> Array:
        """Where each motor is, in the units of its target."""
        reached = data.actuator_length[self._outputs]
        if len(self._by_speed):
            reached[self._by_speed] = data.actuator_velocity[self._outputs[self._by_speed]]
        pose = unit(reached, self.lengths)
        if len(self._endless):
            pose[self._endless] = _wrapped(pose[self._endless])
        return clipped(pose, 4)

    def _endless_pose(self) -> Array:
        """Not wrapped. It is taken from `qpos`, since MuJoCo's lengths lag a step or a restore."""
        model, endless = self.model, self._endless
        joints = model.actuator_trnid[self._actuators[endless], 0]
        gears = model.actuator_gear[self._outputs[endless], 0]
        return unit(gears * self.data.qpos[model.jnt_qposadr[joints]], self.lengths[endless])


def _wrapped(values: Array) -> Array:
    return np.asarray((values + 1) % 2 - 1)
