"""Places that are given relative to the infant, wherever it lies and however large it is."""

import math
from dataclasses import dataclass
from typing import Self

import mujoco
import numpy as np
from numpy.typing import ArrayLike

from uema.agent.body import growth
from uema.agent.common.readings import Array

#: Between the shoulders of the body of `anatomy.py`, as it lies at birth, and each shoulder.
CHEST = np.array([0.11, 0, 0.061])
SHOULDERS = np.array([(0.11, 0.088, 0.083), (0.11, -0.088, 0.083)])


@dataclass(frozen=True)
class InfantFrame:
    """room = chest + scale * Rz(heading) (place - CHEST). The scale is that of the arms, so what is
    in reach at one age is in reach at all."""

    chest: Array
    #: Radians from the room's x axis to the infant's feet.
    heading: float
    scale: float

    @classmethod
    def at_birth(cls, months: float | None) -> Self:
        return cls(growth.trunk_scale(months) * CHEST, 0.0, growth.arm_scale(months))

    @classmethod
    def now(cls, data: mujoco.MjData, months: float | None) -> Self:
        """Of the built-in body, as if it lay on its back where it is."""
        birth = cls.at_birth(months)
        middle = (data.body("left_arm").xpos + data.body("right_arm").xpos) / 2
        x, y, _ = data.body("pelvis").xpos - middle
        return cls(np.append(middle[:2], birth.chest[2]), math.atan2(y, x), birth.scale)

    def in_room(self, place: ArrayLike) -> Array:
        x, y, z = self.scale * (np.asarray(place) - CHEST)
        cos, sin = math.cos(self.heading), math.sin(self.heading)
        return np.asarray(self.chest + np.array([cos * x - sin * y, sin * x + cos * y, z]))
