"""The sense of the joints. A hinge or slide has one axis, and a ball joint three."""

import mujoco
import numpy as np

from uema.agent.body.survey import Survey
from uema.agent.common.readings import Array

#: A joint presses on its limit beyond this share of its half range.
_AT_LIMIT = 0.98


class Proprioception:
    """A ball joint's position is its rotation vector, and its limit bounds that vector's length."""

    def __init__(self, survey: Survey) -> None:
        model = survey.model
        #: For each axis: its degree of freedom, and the part that it moves.
        self.dofs = np.flatnonzero(np.isin(model.dof_jntid, survey.joints))
        self.parts: Array = model.dof_bodyid[self.dofs]
        joints = model.dof_jntid[self.dofs]
        is_ball = model.jnt_type[joints] == mujoco.mjtJoint.mjJNT_BALL.value
        self._places = model.jnt_qposadr[joints].astype(np.intp)
        self._balls: list[int] = np.flatnonzero(is_ball)[::3].tolist()
        self._limited = model.jnt_limited[joints].astype(bool)
        self._endless = np.flatnonzero(~(self._limited | is_ball))
        spans = np.where(self._limited[:, None], model.jnt_range[joints], [-np.pi, np.pi])
        spans[is_ball, 0] = -spans[is_ball, 1]
        self._middle, self._half_range = spans.mean(1), np.ptp(spans, axis=1) / 2

    def feel(self, data: mujoco.MjData) -> tuple[Array, float]:
        """(axis, 3) position, speed and torque, and the share of axes that are at a limit."""
        positions = data.qpos[self._places]
        for first in self._balls:
            turn = data.qpos[self._places[first] :][:4]
            mujoco.mju_quat2Vel(positions[first : first + 3], turn, 1)
        angles = (positions - self._middle) / self._half_range
        used = np.abs(angles)
        for first in self._balls:
            used[first : first + 3] = np.linalg.norm(angles[first : first + 3])
        if len(self._endless):
            angles[self._endless] = np.sin(np.pi * angles[self._endless])
        readings = np.array(
            [angles, data.qvel[self.dofs] / self._half_range, data.qfrc_actuator[self.dofs]]
        )
        readings[1:] = compress(readings[1:])
        at_limit = np.count_nonzero(self._limited & (used > _AT_LIMIT))
        return readings.T.copy(), float(at_limit / max(len(angles), 1))


def compress(values: Array) -> Array:
    return np.asarray(np.sign(values) * np.log1p(np.abs(values)))
