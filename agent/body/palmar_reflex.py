"""The palmar reflex: pressure in a young infant's palm closes its fingers."""

import numpy as np

from uema.agent.body.skin import Skin
from uema.agent.body.survey import Survey
from uema.agent.common.readings import Array, Arrays
from uema.agent.common.vocabulary import TICK_SECONDS

#: Months between which it fades from full strength to none.
FADING_MONTHS = (3.0, 6.0)
#: Newtons, more on the palm than on the back of the hand, that set it off. A hanging rattle
#: presses so hard when it is pushed aside by a centimetre.
THRESHOLD = 0.005
#: Seconds in which excitation rises and falls, and in which habituation does.
_EXCITATION, _HABITUATION = (0.08, 0.8), (5.0, 8.0)


class PalmarReflex:
    """closing = strength(age) * excitation * (1 - habituation), for each hand's knuckles. It
    habituates, so that what is held is let go in the end."""

    def __init__(self, survey: Survey, skin: Skin, months: float) -> None:
        """Of the built-in body."""
        model = survey.model
        self.strength = float(np.interp(months, FADING_MONTHS, (1, 0)))
        self._motors = [survey.motors.index(f"{side}_knuckles") for side in ("left", "right")]
        self._count, parts = len(survey.motors), model.geom_bodyid[skin.site_geom]
        # The palms face each other: along y in the left hand's frame, and against it in the right.
        facing = []
        for side, sign in (("left", 1), ("right", -1)):
            on_hand = np.isin(parts, [model.body(f"{side}_{p}").id for p in ("hand", "fingers")])
            facing.append(sign * on_hand * np.tanh(skin.points_in_part[:, 1] / 0.003))
        self._facing = np.array(facing)
        self.restore({})

    def feel(self, pressure: Array) -> None:
        """Take in a tick of (site,) newtons."""
        if self.strength:
            pressed = self._facing @ pressure > THRESHOLD
            for level, (rise, fall) in zip(self._levels, (_EXCITATION, _HABITUATION), strict=True):
                level += (pressed - level) * TICK_SECONDS / np.where(pressed, rise, fall)

    def closing(self, lesion: float) -> Array | None:
        """(motor,): the share of the way to full flexion by which each target is overruled."""
        if not self.strength:
            return None
        shares, (excitation, habituation) = np.zeros(self._count), self._levels
        shares[self._motors] = self.strength * (1 - lesion) * excitation * (1 - habituation)
        return shares

    def state(self) -> Arrays:
        return {"levels": self._levels.copy()}

    def restore(self, state: Arrays) -> None:
        self._levels: Array = state.get("levels", np.zeros((2, 2))).copy()
