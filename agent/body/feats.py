"""When a grasp or a roll has been done, judged from Truth tick by tick.

A tick on which a carer moves anything never counts. Give each watcher every tick's Truth, in order.
"""

import math
from typing import Literal

import numpy as np

from uema.agent.body.truth import Truth
from uema.agent.common.readings import Array, Arrays

#: A grasp is a toy held for this many ticks, which is a second, and carried this many metres.
HOLD_TICKS, CARRY_METRES = 20, 0.05
#: A hold outlasts this many ticks without a grip, since a jolt can part a contact for a moment.
SLIP_TICKS = 2
#: The chest faces within 45 degrees of straight up or down, for half a second.
LYING_FLAT, SETTLE_TICKS = math.sqrt(0.5), 10

Side = Literal["prone", "supine"]


def reached(truth: Truth) -> Array:
    """(toy,): whether a palm touches it."""
    return np.asarray(truth.palm_touching.any(0) & (not truth.handled))


class Grasps:
    """A hold begins when a hand grips a toy. It is a grasp on any tick of grip on which it has had
    `HOLD_TICKS` of them, and the toy has been `CARRY_METRES` from where it began."""

    def __init__(self, limbs: int, toys: int) -> None:
        #: (limb, toy): ticks of grip in the present hold, and the farthest that it has carried.
        self.held: Array = np.zeros((limbs, toys), int)
        self.carried: Array = np.zeros((limbs, toys))
        self._slipped: Array = np.zeros((limbs, toys), int)
        self._origins: Array = np.zeros((limbs, toys, 3))

    def update(self, truth: Truth) -> Array:
        """(toy,): whether it is now grasped."""
        grips = truth.gripping & (not truth.handled)
        self._slipped = np.where(grips, 0, self._slipped + 1)
        goes_on = (self._slipped <= SLIP_TICKS) & (not truth.handled)
        self._origins = np.where(self.held[..., None] > 0, self._origins, truth.toys)
        distances = np.where(grips, np.linalg.norm(truth.toys - self._origins, axis=2), 0)
        self.held = (self.held + grips) * goes_on
        self.carried = np.maximum(self.carried, distances) * goes_on
        return np.asarray(
            (grips & (self.held >= HOLD_TICKS) & (self.carried >= CARRY_METRES)).any(0)
        )

    def state(self) -> Arrays:
        names = ("held", "carried", "_slipped", "_origins")
        return {name.lstrip("_"): getattr(self, name).copy() for name in names}

    def restore(self, state: Arrays) -> None:
        self.held, self.carried = state["held"].copy(), state["carried"].copy()
        self._slipped, self._origins = state["slipped"].copy(), state["origins"].copy()


class Rolls:
    """A roll ends when an infant that lay flat on one side has lain flat on the other for
    `SETTLE_TICKS`. A side that it is first seen on, or lies on while it is handled, is no roll."""

    def __init__(self) -> None:
        #: 1 if it last lay on its back, -1 on its front, and 0 if on neither yet.
        self.side = 0
        self._ticks = 0

    def update(self, truth: Truth) -> Side | None:
        """The side that it has rolled to, on the tick that ends the roll."""
        now = (truth.chest_up > LYING_FLAT) - (truth.chest_up < -LYING_FLAT)
        if now and (truth.handled or not self.side):
            self.side = now
        self._ticks = self._ticks + 1 if now and now != self.side else 0
        if self._ticks < SETTLE_TICKS:
            return None
        self.side, self._ticks = now, 0
        return "supine" if now > 0 else "prone"

    def state(self) -> Arrays:
        return {"side": np.array(self.side), "ticks": np.array(self._ticks)}

    def restore(self, state: Arrays) -> None:
        self.side, self._ticks = int(state["side"]), int(state["ticks"])
