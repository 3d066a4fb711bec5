"""What was found in a body, as JSON, for its user to check at birth."""

from typing import Any

import numpy as np

from uema.agent.body.mujoco_warnings import without_time
from uema.agent.body.world import World
from uema.agent.common.vocabulary import TICK_SECONDS

#: The body is left alone this long. Pain that lasts through the second half counts as constant.
_TRIAL_TICKS = round(2 / TICK_SECONDS)


def findings(world: World) -> dict[str, Any]:
    """Its eyes, limbs, toys, missing senses and troubles at rest. Changes nothing."""
    plan, survey = world.plan, world.survey
    senses = {
        "vision": plan.eyes,
        "touch": len(plan.skin_limb),
        "proprioception": len(plan.joint_limb),
        "vestibular": plan.balance_readings,
    }
    unused = [camera for camera in range(world.model.ncam) if camera not in survey.cameras]
    motors = zip(plan.motors, world.muscles.motors, strict=True)
    return {
        "eyes": [_eye(world, camera) for camera in survey.cameras],
        "other_cameras": [survey.camera_name(camera) for camera in unused],
        "limbs": {name: int((plan.motor_limb == n).sum()) for n, name in enumerate(plan.limbs)},
        "toys": list(survey.toys),
        "missing_senses": [name for name, count in senses.items() if not count],
        "unbounded_motors": [name for name, motor in motors if motor.assumed],
        "unseen_skins": world.model.nskin,
        **_at_rest(world),
    }


def _eye(world: World, camera: int) -> dict[str, Any]:
    survey = world.survey
    return {
        "camera": survey.camera_name(camera),
        "on": survey.part_name(survey.carriers(camera)[0]) if survey.is_worn(camera) else None,
        "tracking": survey.is_tracking(camera),
    }


def _at_rest(world: World) -> dict[str, Any]:
    """Live a little with no command, and put the world back."""
    before, log, limbs = world.state(), world.on_warning, world.plan.limbs
    warned = list(world.pending_warnings)
    pending, world.on_warning = world.pending_warnings, warned.append
    world.pending_warnings, pains, is_stable = [], [], True
    try:
        for _ in range(_TRIAL_TICKS):
            motor = world.muscles.rest * world.plan.direct_torque
            is_stable &= world.act(motor.astype(np.float32))
            pains.append(world.skin.pain(world.touch.forces, len(limbs)))
        hurt = np.flatnonzero(np.min(pains[_TRIAL_TICKS // 2 :], axis=0) > 0)
        pain = {limbs[limb]: _pressed(world, limb) for limb in hurt.tolist()}
    finally:
        world.restore(before)
        world.on_warning, world.pending_warnings = log, pending
    messages = list(dict.fromkeys(map(without_time, warned)))
    return {"constant_pain": pain, "stable": is_stable, "mujoco_warnings": messages}


def _pressed(world: World, limb: int) -> list[str]:
    """The limb's part that bears the most, and the part that reaches deepest into it."""
    model, skin, contact = world.model, world.skin, world.data.contact
    geom = skin.site_geom[np.argmax(world.touch.forces[:, 0] * (skin.site_limb == limb))]
    pair = contact.geom[np.argmin(np.where((contact.geom == geom).any(1), contact.dist, np.inf))]
    return [world.survey.part_name(model.geom_bodyid[g]) for g in (geom, pair.sum() - geom)]
