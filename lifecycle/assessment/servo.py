"""The reaching baseline: a resolved-rate servo on the simulator's own kinematics.

It learns nothing. It is given what the agent has to learn: how each motor moves each limb's end.
"""

from copy import copy

import mujoco
import numpy as np

from uema.agent.body.world import World
from uema.agent.common.babbling import commands_toward
from uema.agent.common.readings import Array
from uema.agent.goals.search import FARTHEST, LONGEST_LEAD
from uema.lifecycle.assessment.policies import Policy

#: The damping of the least squares in metres, and the proportional and integral gains on its step.
DAMPING, PROPORTIONAL, INTEGRAL = 0.03, 1.5, 0.2
#: The trunk is heavy and slow, and would set the limbs swinging if it took its full part.
TRUNK_SHARE = 0.2
_NUDGE = 1e-4


def by_servo(world: World, places: Array) -> Policy:
    """Moves every limb's end toward its row of (end, 3) places, in the frame of `parts`."""
    model, ends, joint_steps = world.model, world.survey.hands(), _joint_steps(world)
    parts = np.where(world.plan.motor_limb == 0, TRUNK_SHARE, 1.0)
    jacobian = np.zeros((len(ends), 3, model.nv))
    # How far each target must lead its joint to bear the limb's weight.
    lead = world.muscles.target - world.muscles.achieved_pose(world.data)

    def policy(_tick: int) -> Array:
        data, target = world.data, world.muscles.target
        for rows, end in zip(jacobian, ends, strict=True):
            mujoco.mj_jacBody(model, data, rows, None, end)
        slopes = jacobian.reshape(-1, model.nv) @ joint_steps
        gap = world.posture.in_world(data, places) - data.xpos[ends]
        step = _damped_step(slopes, gap.ravel(), parts)
        # A motor at the end of its range is left out, and the others make up for it.
        is_free = target * np.sign(step) < FARTHEST - 0.02
        step = _damped_step(slopes, gap.ravel(), parts * is_free)
        lead[:] = (lead + INTEGRAL * step).clip(-LONGEST_LEAD, LONGEST_LEAD)
        aim = world.muscles.achieved_pose(data) + lead + PROPORTIONAL * step
        goals = aim.clip(-FARTHEST, FARTHEST)[None].astype(np.float32)
        return np.asarray(commands_toward(world.plan, goals, target)[0])

    return policy


def _damped_step(slopes: Array, gap: Array, parts: Array) -> Array:
    """Damped least squares, in which each motor takes its given part."""
    slopes = slopes * parts
    pull = np.linalg.solve(slopes @ slopes.T + DAMPING**2 * np.eye(len(gap)), gap)
    return np.asarray(parts * (slopes.T @ pull))


def _joint_steps(world: World) -> Array:
    """(degree of freedom, motor): how far the joints move for a unit of each motor's pose."""
    model, data = world.model, copy(world.data)

    def pose_after(step: Array) -> Array:
        data.qpos[:] = world.data.qpos
        mujoco.mj_integratePos(model, data.qpos, step, _NUDGE)
        mujoco.mj_fwdPosition(model, data)
        return world.muscles.achieved_pose(data)

    here = pose_after(np.zeros(model.nv))
    slopes = np.stack([pose_after(step) - here for step in np.eye(model.nv)], 1) / _NUDGE
    return np.linalg.pinv(slopes, rcond=1e-4)
