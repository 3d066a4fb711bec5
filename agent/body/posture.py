"""The sense of where the body's parts are, and how they are turned."""

import mujoco
import numpy as np

from uema.agent.body.survey import Survey
from uema.agent.common.readings import Array


class Posture:
    """Poses are in the frame of the body's root, or of its mount if the root is not free."""

    def __init__(self, survey: Survey) -> None:
        model = survey.model
        self.parts = np.flatnonzero(survey.is_body)
        root = int(self.parts[0])
        joints = model.jnt_type[model.jnt_bodyid == root]
        self._frame = root if (joints == mujoco.mjtJoint.mjJNT_FREE).any() else 0

    def number_of(self, parts: Array | list[int]) -> Array:
        return np.searchsorted(self.parts, parts)

    def in_world(self, data: mujoco.MjData, places: Array) -> Array:
        """(..., 3) places, from the frame that poses are felt in."""
        return np.asarray(data.xpos[self._frame] + places @ data.xmat[self._frame].reshape(3, 3).T)

    def feel(self, data: mujoco.MjData) -> Array:
        """(part, 9): position in metres, x axis and z axis."""
        vectors = np.empty((len(self.parts), 3, 3))
        vectors[:, 0] = data.xpos.take(self.parts, 0) - data.xpos[self._frame]
        vectors[:, 1:] = data.xmat.take(self.parts, 0).reshape(-1, 3, 3).mT[:, ::2]
        frame = data.xmat[self._frame].reshape(3, 3)
        return np.asarray(vectors.reshape(-1, 3) @ frame).reshape(-1, 9)
