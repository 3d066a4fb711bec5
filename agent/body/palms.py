"""Which toys the palms touch, and which they grip. This is Truth."""

from itertools import combinations

import mujoco
import numpy as np

from uema.agent.body.limbs import ancestry
from uema.agent.body.survey import FIRST_TOY, Survey
from uema.agent.common.readings import Array

#: Which way along its own y axis each of MIMo's palms faces.
PALM_SIDES = {"left_hand": 1, "right_hand": -1}
#: The least cosine between a palm's direction and a push that counts as the palm's.
_INNER = 0.2


class Palms:
    """A hand is a limb's end with all parts beyond it. Its palm is the inner side of MIMo's hand
    and fingers, and all of another body's hand. It grips a toy that a part of the palm pushes
    against another part, or against the wrist, in directions more than a right angle apart."""

    def __init__(self, survey: Survey) -> None:
        model = self._model = survey.model
        self._shape = (len(survey.limbs), len(survey.toys))
        self._toy_of = [int(thing) - FIRST_TOY for thing in survey.geom_thing]
        #: By geom: its limb, its part, and the side that is its palm: 0 for all, None for a wrist.
        self._geoms: dict[int, tuple[int, int, int | None]] = {}
        geom_limbs = survey.part_limb[model.geom_bodyid]
        for hand in hands_of(survey):
            limb, side = int(survey.part_limb[hand]), PALM_SIDES.get(model.body(hand).name, 0)
            for geom in np.flatnonzero(geom_limbs == limb).tolist():
                if hand in ancestry(model, part := int(model.geom_bodyid[geom])):
                    self._geoms[geom] = (limb, part, side)
                elif part == model.body_parentid[hand]:
                    self._geoms[geom] = (limb, part, None)

    def contacts(self, data: mujoco.MjData) -> tuple[Array, Array]:
        """(limb, toy) twice: whether its palm presses on the toy, and whether it grips it."""
        touching, gripping = np.zeros((2, *self._shape), bool)
        pushes: dict[tuple[int, int], list[tuple[int, Array]]] = {}
        wrench = np.empty(6)
        for contact, geoms in enumerate(data.contact.geom.tolist()):
            for own, other, sign in ((*geoms, 1), (*geoms[::-1], -1)):
                if own not in self._geoms or (toy := self._toy_of[other]) < 0:
                    continue
                limb, part, side = self._geoms[own]
                push = sign * data.contact.frame[contact, :3]
                mujoco.mj_contactForce(self._model, data, contact, wrench)
                if wrench[0] > 0 and (not side or side * push @ data.xmat[part, 1::3] > _INNER):
                    pushes.setdefault((limb, toy), []).append((part, push))
                    touching[limb, toy] |= side is not None
        for pair, found in pushes.items():
            gripping[pair] = any(a != b and p @ q < 0 for (a, p), (b, q) in combinations(found, 2))
        return touching, gripping


def hands_of(survey: Survey) -> list[int]:
    """The limbs' ends that are called hands, or else all of them."""
    ends = survey.hands()
    return [end for end in ends if survey.model.body(end).name.endswith("hand")] or ends
