"""Whether a body's lesions name what it has, and can take effect in it."""

import mujoco
import numpy as np

from uema.agent.body.muscles import Muscles
from uema.agent.body.survey import Survey
from uema.agent.common.readings import BodyPlan
from uema.agent.settings import LesionSettings

_DEFAULT_LIMB = LesionSettings().limb
#: Poses in which a limb's end is tried for whether it can sink.
_POSES = 8


def check_names(plan: BodyPlan, lesions: LesionSettings) -> None:
    # The default limb is MIMo's, and need not exist in another body until it is used.
    chosen = lesions.weaken or lesions.hold or lesions.weight or lesions.limb != _DEFAULT_LIMB
    if chosen and lesions.limb not in plan.limbs:
        raise ValueError(f"unknown limb {lesions.limb!r}; choose from {', '.join(plan.limbs)}")
    if lesions.weight and lesions.limb == plan.limbs[0]:
        raise ValueError("lesions.weight hangs on a limb's end, and the trunk has none")
    for word in lesions.silence:
        if not word.isdecimal() and word not in plan.parts:
            parts = ", ".join(plan.parts)
            raise ValueError(f"cannot silence {word!r}; give an id, or one of {parts}")


def without_effect(
    plan: BodyPlan, survey: Survey, muscles: Muscles, lesions: LesionSettings, has_reflex: bool
) -> str | None:
    """Why one of the lesions would change nothing, if that is so."""
    name = repr(lesions.limb)
    limb = plan.limbs.index(lesions.limb) if lesions.limb in plan.limbs else -1
    motors = plan.motor_limb == limb
    unweakened = [plan.motors[m] for m in np.flatnonzero(motors & ~muscles.can_weaken())]
    hindrances = [
        ("vision", not plan.eyes, "the body has no eyes"),
        ("touch", not len(plan.skin_limb), "no geom of the body can collide"),
        ("vestibular", not plan.balance_readings, "the body has no accelerometer or gyro"),
        ("palmar_reflex", not has_reflex, "only `mimo` has one, when born under 6 months old"),
        ("hold", limb not in plan.joint_limb, f"{name} has no joint"),
        ("weaken", not motors.any(), f"{name} has no motor"),
        ("weaken", bool(unweakened), f"no force limit is given for {', '.join(unweakened)}"),
        (
            "weight",
            bool(lesions.weight) and not _can_sink(survey.model, survey.hands()[limb - 1]),
            f"no joint lets the end of {name} move up or down",
        ),
    ]
    for lesion, holds, why in hindrances:
        if holds and getattr(lesions, lesion):
            return f"lesions.{lesion} cannot take effect: {why}"
    return None


def _can_sink(model: mujoco.MjModel, part: int) -> bool:
    data = mujoco.MjData(model)
    moves, random = np.zeros((3, model.nv)), np.random.default_rng(0)
    for _ in range(_POSES):
        mujoco.mj_integratePos(model, data.qpos, random.normal(size=model.nv), 1)
        mujoco.mj_kinematics(model, data)
        mujoco.mj_comPos(model, data)
        mujoco.mj_jacBodyCom(model, data, moves, None, part)
        if np.abs(moves[2]).max() > 1e-9:
            return True
    return False
