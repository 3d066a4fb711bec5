"""What the waking body does from tick to tick: it plans, pauses to imagine, and responds."""

from dataclasses import dataclass, replace

import numpy as np

from uema.agent.action.evaluation import Situation, choose, scores, steered
from uema.agent.common.babbling import Babbling
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array
from uema.agent.common.vocabulary import Mode
from uema.agent.knowledge import Knowledge, Stage
from uema.agent.settings import MindSettings

#: Ticks of a plan, of a response to large surprise, and of a hesitation.
PLAN_TICKS, RESPONSE_TICKS, HESITATION_TICKS = 6, 8, 4
#: Every so often the gate shuts for a moment, in which longer movements are imagined.
PAUSE_EVERY, PAUSE_TICKS, IMAGINED_TICKS = 150, 6, 20
HESITATION_GATE = 0.95
#: The movement under way is this many temperatures better than it scores, so that it flows.
PERSISTENCE = 3.5


@dataclass(frozen=True)
class MotorPlan:
    """The movement under way."""

    #: (IMAGINED_TICKS + PAUSE_TICKS, motor), of which the first `ticks_left` are still to come.
    goals: Array
    ticks_left: int = 0
    #: Which take of babbling it follows.
    take: int = 0
    mode: int = Mode.CALM
    focus: int = 0
    #: Ticks for which the gate stays shut to imagine.
    pausing: int = 0
    #: Whether it is intention's proposal, in which the specialists have their shares.
    intended: bool = False

    @staticmethod
    def idle(motors: int) -> "MotorPlan":
        return MotorPlan(np.zeros((IMAGINED_TICKS + PAUSE_TICKS, motors), np.float32))

    @property
    def context_gate(self) -> float:
        return 1.0 if self.pausing else HESITATION_GATE * (self.mode == Mode.HESITANCE)

    def following(self, goals: Array, intended: bool = False, **changes: int) -> "MotorPlan":
        padded = np.zeros_like(self.goals)
        padded[: len(goals)] = goals
        return replace(self, goals=padded, ticks_left=len(goals), intended=intended, **changes)

    def a_tick_later(self) -> "MotorPlan":
        return replace(
            self,
            goals=np.roll(self.goals, -1, 0),
            ticks_left=self.ticks_left - 1,
            pausing=max(self.pausing - 1, 0),
        )


class ActionSelector:
    def __init__(
        self, knowledge: Knowledge, settings: MindSettings, streams: RandomStreams
    ) -> None:
        self.knowledge, self.settings, self.streams = knowledge, settings, streams
        self.babbling = Babbling(knowledge.plan, streams)

    def decide(self, course: MotorPlan, now: Situation, tick: int, stage: Stage) -> MotorPlan:
        """The course for this tick. `now.mode` is what this tick's surprise asks for."""
        if stage < Stage.DYNAMICS:
            return course.following(self.babbling.goals(tick, 1))
        under_way = Mode(course.mode) if course.ticks_left else Mode.CALM
        # A response runs its course, unless a stronger one is called for.
        if now.mode > under_way:
            return self._respond(course, now, tick)
        calm = replace(now, mode=Mode.CALM)
        if tick % PAUSE_EVERY == 0 and under_way == Mode.CALM:
            imagines = stage >= Stage.IMAGINATION
            ticks = IMAGINED_TICKS if imagines else PLAN_TICKS
            leisurely = replace(calm, at_leisure=imagines)
            goals, take, intended = self._pick(course, leisurely, tick + PAUSE_TICKS, ticks)
            held_back = np.concatenate([goals[:1].repeat(PAUSE_TICKS, 0), goals])
            return course.following(
                held_back, intended, take=take, mode=Mode.CALM, pausing=PAUSE_TICKS
            )
        if course.ticks_left:
            return course
        goals, take, intended = self._pick(course, calm, tick, PLAN_TICKS)
        return course.following(goals, intended, take=take, mode=Mode.CALM, pausing=0)

    def _respond(self, course: MotorPlan, now: Situation, tick: int) -> MotorPlan:
        if now.mode == Mode.HESITANCE:
            goals = self.babbling.goals(tick, HESITATION_TICKS, course.take)
        else:
            candidates = np.concatenate(
                [self._takes(tick, RESPONSE_TICKS), steered(self.knowledge, now, RESPONSE_TICKS)]
            )
            worth = scores(self.knowledge, now, candidates)
            random = self.streams.stream("choice", tick)
            goals = candidates[choose(worth, self.settings.temperature, random)]
        return course.following(goals, mode=now.mode, focus=now.focus, pausing=0)

    def _pick(
        self, course: MotorPlan, now: Situation, tick: int, ticks: int
    ) -> tuple[Array, int, bool]:
        candidates, temperature = self._takes(tick, ticks), self.settings.temperature
        takes, under_way = len(candidates), course.take % len(candidates)
        if now.pursuit:
            candidates = np.concatenate([candidates, now.pursuit.proposals(candidates[under_way])])
        worth = scores(self.knowledge, now, candidates)
        if now.pursuit:
            worth += now.pursuit.worth(candidates)
        else:
            worth[under_way] += PERSISTENCE * temperature
        chosen = choose(worth, temperature, self.streams.stream("choice", tick))
        if chosen < takes:
            return candidates[chosen], chosen, False
        # A search holds only for the near future, however far ahead it was imagined.
        return candidates[chosen, :PLAN_TICKS], under_way, True

    def _takes(self, tick: int, ticks: int) -> Array:
        takes = range(self.settings.candidates)
        return np.stack([self.babbling.goals(tick, ticks, take) for take in takes])
