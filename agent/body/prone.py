"""Lays the built-in infant on its front, for a trial that begins there."""

import mujoco
import numpy as np

from uema.agent.body.world import World

#: Ticks in which it comes to rest, and metres above its usual height from which it does.
_SETTLING_TICKS, _DROP = 12, 0.01
_ABOUT_ITS_SPINE = np.array([0.0, 0, 0, 1])


def lay_prone(world: World) -> None:
    """Turn it over from its back, with its limbs as in sleep. That takes some ticks."""
    scene, data = world.scene, world.data
    if scene.sleep_pose is None or not scene.lies_free:
        raise ValueError("only `mimo` with an age, in a scene where it lies free, can lie prone")
    hinges = world.model.jnt_qposadr[world.survey.joints]
    data.qpos[hinges], data.qvel[:] = scene.sleep_pose[hinges], 0
    pelvis = data.joint("pelvis").qpos
    pelvis[2] += _DROP
    mujoco.mju_mulQuat(pelvis[3:], pelvis[3:].copy(), _ABOUT_ITS_SPINE)
    world.restore(world.state() | {"target": world.plan.sleep_rest.astype(np.float16)})
    for _ in range(_SETTLING_TICKS):
        world.act(np.zeros(len(world.plan.motors), np.float32))
