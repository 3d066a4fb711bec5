"""What an actuator is connected to: the part that it moves, how far, and against what."""

from dataclasses import dataclass, field

import mujoco
import numpy as np

from uema.agent.body.motor import UNLIMITED
from uema.agent.common.readings import Array

JOINT_DRIVES = (mujoco.mjtTrn.mjTRN_JOINT.value, mujoco.mjtTrn.mjTRN_JOINTINPARENT.value)
_BOTH_WAYS = np.array([-1.0, 1.0])


@dataclass(frozen=True)
class Transmission:
    """All in the actuator's own units, which are the joint's or tendon's times the gear."""

    #: The lengths that limits allow, if they are known.
    reach: Array | None = None
    #: Half the range that is used where there are no limits: half a turn, or half the scene.
    half_range: float = 1.0
    #: Length for each radian; 0 if it does not turn a joint.
    per_radian: float = 0.0
    #: Whether it drives a hinge or slide that has no limits.
    endless: bool = False
    #: What a servo would pull against. An inertia of 0 rules a servo out.
    inertia: float = 0.0
    damping: float = 0.0
    #: The joint's or tendon's `actuatorfrcrange`, and whether other forces count toward it.
    force_limits: Array = field(default_factory=lambda: np.array(UNLIMITED))
    shared: bool = False

    def around(self, centre: float) -> Array:
        return np.asarray(centre + self.half_range * _BOTH_WAYS)


def driven_joint(model: mujoco.MjModel, actuator: int) -> int | None:
    kind, (target, reference) = model.actuator_trntype[actuator], model.actuator_trnid[actuator]
    on_joint = kind in JOINT_DRIVES or (kind == mujoco.mjtTrn.mjTRN_SO3 and reference < 0)
    return int(target) if on_joint else None


def driven_part(model: mujoco.MjModel, actuator: int) -> int:
    kind, target = model.actuator_trntype[actuator], model.actuator_trnid[actuator, 0]
    if (joint := driven_joint(model, actuator)) is not None:
        return int(model.jnt_bodyid[joint])
    if kind == mujoco.mjtTrn.mjTRN_BODY:
        return int(target)
    if kind != mujoco.mjtTrn.mjTRN_TENDON:
        return int(model.site_bodyid[target])
    owners = {
        mujoco.mjtWrap.mjWRAP_JOINT.value: model.jnt_bodyid,
        mujoco.mjtWrap.mjWRAP_SITE.value: model.site_bodyid,
    }
    return max(
        int(owners[model.wrap_type[point]][model.wrap_objid[point]])
        for point in _path(model, target)
        if model.wrap_type[point] in owners
    )


def transmission(
    model: mujoco.MjModel, birth: mujoco.MjData, actuator: int, output: int
) -> Transmission:
    gear, joint = model.actuator_gear[output], driven_joint(model, actuator)
    kind, target = model.actuator_trntype[actuator], model.actuator_trnid[actuator, 0]
    size = float(np.linalg.norm(gear))
    same_target = (model.actuator_trntype == kind) & (model.actuator_trnid[:, 0] == target)
    shared, own_damping = bool(same_target.sum() > 1), model.actuator_damping[actuator]
    if joint is not None and model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_BALL and size:
        limited, dof = model.jnt_limited[joint], model.jnt_dofadr[joint]
        return Transmission(
            size * model.jnt_range[joint, 1] * _BOTH_WAYS if limited else None,
            size * np.pi,
            per_radian=size,
            inertia=_inertia(model, birth, output),
            damping=model.dof_damping[dof] / size**2 + own_damping,
        )
    if joint is not None and model.jnt_type[joint] != mujoco.mjtJoint.mjJNT_FREE and gear[0]:
        turns, dof = model.jnt_type[joint] == mujoco.mjtJoint.mjJNT_HINGE, model.jnt_dofadr[joint]
        limited, bounded = model.jnt_limited[joint], model.jnt_actfrclimited[joint]
        return Transmission(
            np.sort(gear[0] * model.jnt_range[joint]) if limited else None,
            abs(gear[0]) * (np.pi if turns else model.stat.extent / 2),
            abs(gear[0]) * turns,
            not limited,
            _inverse(model.dof_invweight0[dof] * gear[0] ** 2),
            model.dof_damping[dof] / gear[0] ** 2 + own_damping,
            np.sort((model.jnt_actfrcrange[joint] if bounded else UNLIMITED) / gear[0]),
            shared or bool(model.jnt_actgravcomp[joint]),
        )
    if kind == mujoco.mjtTrn.mjTRN_TENDON and gear[0]:
        reach, bounded = _tendon_reach(model, target), model.tendon_actfrclimited[target]
        mobility = model.tendon_invweight0[target] * model.tendon_limited[target]
        return Transmission(
            None if reach is None else np.sort(gear[0] * reach),
            abs(gear[0]) * model.stat.extent / 2,
            inertia=_inverse(mobility * gear[0] ** 2),
            damping=model.tendon_damping[target] / gear[0] ** 2 + own_damping,
            force_limits=np.array(model.tendon_actfrcrange[target] if bounded else UNLIMITED),
            shared=shared,
        )
    if kind == mujoco.mjtTrn.mjTRN_SO3 or gear[3:].any():
        return Transmission(half_range=size * np.pi, per_radian=size)
    return Transmission(half_range=(size or 1.0) * model.stat.extent / 2)


def _path(model: mujoco.MjModel, tendon: int) -> Array:
    return np.asarray(model.tendon_adr[tendon] + np.arange(model.tendon_num[tendon]))


def _tendon_reach(model: mujoco.MjModel, tendon: int) -> Array | None:
    """Its own range, or for a sum of joints what their ranges add up to."""
    if model.tendon_limited[tendon]:
        return np.array(model.tendon_range[tendon])
    path = _path(model, tendon)
    joints = model.wrap_objid[path]
    if model.wrap_type[path[0]] == mujoco.mjtWrap.mjWRAP_JOINT and model.jnt_limited[joints].all():
        return np.asarray(np.sort(model.wrap_prm[path, None] * model.jnt_range[joints]).sum(0))
    return None


def _inertia(model: mujoco.MjModel, birth: mujoco.MjData, output: int) -> float:
    """Along this very axis: a ball joint's `dof_invweight0` is the mean of three."""
    entries = birth.moment_rowadr[output] + np.arange(birth.moment_rownnz[output])
    moment, response = np.zeros((2, 1, model.nv))
    moment[0, birth.moment_colind[entries]] = birth.actuator_moment[entries]
    mujoco.mj_solveM(model, birth, response, moment)
    return _inverse(moment[0] @ response[0])


def _inverse(mobility: float) -> float:
    return float(1 / mobility) if mobility > 0 else 0.0
