"""What one entry of a command drives, and the servo that a plain motor is made into."""

from dataclasses import dataclass

import mujoco
import numpy as np

from uema.agent.common.readings import Array

#: A motor gives its full force at this share of its half range from the target.
FULL_FORCE_ERROR = 0.3
#: Radians a second: the slowest that a spring may pull its own joint.
SLOWEST_RESPONSE = 25.0
#: The farthest that babbling turns a joint from rest, in radians, and any target from rest.
ROAM_RADIANS, ROAM = 0.55, 0.5
UNLIMITED = (-np.inf, np.inf)
#: The kinds of actuator whose force is in proportion to its gain and bias parameters.
LINEAR_GAINS = tuple(
    getattr(mujoco.mjtGain, f"mjGAIN_{kind}").value for kind in ("FIXED", "AFFINE", "PID", "SO3")
)


@dataclass(frozen=True)
class Motor:
    """One force output of an actuator. Ranges are (low, high), in the actuator's own units."""

    #: Its place in MuJoCo's `ctrl`, and the controls that targets of -1 and 1 stand for.
    control: int
    span: Array
    #: The lengths at which `pose` is -1 and 1, or the speeds if it is commanded `by_speed`.
    lengths: Array
    #: The least and most force, which may be infinite, and the force that counts as full effort.
    strength: Array
    full_force: float
    #: Its target at birth, and how far babbling takes it from there.
    rest: float
    roam: float
    #: The control that a command of 0 stands for under torque control. Adding -0.0 changes no bit.
    neutral: float = -0.0
    by_speed: bool = False
    #: Whether its joint has no limits, so that its target and pose wrap from 1 to -1.
    endless: bool = False
    is_muscle: bool = False
    #: Whether weakness scales its gains, and not only its limits.
    scales: bool = False
    #: Whether the model sets no bound on its control, so that 1 was taken for one.
    assumed: bool = False


def make_servo(
    model: mujoco.MjModel,
    actuator: int,
    full_force: float,
    lengths: Array,
    inertia: float,
    damping: float = 0.0,
) -> float:
    """Make the control a length that a spring and damper pull toward. Returns the stiffness."""
    half_range, step = np.ptp(lengths) / 2, model.opt.timestep
    wanted = max(
        full_force / (FULL_FORCE_ERROR * half_range),
        inertia * SLOWEST_RESPONSE**2,
        damping * SLOWEST_RESPONSE,
    )
    # The bound keeps the explicit spring stable at the model's own time step.
    stiffness = min(wanted, inertia * (0.3 / step) ** 2 + damping * 0.3 / step)
    model.actuator_biastype[actuator] = mujoco.mjtBias.mjBIAS_AFFINE
    model.actuator_gainprm[actuator, 0] = stiffness
    model.actuator_biasprm[actuator, :3] = 0, -stiffness, -1.8 * np.sqrt(stiffness * inertia)
    model.actuator_ctrllimited[model.actuator_ctrladr[actuator]] = False
    return float(stiffness)


def is_plain(model: mujoco.MjModel, actuator: int) -> bool:
    """Whether its force is simply its control times a gain."""
    return bool(
        model.actuator_gaintype[actuator] == mujoco.mjtGain.mjGAIN_FIXED
        and model.actuator_biastype[actuator] == mujoco.mjtBias.mjBIAS_NONE
        and model.actuator_dyntype[actuator] == mujoco.mjtDyn.mjDYN_NONE
    )


def force_limits(model: mujoco.MjModel, actuator: int) -> Array:
    limited = model.actuator_forcelimited[actuator]
    return np.array(model.actuator_forcerange[actuator] if limited else UNLIMITED)


def roam_over(radians: float) -> float:
    return min(ROAM, 2 * ROAM_RADIANS / radians)


def unit(value: Array | float, span: Array) -> Array:
    """From (..., 2) ranges to [-1, 1]."""
    low, high = span[..., 0], span[..., 1]
    result: Array = 2 * (value - low) / np.maximum(high - low, 1e-12) - 1
    return result
