"""Reads a tick's Truth from the simulator."""

import math

import mujoco
import numpy as np

from uema.agent.body.palms import Palms
from uema.agent.body.rigging import Rigging
from uema.agent.body.skin import Touch
from uema.agent.body.survey import FIRST_TOY, Survey
from uema.agent.body.truth import LOOKING_ANGLE, Truth
from uema.agent.common.readings import Array

_NO_GAZE = np.full((2, 3), np.nan)
#: What a part is called whose x axis points out of the chest: in our MIMo, and in its authors'.
_CHESTS = ("chest", "upper_body")


class Onlooker:
    """Knows where in the model the limbs' ends, the toys and the chest are."""

    def __init__(self, survey: Survey, rigging: Rigging) -> None:
        self.survey, self._rigging = survey, rigging
        self._hands = np.array(survey.hands(), np.intp)
        self._toys = np.array(survey.toy_parts, np.intp)
        self._chest = chest_of(survey)
        self._palms = Palms(survey)

    def truth(
        self, data: mujoco.MjData, touch: Touch, mask: Array | None, eyes_open: bool, handled: bool
    ) -> Truth:
        gaze = _NO_GAZE.copy()
        for camera in self.survey.cameras[:1]:
            gaze[0], gaze[1] = data.cam_xpos[camera], -data.cam_xmat[camera, 2::3]
        touched = np.zeros((len(self.survey.limbs), FIRST_TOY + len(self._toys)), bool)
        touched[touch.limbs, touch.things] = True
        places = data.xpos.take(self._toys, 0)
        places[self._rigging.away()] = np.nan
        toward = places - gaze[0]
        distances = np.sqrt(np.add.reduce(toward * toward, 1))
        looking = toward @ gaze[1] > math.cos(LOOKING_ANGLE) * distances
        if not eyes_open:
            looking.fill(False)
        hands, pose = data.xpos.take(self._hands, 0), data.qpos.copy()
        chest_up = float(data.xmat[self._chest[0], 6]) if self._chest else math.nan
        touching = touched[:, FIRST_TOY:]
        palms = self._palms.contacts(data) if touching.any() else (touching, touching)
        return Truth(mask, hands, places, gaze, touching, looking, pose, chest_up, handled, *palms)


def chest_of(survey: Survey) -> list[int]:
    """The part that is the chest, if the body has one."""
    parts = np.flatnonzero(survey.is_body).tolist()
    return [part for part in parts if survey.part_name(part) in _CHESTS][:1]
