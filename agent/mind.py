"""The acting mind: one tick of perceiving, appraising, choosing and predicting."""

import math
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
import torch

from uema.agent.action import columns as action_columns
from uema.agent.action.evaluation import ActionEvaluator, Situation
from uema.agent.action.motor_output import MotorOutput
from uema.agent.action.selection import ActionSelector, MotorPlan
from uema.agent.body_model.acting import at_birth
from uema.agent.body_model.model import Wiring
from uema.agent.body_model.wellness import habituated, wellness
from uema.agent.coherence.surprise import (
    COHERENCE_WINDOW,
    focus_of,
    memory_mixing,
)
from uema.agent.common.columns import Axis, Columns
from uema.agent.common.efference import Efference
from uema.agent.common.layers import seeded
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Arrays, Readings
from uema.agent.common.saved_state import (
    Carry,
    as_arrays,
    carry_from,
    record_arrays,
    record_from,
    under,
    within,
)
from uema.agent.common.stages import Stage
from uema.agent.common.vocabulary import Mode
from uema.agent.components import Components
from uema.agent.goals import columns as goal_columns
from uema.agent.goals.delegation import Delegates
from uema.agent.goals.intention import Intention
from uema.agent.goals.percept import Percept
from uema.agent.goals.planner import Planner, Pursuit
from uema.agent.lesions import precision_distortion, shuffled_labels
from uema.agent.settings import REPORTED, SEATS, AgentSettings, LesionSettings
from uema.agent.steps import Steps
from uema.agent.world_model.dreaming import DreamContent, dream, dream_is_due, twitch

#: Ticks after the eyes open in which the slots are still finding their objects.
WAKING_TICKS = 3

View = dict[str, Any]


@dataclass
class MindState:
    """All that one tick hands to the next, besides intention and the drives' carries."""

    #: The carries of perception and of T, each for a batch of one, and that of the body model.
    perception: Arrays
    dynamics: Arrays
    body: Arrays
    #: `Perception.since` as the carry knows it.
    slots_since: Array
    efference_state: Array
    efference: Array
    #: (slot, feature): T's prediction of this tick.
    expected: Array
    variance: Array
    recent_surprise: Array
    motor_plan: MotorPlan
    ticks_seeing: int = 0
    usual_wellness: float = 0.0


@dataclass(frozen=True)
class Thought:
    """What one tick comes to: a (motor,) output in [-1, 1], and perhaps a dream."""

    motor: Array
    #: The agent's view of the tick, by column of the recording. What has not started is absent.
    view: View
    dream: DreamContent | None = None


@dataclass(frozen=True)
class Circumstances:
    """What the mind is told of a tick besides its readings."""

    tick: int
    stage: Stage
    asleep: bool
    lesions: LesionSettings


class Mind:
    """Runs the components on each tick, and holds what they carry. It changes none of them, so
    several minds can share one set. docs/tick.md follows a tick through it."""

    version = 2

    def __init__(
        self, components: Components, delegates: Delegates, settings: AgentSettings
    ) -> None:
        self.components, self.delegates = components, delegates
        self.efference, body = Efference(components.plan), components.body_model.network
        self.intention = Intention(components.goal_spaces, body.horizon_head)
        self.drive_carries: dict[str, Carry] = {}
        self.configure(settings)
        nothing = torch.zeros(components.layout.slots, components.layout.width)
        self.carried = MindState(
            perception=as_arrays(components.perception.initial_carry(1)),
            dynamics=as_arrays(components.dynamics.initial_carry(nothing[None])),
            body=as_arrays(at_birth(body)),
            slots_since=components.perception.since.numpy().copy(),
            efference_state=self.efference.at_rest().numpy(),
            efference=np.zeros(self.efference.width, np.float32),
            expected=nothing.numpy(),
            variance=nothing.numpy(),
            recent_surprise=np.ones(COHERENCE_WINDOW, np.float32),
            motor_plan=MotorPlan.idle(len(components.plan.motors)),
        )

    def configure(self, settings: AgentSettings) -> None:
        """The components must have been configured first."""
        parts = self.components
        self.settings, self.streams = settings, RandomStreams(settings.seed, settings.reseed)
        self.steps = Steps(parts, settings.uses_graphs)
        self.planner = Planner(parts.body_model.network, parts.plan, settings)
        evaluator = ActionEvaluator(parts.imagination, parts.valence, parts.encoder, settings)
        self.selector = ActionSelector(evaluator, settings, self.streams)
        self.output = MotorOutput(parts.gate, settings.mind)
        self._distortion = cache(partial(_distortion, parts.layout.slots, self.streams))
        self.drive_carries = {d.name: self.drive_carries.get(d.name, {}) for d in parts.drives}

    def columns(self) -> list[Columns]:
        """What it and each component record."""
        spaces = ("none", *(space.name for space in self.components.goal_spaces))
        goal = replace(goal_columns.INTENTION["goal"], meanings=spaces)
        own = (
            goal_columns.INTENTION | {"goal": goal},
            goal_columns.REWARD,
            goal_columns.SPECIALISTS,
        )
        return [*(each.columns() for each in self.components), *own, action_columns.ACTION]

    def axes(self) -> list[dict[str, Axis]]:
        own: dict[str, Axis] = {"seat": SEATS, "specialist_figure": REPORTED}
        return [*(each.axes() for each in self.components), own]

    def state(self) -> Arrays:
        state = record_arrays(self.carried) | under("intention", self.intention.state())
        for name, carry in self.drive_carries.items():
            state |= under(f"drives/{name}", as_arrays(carry))
        return state | under("specialists", self.delegates.state())

    def restore(self, state: Arrays) -> None:
        self.carried = record_from(self.carried, state)
        self.intention.restore(within("intention", state))
        self.drive_carries = {
            name: carry_from(within(f"drives/{name}", state)) for name in self.drive_carries
        }
        self.delegates.restore(within("specialists", state))

    def lose_track(self) -> None:
        """After a jump in the world: the next ticks are no surprise, and are not learned from."""
        self.carried.ticks_seeing = 0

    def think(
        self, readings: Readings, given: Circumstances, imposed: Array | None = None
    ) -> Thought:
        """An `imposed` motor output takes the place of the one that it chooses."""
        with torch.inference_mode(), seeded(self.streams, "acting", given.tick):
            return self._think(readings, given, imposed)

    def _think(self, readings: Readings, given: Circumstances, imposed: Array | None) -> Thought:
        senses, stage, carried, view = readings.by_column(), given.stage, self.carried, View()
        seen, observed = self._perceive(senses, given, view)
        percept, body = self._feel(readings, senses, seen, given, view)
        if percept.settled:
            self.intention.observe(percept, self.settings)
        pursuit = self._intend(percept, senses, body, given, view)
        is_self = percept.is_self.numpy()
        now = Situation(seen["slots"], carried.dynamics, is_self, carried.efference_state, pursuit)
        if stage.runs("prediction"):
            self._appraise(now, seen, observed, given, view)
        self._reward(percept, view)
        content = self._dream(now, observed, given) if given.asleep else None
        plan = self._plan(now, given)
        view |= self.output.columns(
            plan, now, readings,
            midpoint=self.components.modes.moderate, asleep=given.asleep, lesion=given.lesions.gate,
        ) | plan.columns(stage)  # fmt: skip
        view["specialist_share"] = self.delegates.heeded(plan.intended and not view["reflex"])
        if imposed is not None:
            view |= {"command": imposed, "gate": 0.0, "motor": imposed}
        motor = view["motor"]
        self._predict(now, body, motor, stage, view)
        return Thought(motor, view, content)

    def _perceive(self, senses: Arrays, given: Circumstances, view: View) -> tuple[Arrays, Array]:
        """What `Steps.perceive` gives, and which features of the slots may count as a surprise."""
        parts, carried, since = (
            self.components,
            self.carried,
            self.components.perception.since.numpy(),
        )
        renewed = since != carried.slots_since
        if is_renewed := renewed.any():
            restarted = parts.encoder.restart(carry_from(carried.perception), torch.tensor(renewed))
            carried.perception, carried.slots_since = (
                carried.perception | as_arrays(restarted),
                since.copy(),
            )
        carried.perception, seen = self.steps.perceive(
            senses, carried.perception, given.lesions.body_schema
        )
        carried.ticks_seeing = (
            0 if given.asleep else min(carried.ticks_seeing + 1, WAKING_TICKS + 1)
        )
        observed, settled = seen["changeable"], carried.ticks_seeing > WAKING_TICKS
        if is_renewed or not settled:
            observed = observed & ~renewed[:, None]
            observed[:, : parts.layout.seen] &= settled
            observed[:, parts.layout.seen :] &= ~parts.felt.from_eye.numpy() | settled
        carried.efference_state[0] = senses["target"]
        view |= {"slots": seen["slots"], "slot_mask": seen["mask"], "settled": settled}
        if given.stage.runs("self_labels"):
            view["slot_information"] = parts.labels.information.numpy()
            view["slow_features"] = seen["slow_features"]
        return seen, observed

    def _feel(
        self, readings: Readings, senses: Arrays, seen: Arrays, given: Circumstances, view: View
    ) -> tuple[Percept, Arrays]:
        """The body model's tick, the body schema, and wellness. Also gives the model's output."""
        parts, carried, settings = self.components, self.carried, self.settings
        tick, settled, extent = given.tick, view["settled"], float(seen["extent"])
        reports = {"specialist_state": self.delegates.report(readings, tick, settled)}
        carried.body, columns, output = self.steps.feel(
            senses | reports, carried.body, tick, settled, wiring=Wiring.of(settings, given.lesions)
        )
        well = wellness(readings, extent if settings.wellness_coherence == "extent" else 1.0)
        habituation = settings.components.wellness.habituation
        ease, carried.usual_wellness = habituated(carried.usual_wellness, well, habituation)
        view |= (
            columns
            | reports
            | {
                "event_ticks": carried.body["events/ticks"],
                "self_state": carried.body["retained"],
                "part_membership": parts.body_schema.parts.numpy()
                * (1 - given.lesions.body_schema),
                "slot_membership": parts.body_schema.objects.numpy(),
                "extent": extent,
                "wellness": well,
            }
        )
        slots, mask, efference = map(
            torch.from_numpy, (seen["slots"], seen["mask"], carried.efference)
        )
        sensed = (slots, mask, parts.labels.is_self, efference)
        return Percept(tick, readings, given.asleep, settled, *sensed, well, ease, view), output | {
            "token": columns["tokens"],
            "executed": senses["executed"],
        }

    def _intend(
        self, percept: Percept, senses: Arrays, body: Arrays, given: Circumstances, view: View
    ) -> Pursuit | None:
        if not given.stage.runs("goals"):
            return None
        intention, lesions = self.intention, given.lesions
        pursuing = percept.settled and intention.renew(
            percept, self.components.drives, self.settings, lesions.intention, self.streams
        )
        view |= intention.view(pursuing)
        if not pursuing:
            return None
        now = senses | {"body_context": view["body_context"], "self_state": body["self_state"]}
        blend = partial(
            self.delegates.blend,
            senses=senses,
            lesions=lesions,
            streams=self.streams,
            tick=given.tick,
        )
        return Pursuit(self.planner, intention.space, intention.goal, now, blend)

    def _appraise(
        self, now: Situation, seen: Arrays, observed: Array, given: Circumstances, view: View
    ) -> None:
        """Layer 5: surprise, valence and coherence, and what they make of the situation."""
        parts, carried, stage, lesions = self.components, self.carried, given.stage, given.lesions
        inputs = {
            "slots": now.slots,
            "observed": observed,
            "expected": carried.expected,
            "variance": carried.variance,
            "efference": carried.efference,
            "recent_surprise": carried.recent_surprise,
            "distortion": self._distortion(lesions.precision),
            "lesion": lesions.coherence,
        }
        carried.dynamics, columns, carried.recent_surprise = self.steps.appraise(
            inputs, carried.dynamics
        )
        absorption = parts.modes.settings.absorption if now.pursuit else 1
        now.surprise = (1 - lesions.coherence) * float(columns["surprise"]) / absorption
        now.carry = carried.dynamics
        if lesions.labels:
            random = self.streams.stream(
                "label lesion", given.tick // self.settings.mind.lesson_ticks
            )
            now.is_self = shuffled_labels(
                now.is_self, seen["changeable"].max(1), lesions.labels, random
            )
        if not stage.runs("precision"):
            del columns["precision"]
        view |= columns | {"self_label": now.is_self}
        if stage.runs("imagination"):
            view["lambda"] = now.mixing = memory_mixing(
                float(columns["coherence"]), given.asleep, lesions
            )
        if stage.runs("modes") and not given.asleep:
            now.mode = parts.modes.mode(now.surprise, float(columns["valence"]))
            if now.mode >= Mode.CURIOSITY:
                now.focus = focus_of(
                    columns["slot_surprise"], parts.encoder.things.numpy(), now.is_self
                )

    def _dream(self, now: Situation, observed: Array, given: Circumstances) -> DreamContent | None:
        parts = self.components
        if not (given.stage.runs("dreams") and dream_is_due(given.tick) and len(parts.memory)):
            return None
        slots, known, is_self = map(torch.tensor, (now.slots, observed, now.is_self))
        limb = twitch(parts.plan, self.streams, given.tick)[0]
        return dream(parts.imagination, slots, known, is_self, now.mixing, limb)

    def _reward(self, percept: Percept, view: View) -> None:
        total = 0.0
        for drive in self.components.drives:
            carry = self.drive_carries[drive.name]
            reward = float(drive.reward(percept, carry))
            if not math.isfinite(reward):
                raise ValueError(f"the drive {drive.name!r} gave the reward {reward}")
            total += drive.settings.weight * reward
            own = {**carry, f"{drive.name}_reward": reward}
            view |= {name: own[name] for name in drive.columns() if name in own}
        view["reward"] = total

    def _plan(self, now: Situation, given: Circumstances) -> MotorPlan:
        plan = self.carried.motor_plan
        if given.asleep:
            goals = twitch(self.components.plan, self.streams, given.tick)[1][None]
            plan = plan.following(goals, mode=0, pausing=0)
        else:
            plan = self.selector.decide(plan, now, given.tick, given.stage)
        self.carried.motor_plan = plan.a_tick_later()
        return plan

    def _predict(
        self, now: Situation, body: Arrays, motor: Array, stage: Stage, view: View
    ) -> None:
        carried = self.carried
        carried.body["expected"], carried.efference, carried.efference_state = self.steps.expect(
            body, motor, carried.efference_state
        )
        view["efference"] = carried.efference
        if stage.runs("prediction"):
            given = (now.slots, carried.efference, now.is_self, now.pursuit is not None)
            carried.dynamics, carried.expected, carried.variance, view["slot_variance"] = (
                self.steps.predict(*given, carried.dynamics)
            )


def _distortion(slots: int, streams: RandomStreams, degree: float) -> Array:
    return precision_distortion(slots, degree, streams).numpy()
