"""What the waking body does from tick to tick: it plans, pauses to imagine, and responds."""

import math
from dataclasses import dataclass, replace

import numpy as np

from uema.agent.action.evaluation import ActionEvaluator, Situation, choose
from uema.agent.common.babbling import Babbling
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array
from uema.agent.common.stages import Stage
from uema.agent.common.vocabulary import Mode
from uema.agent.settings import AgentSettings

#: Ticks of a response to large surprise, and of a hesitation.
RESPONSE_TICKS, HESITATION_TICKS = 8, 4
#: Every so often the gate shuts for a moment, in which longer movements are imagined.
PAUSE_TICKS, IMAGINED_TICKS = 6, 20
HESITATION_GATE = 0.95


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

    def columns(self, stage: Stage) -> dict[str, float]:
        """What is recorded of it at that stage."""
        response = {"mode": self.mode, "focus": self.focus if self.mode else math.nan}
        imagining = bool(self.pausing) and stage.runs("imagination")
        return {"imagining": imagining} | (response if stage.runs("modes") else {})

    def following(self, goals: Array, intended: bool = False, **changes: int) -> "MotorPlan":
        padded = np.zeros_like(self.goals)
        padded[: len(goals)] = goals
        return replace(self, goals=padded, ticks_left=len(goals), intended=intended, **changes)

    def a_tick_later(self) -> "MotorPlan":
        goals, pausing = np.concatenate([self.goals[1:], self.goals[:1]]), max(self.pausing - 1, 0)
        return MotorPlan(
            goals, self.ticks_left - 1, self.take, self.mode, self.focus, pausing, self.intended
        )


class ActionSelector:
    """Draws a movement from softmax(q / temperature), among takes of babbling, intention's
    proposals, and in a response to surprise, movements that follow the gradient of q."""

    def __init__(
        self, evaluator: ActionEvaluator, settings: AgentSettings, streams: RandomStreams
    ) -> None:
        self.evaluator, self.streams = evaluator, streams
        self.mind, self.settings = settings.mind, settings.components.action
        self.babbling = Babbling(evaluator.plan, streams, settings=settings.components.babbling)

    def decide(self, plan: MotorPlan, now: Situation, tick: int, stage: Stage) -> MotorPlan:
        """The plan for this tick. `now.mode` is what this tick's surprise asks for."""
        if not stage.runs("choice"):
            return plan.following(self.babbling.goals(tick, 1))
        under_way = Mode(plan.mode) if plan.ticks_left else Mode.CALM
        # A response runs to its end, unless a stronger one is called for.
        if now.mode > under_way:
            return self._respond(plan, now, tick)
        pauses = tick % self.settings.pause_every == 0 and under_way == Mode.CALM
        if plan.ticks_left and not pauses:
            return plan
        calm = replace(now, mode=Mode.CALM)
        if pauses:
            imagines = stage.runs("imagination")
            ticks = IMAGINED_TICKS if imagines else self.settings.plan_ticks
            leisurely = replace(calm, at_leisure=imagines)
            goals, take, intended = self._pick(plan, leisurely, tick + PAUSE_TICKS, ticks)
            held_back = np.concatenate([goals[:1].repeat(PAUSE_TICKS, 0), goals])
            return plan.following(
                held_back, intended, take=take, mode=Mode.CALM, pausing=PAUSE_TICKS
            )
        goals, take, intended = self._pick(plan, calm, tick, self.settings.plan_ticks)
        return plan.following(goals, intended, take=take, mode=Mode.CALM, pausing=0)

    def _respond(self, plan: MotorPlan, now: Situation, tick: int) -> MotorPlan:
        if now.mode == Mode.HESITANCE:
            goals = self.babbling.goals(tick, HESITATION_TICKS, plan.take)
        else:
            candidates = np.concatenate(
                [self._takes(tick, RESPONSE_TICKS), self.evaluator.steered(now, RESPONSE_TICKS)]
            )
            worth = self.evaluator.scores(now, candidates)
            random = self.streams.stream("choice", tick)
            goals = candidates[choose(worth, self.mind.temperature, random)]
        return plan.following(goals, mode=now.mode, focus=now.focus, pausing=0)

    def _pick(
        self, plan: MotorPlan, now: Situation, tick: int, ticks: int
    ) -> tuple[Array, int, bool]:
        candidates, temperature = self._takes(tick, ticks), self.mind.temperature
        takes, under_way = len(candidates), plan.take % len(candidates)
        if now.pursuit:
            candidates = np.concatenate([candidates, now.pursuit.proposals(candidates[under_way])])
        worth = self.evaluator.scores(now, candidates)
        if now.pursuit:
            worth += now.pursuit.worth(candidates, self.settings.resolve)
        else:
            worth[under_way] += self.settings.persistence * temperature
        chosen = choose(worth, temperature, self.streams.stream("choice", tick))
        if chosen < takes:
            return candidates[chosen], chosen, False
        # A search holds only for the near future, however far ahead it was imagined.
        return candidates[chosen, : self.settings.plan_ticks], under_way, True

    def _takes(self, tick: int, ticks: int) -> Array:
        takes = range(self.mind.candidates)
        return np.stack([self.babbling.goals(tick, ticks, take) for take in takes])
