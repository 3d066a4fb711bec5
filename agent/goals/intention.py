"""UEMA's intention: it keeps a goal, and offers layer 4 the movements that would reach it."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from torch import Tensor

from uema.agent.body_model.horizon_head import HorizonHead
from uema.agent.body_model.self_state import STRIDE, Condition
from uema.agent.body_model.wellness import forecast_wellness
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Readings
from uema.agent.common.vocabulary import Kind
from uema.agent.goals.outcomes import Remembered, remember
from uema.agent.goals.search import Search, targets_along
from uema.agent.goals.selection import GOAL_TICKS, PLAY_TICKS, Goal, pick, played_with
from uema.agent.goals.skin_geometry import SkinGeometry

#: What the candidate that comes nearest the goal is worth, in valence, over the farthest.
RESOLVE = 0.4
#: How far each tick of pursuit moves an outcome's ease toward what is felt.
_REAPPRAISAL = 0.05


@dataclass(frozen=True)
class Pursuit:
    """A goal as seen from one tick."""

    search: Search
    self_state: Tensor
    condition: Condition
    grounded: bool
    #: From the mind's own (tick, motor) goals, and babbling's, to the blend with its specialists'.
    consult: Callable[[Array, Array], Array]

    def proposals(self, otherwise: Array) -> Array:
        """(candidate, tick, motor) goals: the best movement found, and the same at half pace."""
        best = self.consult(self.search.best(otherwise), otherwise)
        halfway = (best + self.condition.target[0].numpy()) / 2
        return np.stack([best, np.where(self.search.motors, halfway, best)])

    def worth(self, candidates: Array) -> Tensor:
        """Predicted nearness to the goal, and forecast wellness, for each candidate."""
        search, count = self.search, len(candidates)
        distance = search.predicted(candidates).norm(dim=1)
        nearness: Tensor = (distance.max() - distance) / (distance.max() - distance.min() + 1e-6)
        nearness = 0.8 * nearness + 0.2 * (distance == distance.min())
        target = self.condition.target[0].numpy()
        targets = targets_along(search.plan, candidates, target, 2 * STRIDE)
        now = Condition(*(each.expand(count, -1) for each in vars(self.condition).values()))
        model = search.model.self_state
        forecast = model.forecast(self.self_state.expand(count, -1), now, targets, self.grounded)
        return RESOLVE * nearness + forecast_wellness(*forecast, model.sites).mean(1)


@dataclass(frozen=True)
class Intention:
    """What is remembered, and what is wanted now."""

    memory: Remembered
    goal: Goal

    @staticmethod
    def at_birth(geometry: SkinGeometry) -> "Intention":
        return Intention(Remembered.nothing_yet(geometry), Goal.none(geometry.plan))

    def noting(
        self,
        geometry: SkinGeometry,
        readings: Readings,
        sight: tuple[float, float],
        ease: float,
        tick: int,
        babbling: bool,
    ) -> "Intention":
        """Remember this tick, and let the goal run on. A touch is over once it is felt."""
        memory, goal = self.memory, self.goal
        pursued = goal.outcome if goal.ticks_left and not babbling else -1
        remember(memory, geometry, readings, sight, ease, tick, pursued, babbling)
        ticks_left = max(goal.ticks_left - 1, 0)
        if pursued >= 0:
            memory.ease[goal.outcome] += _REAPPRAISAL * (ease - memory.ease[goal.outcome])
            ticks_left *= int(memory.last_had[goal.outcome] != tick)
        return replace(self, goal=replace(goal, ticks_left=ticks_left))

    def renewed(
        self,
        geometry: SkinGeometry,
        horizon_head: HorizonHead,
        readings: Readings,
        by_wellness: bool,
        lesion: float,
        streams: RandomStreams,
        tick: int,
    ) -> "Intention":
        """With a new goal if the last is over, and with new play now and then."""
        goal, memory = self.goal, self.memory
        if goal.ticks_left and (goal.ticks_left % PLAY_TICKS or goal.kind != Kind.TOUCH):
            return self
        random = streams.stream("goals", tick)
        if not goal.ticks_left:
            if streams.stream("intention lesion", tick).random() < lesion:
                return replace(self, goal=Goal.none(geometry.plan, GOAL_TICKS[Kind.NONE]))
            ends = readings.senses["parts"][geometry.plan.limb_ends, :3].astype(np.float32)
            misses = geometry.misses(readings)
            goal = pick(memory, geometry, ends, misses, by_wellness, tick, random)
        return replace(self, goal=played_with(goal, memory, geometry, horizon_head, random))
