"""What an observer scores of the infant's behaviour. This is Truth.

The self-touch and hand-regard scores are BabyBench's (2025), with the gaze on the camera's axis.
"""

import math

import mujoco
import numpy as np

from uema.agent.body.palms import hands_of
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
        #: The parts that count as hands, and their places among the limbs' ends.
        self.hands = hands_of(survey)
        self.hand_ends = [ends.index(hand) for hand in self.hands]
        is_palm = model.geom_bodyid == np.array(self.hands, int)[:, None]
        is_body = survey.geom_thing == BODY
        #: By geom: its place among the body's geoms, and the hands that it is a palm of.
        self._body_geoms = {int(geom): n for n, geom in enumerate(np.flatnonzero(is_body))}
        self._palms = {geom: np.flatnonzero(is_palm[:, geom]).tolist() for geom in self._body_geoms}
        #: Pairs of a hand and a geom of the rest of the body. MIMo has 68.
        self.touchable = int((is_body & ~is_palm).sum())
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
        touched = np.zeros((len(self.hands), len(self._body_geoms)), bool)
        for first, second in data.contact.geom.tolist():
            if first in self._body_geoms and second in self._body_geoms:
                for palm, other in ((first, second), (second, first)):
                    for hand in self._palms[palm]:
                        touched[hand, self._body_geoms[other]] = True
        return touched

    def hand_regard(self, data: mujoco.MjData) -> float:
        """The share of pairs of an eye and a hand in which the eye is on the hand."""
        cameras = self.survey.cameras
        if not cameras or not self.hands:
            return float("nan")
        cosine, regarded = math.cos(math.radians(REGARD_DEGREES)), 0
        hands = [data.xpos[hand].tolist() for hand in self.hands]
        for camera in cameras:
            eye, back = data.cam_xpos[camera].tolist(), data.cam_xmat[camera, 2::3].tolist()
            for hand in hands:
                along = sum((e - h) * b for e, h, b in zip(eye, hand, back, strict=True))
                regarded += along > cosine * math.dist(hand, eye)
        return regarded / (len(hands) * len(cameras))
