"""The seam of goals: a family of outcomes that can be remembered, wanted and searched for."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import ClassVar

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor

from uema.agent.body_model.horizon_head import HorizonHead
from uema.agent.common.component import Component
from uema.agent.common.readings import Array
from uema.agent.goals.delegation import Points, Subgoal
from uema.agent.goals.goal import Goal, Outcomes
from uema.agent.goals.percept import Percept
from uema.agent.goals.settings import GoalSpaceSettings

#: What counts as one unit of mismatch: in a joint, in half ranges, and at a limb's end, in metres.
JOINT, END = 0.2, 0.03
#: An outcome has its full appeal if it moves some limb's end this many metres.
FAR = 0.1


class GoalSpace(Component):
    """Says how near each tick comes to each of its outcomes, and how far a posture is from a goal.

    Set `outcomes`, and write `misses`. A goal is then the posture of the nearest remembered moment.
    Write `residual` too if something other than that posture is what matters.
    """

    Settings: ClassVar[type[BaseModel]] = GoalSpaceSettings
    #: The number of its outcomes.
    outcomes = 1
    #: An outcome that was missed by this much more is picked e times less often.
    miss_scale = 1.0
    #: What the joints count for, beside what `residual` adds.
    joint_weight = 1.0
    #: Whether an outcome loses its appeal for a while by being had or tried.
    satiates = False
    #: Ticks between two calls of `revise`, after the one that a new goal gets. 0 for none.
    revise_every = 0

    def misses(self, percept: Percept, memory: Outcomes) -> Array:
        """(outcome,): how far this tick is from each. 0 is having it, and above 1 is not kept."""
        raise NotImplementedError(f"the goal space {self.name!r} has no `misses`")

    def nothing_yet(self) -> Outcomes:
        return Outcomes.none(self.plan, self.outcomes)

    def observe(self, percept: Percept, memory: Outcomes, pursued: int, babbling: bool) -> None:
        """Remember a waking tick. `pursued` is one of its outcomes, or -1."""
        memory.keep(np.asarray(self.misses(percept, memory)), percept, self.plan.limb_ends)

    def appeal(self, percept: Percept, memory: Outcomes) -> Array:
        """(outcome,) log odds of being picked, to which the drives add theirs."""
        return np.asarray(-memory.miss / self.miss_scale + self.remoteness(percept, memory))

    def remoteness(self, percept: Percept, memory: Outcomes) -> Array:
        """At most 0. Without it, lying still would be a goal."""
        return remoteness(memory.ends, percept.readings.senses["parts"][self.plan.limb_ends, :3])

    def propose(self, percept: Percept, memory: Outcomes, ranked: Array) -> Goal:
        """A goal, given the remembered outcomes from the most appealing down."""
        outcome = int(ranked[0])
        memory.last_tried[outcome] = percept.tick
        goal = Goal.posture(self.plan, memory.angles[outcome].copy(), memory.ends[outcome].copy())
        return replace(goal, outcome=outcome, remembered_tick=int(memory.ticks[outcome]))

    def revise(
        self, goal: Goal, memory: Outcomes, model: HorizonHead, random: np.random.Generator
    ) -> Goal:
        return goal

    def achieved(self, goal: Goal, percept: Percept, memory: Outcomes) -> bool:
        return bool(memory.last_had[goal.outcome] == percept.tick)

    def motors(self, goal: Goal) -> Array:
        """(motor,): which ones the goal commands."""
        return np.asarray(goal.limbs[self.plan.motor_limb])

    def residual(self, goal: Goal, angles: Tensor, parts: Tensor) -> Tensor:
        """(batch, ...) differences from the goal, in units of mismatch, of felt or predicted
        (batch, joint) angles and (batch, part, 9) poses. The search makes their squares least."""
        return self.joint_residual(goal, angles)

    def joint_residual(self, goal: Goal, angles: Tensor) -> Tensor:
        gaps = (angles - torch.tensor(goal.aim))[:, goal.limbs[self.plan.joint_limb]]
        return self.joint_weight * (gaps / _joint_unit(goal))

    def points(self, goal: Goal, foreseen: Callable[[], Tensor]) -> Points:
        """Where points of the body should be, for specialists that each move one limb.
        `foreseen()` gives the (part, 9) poses that the whole mind's plan leads to."""
        return Points.of_parts(
            self.plan.limb_ends, foreseen()[self.plan.limb_ends, :3].numpy(), END
        )

    def subgoal(self, goal: Goal, foreseen: Callable[[], Tensor]) -> Subgoal:
        unit, points = _joint_unit(goal) / self.joint_weight, self.points(goal, foreseen)
        return Subgoal(self.motors(goal), goal.aim, unit, points, self.settings.effort)


def remoteness(remembered: Array, ends: Array) -> Array:
    """The log of the longest way from (end, 3) `ends` to each (outcome, end, 3), over FAR."""
    way = np.linalg.norm(remembered - ends.astype(np.float32), axis=-1).max(1, initial=0)
    return np.asarray(np.log((way / FAR).clip(1e-3, 1)))


def _joint_unit(goal: Goal) -> float:
    return math.inf if np.isnan(goal.angles).all() else JOINT
