"""UEMA's intention: it remembers outcomes, and keeps a goal."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from uema.agent.body_model.horizon_head import HorizonHead
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Arrays
from uema.agent.common.saved_state import record_arrays, record_from, under, within
from uema.agent.common.vocabulary import Kind
from uema.agent.goals.drives import Drive
from uema.agent.goals.goal import Goal
from uema.agent.goals.percept import Percept
from uema.agent.goals.space import GoalSpace
from uema.agent.settings import AgentSettings

#: How far each tick of pursuit moves an outcome's ease toward what is felt.
_REAPPRAISAL = 0.05
#: Ticks of babbling before a babbled lesson, to get back to rest, and after finding no goal.
_RETURN_TICKS, _IDLE_TICKS = 12, 20


class Intention:
    """What each goal space remembers, and the goal that is wanted now.

    A new goal comes from the first space that is due, and within it from a draw of the softmax of
    the space's appeal plus the drives'.
    """

    def __init__(self, spaces: Sequence[GoalSpace], model: HorizonHead) -> None:
        self.spaces, self.model, self.plan = spaces, model, spaces[0].plan
        self.memories = [space.nothing_yet() for space in spaces]
        self.goal = Goal.none(self.plan)
        #: Goals are readings of joints, so a body without any has none.
        self._has_goals = len(self.plan.joint_limb) > 0

    @property
    def space(self) -> GoalSpace:
        """That of the goal, if there is one."""
        return self.spaces[self.goal.space - 1]

    def babbles(self, tick: int, settings: AgentSettings) -> bool:
        """Whether to go without a goal. The self is told from the world in such spells only."""
        lesson, every = settings.mind.lesson_ticks, settings.components.intention.babble_every
        return (tick + _RETURN_TICKS) % (every * lesson) < _RETURN_TICKS + lesson

    def observe(self, percept: Percept, settings: AgentSettings) -> None:
        """Remember a waking tick, and let the goal run on until it is achieved or given up."""
        if not self._has_goals:
            return
        goal = self.goal
        calm = all(self.babbles(percept.tick - ago, settings) for ago in (0, 2 * _RETURN_TICKS))
        babbling = calm or goal.space == Kind.NONE
        pursued = goal.outcome if goal.ticks_left and not babbling else -1
        for number, (space, memory) in enumerate(zip(self.spaces, self.memories, strict=True), 1):
            space.observe(percept, memory, pursued if number == goal.space else -1, babbling)
        ticks_left = max(goal.ticks_left - 1, 0)
        if pursued >= 0:
            memory = self.memories[goal.space - 1]
            memory.ease[pursued] += _REAPPRAISAL * (percept.ease - memory.ease[pursued])
            ticks_left *= not self.space.achieved(goal, percept, memory)
        self.goal = replace(goal, ticks_left=ticks_left)

    def renew(
        self,
        percept: Percept,
        drives: Sequence[Drive],
        settings: AgentSettings,
        lesion: float,
        streams: RandomStreams,
    ) -> bool:
        """Pick a goal if the last is over, or revise it. Returns whether there is one to pursue."""
        tick, left = percept.tick, self.goal.ticks_left
        if not self._has_goals or self.babbles(tick, settings):
            return False
        every = self.space.revise_every if self.goal.space else 0
        if not left or (every and left % every == 0):
            random = streams.stream("goals", tick)
            if not left:
                is_lost = streams.stream("intention lesion", tick).random() < lesion
                picked = None if is_lost else self._pick(percept, drives, random)
                self.goal = picked or Goal.none(self.plan, _IDLE_TICKS)
            if self.goal.space:
                memory = self.memories[self.goal.space - 1]
                self.goal = self.space.revise(self.goal, memory, self.model, random)
        return self.goal.space != Kind.NONE

    def _pick(
        self, percept: Percept, drives: Sequence[Drive], random: np.random.Generator
    ) -> Goal | None:
        usable = [
            number
            for number, space in enumerate(self.spaces)
            if space.settings.enabled and len(self.memories[number].known)
        ]
        if not usable:
            return None
        number = min(usable, key=lambda each: self._turn(each, percept.tick))
        space, memory = self.spaces[number], self.memories[number]
        appeal = space.appeal(percept, memory) + sum(
            drive.settings.weight * drive.appeal(percept, space, memory) for drive in drives
        )
        known = memory.known
        ranked = known[np.argsort(-appeal[known] - random.gumbel(size=len(known)), kind="stable")]
        goal = space.propose(percept, memory, ranked)
        return replace(goal, space=number + 1, ticks_left=space.settings.ticks)

    def _turn(self, number: int, tick: int) -> tuple[int, float]:
        """Spaces that are due go first, then those that have no period, then the rarest."""
        every, waited = (
            self.spaces[number].settings.every,
            tick - self.memories[number].last_tried.max(),
        )
        if every is None:
            return 1, waited * -1.0
        return (0, number) if waited >= every else (2, -every)

    def view(self, pursuing: bool) -> dict[str, Array | float]:
        if not pursuing:
            return {"goal": Kind.NONE}
        goal = self.goal
        places = np.where(goal.limbs[1:, None], goal.ends, math.nan)
        return {"goal": goal.space, "goal_tick": goal.remembered_tick, "goal_place": places}

    def state(self) -> Arrays:
        state = under("goal", record_arrays(self.goal))
        for space, memory in zip(self.spaces, self.memories, strict=True):
            state |= under(f"outcomes/{space.name}", record_arrays(memory))
        return state

    def restore(self, state: Arrays) -> None:
        self.goal = record_from(self.goal, within("goal", state))
        self.memories = [
            record_from(memory, within(f"outcomes/{space.name}", state))
            for space, memory in zip(self.spaces, self.memories, strict=True)
        ]
