"""A goal, and the remembered outcomes from which goals are picked."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from uema.agent.common.readings import Array, Arrays, BodyPlan
from uema.agent.common.vocabulary import Kind
from uema.agent.goals.percept import Percept

NEVER = -(10**9)


@dataclass(frozen=True)
class Outcomes:
    """One goal space's memory: (outcome, ...) arrays, which are changed in place.

    Each outcome keeps the moment that came nearest to it, as readings, which never go stale.
    """

    #: That moment's tick, or NEVER; its joint angles, and where its limbs ended, in metres.
    ticks: Array
    angles: Array
    ends: Array
    #: How near it came, from 0, which is the outcome itself, to 1.
    miss: Array
    #: Wellness then and in pursuing it, less what the body was used to.
    ease: Array
    #: When it last came about, and when it was last pursued.
    last_had: Array
    last_tried: Array
    #: Whatever else its goal space keeps.
    details: Arrays = field(default_factory=dict)

    @staticmethod
    def none(plan: BodyPlan, count: int, **details: Array) -> "Outcomes":
        return Outcomes(
            np.full(count, NEVER),
            np.zeros((count, len(plan.joint_limb)), np.float32),
            np.zeros((count, len(plan.limb_ends), 3), np.float32),
            np.ones(count, np.float32),
            np.zeros(count, np.float32),
            np.full(count, NEVER),
            np.full(count, NEVER),
            details,
        )

    @property
    def known(self) -> Array:
        """The numbers of those that have a moment."""
        return np.flatnonzero(self.ticks != NEVER)

    def keep(self, misses: Array, percept: Percept, ends: Array) -> Array:
        """Keep this tick for each outcome that it comes as near to as what is kept. Returns
        them."""
        better, senses = np.flatnonzero(misses <= self.miss), percept.readings.senses
        if len(better):
            self.ticks[better], self.ease[better] = percept.tick, percept.ease
            self.miss[better], self.angles[better] = misses[better], senses["proprioception"][:, 0]
            self.ends[better] = senses["parts"][ends, :3]
            self.last_had[misses == 0] = percept.tick
        return better


@dataclass(frozen=True)
class Goal:
    """What is wanted. Its goal space says what that means."""

    #: What the joints and the limbs' ends should read, and which limbs are concerned. The angles
    #: are NaN if only the ends matter.
    angles: Array
    ends: Array
    limbs: Array
    #: How far each joint strays from that for now.
    play: Array
    #: Its goal space's number, as the `goal` column records it.
    space: int = Kind.NONE
    #: Its place among that space's outcomes, and the tick of that moment.
    outcome: int = -1
    remembered_tick: int = -1
    ticks_left: int = 0
    #: Whatever else its goal space needs.
    details: Arrays = field(default_factory=dict)

    @staticmethod
    def none(plan: BodyPlan, ticks: int = 0) -> "Goal":
        angles, ends = np.zeros(len(plan.joint_limb)), np.zeros((len(plan.limb_ends), 3))
        goal = Goal.posture(plan, angles.astype(np.float32), ends.astype(np.float32))
        return replace(goal, limbs=~goal.limbs, space=Kind.NONE, ticks_left=ticks)

    @staticmethod
    def posture(plan: BodyPlan, angles: Array, ends: Array) -> "Goal":
        """A place for every limb."""
        return Goal(angles, ends, np.ones(len(plan.limbs), bool), np.zeros_like(angles), Kind.PLACE)

    @staticmethod
    def place_of_ends(plan: BodyPlan, ends: Array) -> "Goal":
        """Only the learned body map can say which angles would bring the ends there."""
        return Goal.posture(plan, np.full(len(plan.joint_limb), np.nan, np.float32), ends)

    @cached_property
    def aim(self) -> Array:
        """The angles with their play."""
        return np.asarray(np.nan_to_num((self.angles + self.play).clip(-1, 1)))
