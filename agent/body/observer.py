"""What an observer scores of the infant's behaviour. This is Truth.

The self-touch and hand-regard scores are BabyBench's (2025), with the gaze on the camera's axis.
"""

import mujoco
import numpy as np

from uema.agent.body.survey import BODY, Survey
from uema.agent.common.readings import Array

REGARD_DEGREES = 15.0
#: A reach starts at least this many metres away, and must come this near in this many ticks.
REACH_FROM, REACH_WITHIN, REACH_TICKS = 0.1, 0.03, 40


class Observer:
    """Measures contact, gaze and posture from the simulator's state."""

    def __init__(self, survey: Survey) -> None:
        model = survey.model
        self.survey, ends = survey, survey.hands()
        named = [end for end in ends if model.body(end).name.endswith("hand")]
        #: The parts that count as hands, and their places among the limbs' ends.
        self.hands = named or ends
        self.hand_ends = [ends.index(hand) for hand in self.hands]
        self._is_palm = model.geom_bodyid == np.array(self.hands, int)[:, None]
        self._is_body = survey.geom_thing == BODY
        #: Pairs of a hand and a geom of the rest of the body. MIMo has 68.
        self.touchable = int((self._is_body & ~self._is_palm).sum())
        worn = [
            part
            for sensor in np.flatnonzero(model.sensor_type == mujoco.mjtSensor.mjSENS_ACCELEROMETER)
            if survey.is_body[part := model.site_bodyid[model.sensor_objid[sensor]]]
        ]
        self._head = worn[:1]

    def upward(self, data: mujoco.MjData) -> Array:
        """Which way is up, for the part that senses balance. Empty if there is none."""
        return np.asarray(data.xmat[self._head, 6:].ravel())

    def toy_sights(self, data: mujoco.MjData) -> Array:
        """(toy, 3): radians to the right and up from the first eye's axis, and log metres."""
        if not (cameras := self.survey.cameras):
            return np.empty((0, 3))
        toward = data.xpos[self.survey.toy_parts] - data.cam_xpos[cameras[0]]
        seen = toward @ data.cam_xmat[cameras[0]].reshape(3, 3)
        distance = np.linalg.norm(seen, axis=1, keepdims=True) + 1e-9
        return np.hstack([np.arctan2(seen[:, :2], -seen[:, 2:]), np.log(distance)])

    def contact(self, data: mujoco.MjData) -> Array:
        """Whether each part of the body touches anything."""
        model, geoms = self.survey.model, data.contact.geom[data.contact.geom >= 0]
        return np.bincount(model.geom_bodyid[geoms], minlength=model.nbody)[self.survey.is_body] > 0

    def self_touches(self, data: mujoco.MjData) -> Array:
        """(hand, geom of the body): what each palm touches."""
        pairs = data.contact.geom
        pairs = pairs[(pairs >= 0).all(1) & self._is_body[pairs].all(1)]
        pairs = np.vstack([pairs, pairs[:, ::-1]])
        hands, contacts = np.nonzero(self._is_palm[:, pairs[:, 0]])
        touched = np.zeros_like(self._is_palm)
        touched[hands, pairs[contacts, 1]] = True
        return np.asarray(touched[:, self._is_body])

    def hand_regard(self, data: mujoco.MjData) -> float:
        """The share of pairs of an eye and a hand in which the eye is on the hand."""
        cameras = self.survey.cameras
        if not cameras or not self.hands:
            return float("nan")
        toward = data.xpos[self.hands][:, None] - data.cam_xpos[cameras]
        along = -(toward * data.cam_xmat[cameras, 2::3]).sum(-1)
        limit = np.cos(np.radians(REGARD_DEGREES)) * np.linalg.norm(toward, axis=-1)
        return float((along > limit).mean())
