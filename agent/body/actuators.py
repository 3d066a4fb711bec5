"""Reads each actuator of a body file as a motor: what its control means, and its real limits."""

from dataclasses import replace

import mujoco
import numpy as np

from uema.agent.body import motor
from uema.agent.body.motor import Motor
from uema.agent.body.transmission import transmission
from uema.agent.common.readings import Array

_GAIN, _BIAS, _DYNAMICS = mujoco.mjtGain, mujoco.mjtBias, mujoco.mjtDyn
_FILTERS = (_DYNAMICS.mjDYN_FILTER.value, _DYNAMICS.mjDYN_FILTEREXACT.value)
_SETPOINT_GAINS = (_GAIN.mjGAIN_PID.value, _GAIN.mjGAIN_DCMOTOR.value)


def label(model: mujoco.MjModel, actuator: int) -> str:
    return mujoco.mj_id2name(model, mujoco.mjtObj.mjOBJ_ACTUATOR, actuator) or f"motor {actuator}"


def commanded(model: mujoco.MjModel) -> list[int]:
    """The actuators that have a control, and that the model does not switch off."""
    if model.opt.disableflags & mujoco.mjtDisableBit.mjDSBL_ACTUATION.value:
        return []
    off = [group for group in range(31) if model.opt.disableactuator >> group & 1]
    used = (model.actuator_ctrlnum > 0) & ~np.isin(model.actuator_group, off)
    return [int(actuator) for actuator in np.flatnonzero(used)]


class Actuator:
    """One output of an actuator, with the control that drives it: the first, if it has several."""

    def __init__(
        self, model: mujoco.MjModel, birth: mujoco.MjData, actuator: int, output: int
    ) -> None:
        self.model, self.birth, self.id = model, birth, actuator
        self.control = model.actuator_ctrladr[actuator] + output - model.actuator_outadr[actuator]
        self.output, self.length = output, float(birth.actuator_length[output])
        self.gain_type = model.actuator_gaintype[actuator]
        self.dynamics = model.actuator_dyntype[actuator]
        self.gain = float(model.actuator_gainprm[actuator, 0])
        biased = model.actuator_biastype[actuator] != _BIAS.mjBIAS_NONE
        self.bias = model.actuator_biasprm[actuator, :3] * biased
        self.drive = transmission(model, birth, actuator, output)
        self.controls = _if_any(model.actuator_ctrlrange[self.control])
        #: Its own `forcerange`, and that within the `actuatorfrcrange` of what it drives.
        own = motor.force_limits(model, actuator)
        self.limits = own.clip(*self.drive.force_limits)
        self.strength = own if self.drive.shared else self.limits

    def as_motor(self, keyframe_gives: tuple[str, ...], direct_torque: bool) -> Motor:
        """May change the model, to make a servo, and the state of birth, to hold its pose."""
        self._refuse_unsupported()
        if self.gain_type == _GAIN.mjGAIN_MUSCLE:
            found = self._muscle()
        elif (setpoint := self._setpoint()) is None:
            found = self._force()
            is_plain = motor.is_plain(self.model, self.id) and not self._is_plugin
            if is_plain and self.drive.inertia and not direct_torque:
                return self._servo(found)
        elif setpoint[0] == "vel":
            found = self._velocity(*setpoint[1:])
        elif self.dynamics == _DYNAMICS.mjDYN_INTEGRATOR:
            found = self._integrator(*setpoint[1:], "act" in keyframe_gives)
        else:
            found = self._position(*setpoint[1:], keyframe_gives)
        if not direct_torque:
            return found
        start = self.birth.ctrl[self.control] - found.neutral
        room = abs(found.span[int(start > 0)] - found.neutral)
        return replace(found, rest=start / room if room else 0.0, endless=False)

    def _refuse_unsupported(self) -> None:
        model, why = self.model, None
        if (
            self.gain_type == _GAIN.mjGAIN_USER
            or self.dynamics == _DYNAMICS.mjDYN_USER
            or model.actuator_biastype[self.id] == _BIAS.mjBIAS_USER
        ) and not self._is_plugin:
            why = 'its type "user" needs a callback'
        elif self.gain_type == _GAIN.mjGAIN_SO3 and model.actuator_ctrlnum[self.id] > 3:
            why = 'it takes a quaternion; give it input="expmap"'
        elif self.controls is None and self._is_plugin:
            why = "the range of a plugin's control is unknown; give it a ctrlrange"
        elif self.controls is None and self._is_dc_motor and self._input != "pos":
            why = f"the range of its input {self._input!r} is unknown; give it a ctrlrange"
        if why:
            raise ValueError(f"the actuator {label(model, self.id)!r} is not supported: {why}")

    @property
    def _is_plugin(self) -> bool:
        return bool(self.model.actuator_plugin[self.id] >= 0)

    @property
    def _is_dc_motor(self) -> bool:
        return bool(self.gain_type == _GAIN.mjGAIN_DCMOTOR)

    @property
    def _input(self) -> str:
        return str(mujoco.mj_actuatorInputName(self.model, self.id, 0))

    def _setpoint(self) -> tuple[str, float, float] | None:
        """If it comes to rest at a `pos` or `vel` of scale * control + offset: those three."""
        if self.gain_type in _SETPOINT_GAINS:
            return (self._input, 1.0, 0.0) if self._input in ("pos", "vel") else None
        if self.gain and self.gain_type in (_GAIN.mjGAIN_FIXED.value, _GAIN.mjGAIN_SO3.value):
            for kind, feedback in zip(("pos", "vel"), -self.bias[1:], strict=True):
                if feedback > 0:
                    return kind, self.gain / feedback, self.bias[0] / feedback
        return None

    def _motor(self, span: Array, lengths: Array | None, usual_force: float) -> Motor:
        """`usual_force` counts as full effort where the model has no lower limit."""
        if lengths is None:
            lengths = _if_any(self.model.actuator_lengthrange[self.output])
        lengths = self.drive.reach if lengths is None else lengths
        return Motor(
            int(self.control),
            span,
            self.drive.around(self.length) if lengths is None else lengths,
            self.strength,
            min(np.abs(self.limits).max(), np.inf if self._is_dc_motor else usual_force),
            float(motor.unit(self.birth.ctrl[self.control], span)),
            motor.ROAM,
            scales=self.gain_type in motor.LINEAR_GAINS and not self._is_plugin,
        )

    def _roam(self, lengths: Array) -> float:
        per_radian = self.drive.per_radian
        return motor.roam_over(np.ptp(lengths) / per_radian) if per_radian else motor.ROAM

    def _span(self, otherwise: Array | tuple[float, float]) -> Array:
        return np.sort(otherwise) if self.controls is None else self.controls

    def _muscle(self) -> Motor:
        gains = self.model.actuator_gainprm[self.id]
        if gains[2] < 0:
            # MuJoCo's own rule for a peak force that is left out. Wear needs it as a number.
            gains[2] = gains[3] / max(self.model.actuator_acc0[self.output], mujoco.mjMINVAL)
        found = self._motor(self._span((0.0, 1.0)).clip(0, 1), None, gains[2])
        # It rests at one end of its range, and may need all of it to lift its load.
        return replace(found, is_muscle=True, roam=2.0)

    def _force(self) -> Motor:
        """The control is a force, or something that the model alone knows the meaning of."""
        in_proportion = (
            self.gain_type == _GAIN.mjGAIN_FIXED
            and self.gain
            and not (self.bias.any() or self._is_plugin)
            and self.dynamics in (_DYNAMICS.mjDYN_NONE.value, *_FILTERS)
        )
        if not in_proportion:
            found = self._motor(self._span((-1.0, 1.0)), None, np.inf)
            return replace(found, assumed=self.controls is None)
        forces = np.sort(self.gain * self._span(motor.UNLIMITED)).clip(*self.limits)
        assumed = not np.isfinite(forces).all()
        span = np.array([-1.0, 1.0]) if assumed else np.sort(forces / self.gain)
        found = self._motor(span, None, np.abs(span * self.gain).max())
        return replace(found, strength=forces, assumed=assumed)

    def _servo(self, plain: Motor) -> Motor:
        drive = self.drive
        lengths = drive.around(self.length) if drive.reach is None else drive.reach
        stiffness = motor.make_servo(
            self.model, self.id, plain.full_force, lengths, drive.inertia, drive.damping
        )
        # The keyframe's control is the force that holds its pose.
        force = np.clip(self.gain * self.birth.ctrl[self.control], *plain.strength)
        self.model.actuator_biasprm[self.id, 0] = force
        if samples := self.model.actuator_history[self.id, 0]:
            # Delayed controls are now lengths too, and the zeros of a reset would jerk it.
            held = np.full(samples, self.length)
            mujoco.mj_initCtrlHistory(self.model, self.birth, self.id, None, held)
        spring_force = stiffness * motor.FULL_FORCE_ERROR * np.ptp(lengths) / 2
        return replace(
            plain,
            span=lengths,
            lengths=lengths,
            full_force=max(spring_force, plain.full_force) if plain.assumed else plain.full_force,
            rest=float(motor.unit(self.length, lengths)),
            roam=self._roam(lengths),
            endless=drive.endless,
            assumed=False,
        )

    def _position(self, scale: float, offset: float, keyframe_gives: tuple[str, ...]) -> Motor:
        birth, reach = self.birth, self.drive.reach
        if "ctrl" not in keyframe_gives:
            birth.ctrl[self.control] = (self.length - offset) / scale
        start = float(np.clip(birth.ctrl[self.control], *self._span(motor.UNLIMITED)))
        birth.ctrl[self.control] = start
        if self.dynamics in _FILTERS and "act" not in keyframe_gives:
            birth.act[self.model.actuator_actadr[self.id]] = start
        span = self._span((self.drive.around(scale * start + offset) - offset) / scale)
        if reach is not None:
            # A control beyond the joint's range only presses it against its limit.
            within = np.sort((reach - offset) / scale).clip(*self._span(motor.UNLIMITED))
            if np.ptp(within):
                span = np.array([min(within[0], start), max(within[1], start)])
        lengths = scale * span + offset
        found = self._motor(span, lengths, abs(self.bias[1]) * np.ptp(lengths))
        endless = self.drive.endless and self.controls is None and (scale, offset) == (1, 0)
        return replace(found, neutral=start, roam=self._roam(lengths), endless=endless)

    def _velocity(self, scale: float, offset: float) -> Motor:
        # Without a range: a turn, or the width of the scene, each second.
        span = self._span((2 * self.drive.around(0) - offset) / scale)
        speeds = scale * span + offset
        found = self._motor(span, speeds, abs(self.bias[2]) * np.ptp(speeds))
        return replace(found, by_speed=True)

    def _integrator(self, scale: float, offset: float, act_given: bool) -> Motor:
        """The control is the speed of a position setpoint."""
        if not act_given:
            axis = self.output - self.model.actuator_outadr[self.id]
            setpoint = (self.length - offset) / scale
            self.birth.act[self.model.actuator_actadr[self.id] + axis] = setpoint
        found = self._velocity(scale, 0.0)
        force = 2 * abs(self.bias[1]) * self.drive.half_range
        return replace(found, full_force=min(np.abs(self.limits).max(), force))


def _if_any(span: Array) -> Array | None:
    """MuJoCo leaves a range that was not given as (0, 0)."""
    return span.copy() if span[0] < span[1] else None
