"""The acting mind: one tick of perceiving, appraising, choosing and predicting."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uema.agent.action import columns as action_columns
from uema.agent.action.evaluation import ActionEvaluator, Situation
from uema.agent.action.gate import withdraw
from uema.agent.action.selection import ActionSelector, MotorPlan
from uema.agent.body_model.acting import Recent, expecting
from uema.agent.body_model.component import BodyStep
from uema.agent.body_model.horizon_head import PlanningState
from uema.agent.body_model.model import Wiring
from uema.agent.body_model.self_state import condition_of
from uema.agent.body_model.wellness import habituated, wellness
from uema.agent.coherence.surprise import (
    COHERENCE_WINDOW,
    coherence_index,
    focus_of,
    memory_mixing,
    slot_surprise,
)
from uema.agent.common.babbling import commands_toward
from uema.agent.common.batches import as_tensors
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
from uema.agent.common.slot_layout import SIZE
from uema.agent.common.stages import Stage
from uema.agent.common.vocabulary import Mode
from uema.agent.components import Components
from uema.agent.goals import columns as goal_columns
from uema.agent.goals.delegation import Delegates
from uema.agent.goals.intention import Intention, Pursuit
from uema.agent.goals.percept import Percept
from uema.agent.goals.search import Search
from uema.agent.lesions import precision_distortion, shuffled_labels
from uema.agent.settings import REPORTED, SEATS, AgentSettings, LesionSettings
from uema.agent.world_model.dreaming import DreamContent, dream, dream_is_due, twitch

#: Ticks after the eyes open in which the slots are still finding their objects.
WAKING_TICKS = 3

View = dict[str, Any]


@dataclass(frozen=True)
class MindState:
    """All that one tick hands to the next, besides intention and the drives' carries."""

    #: The carries of perception and of T, each for a batch of one, and that of the body model.
    perception: Carry
    dynamics: Carry
    body: Recent
    #: `Perception.since` as the carry knows it.
    slots_since: Tensor
    efference_state: Tensor
    efference: Tensor
    #: (slot, feature): T's prediction of this tick.
    expected: Tensor
    variance: Tensor
    recent_surprise: Tensor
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
            perception=components.perception.initial_carry(1),
            dynamics=components.dynamics.initial_carry(nothing[None]),
            body=Recent.at_birth(body),
            slots_since=components.perception.since.clone(),
            efference_state=self.efference.at_rest(),
            efference=torch.zeros(self.efference.width),
            expected=nothing,
            variance=nothing,
            recent_surprise=torch.ones(COHERENCE_WINDOW),
            motor_plan=MotorPlan.idle(len(components.plan.motors)),
        )

    def configure(self, settings: AgentSettings) -> None:
        """The components must have been configured first."""
        parts = self.components
        self.settings, self.streams = settings, RandomStreams(settings.seed, settings.reseed)
        given = (parts.imagination, parts.valence, parts.encoder, settings.components.action)
        self.selector = ActionSelector(ActionEvaluator(*given), settings, self.streams)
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
        self._carry(ticks_seeing=0)

    def think(
        self, readings: Readings, given: Circumstances, imposed: Array | None = None
    ) -> Thought:
        """An `imposed` motor output takes the place of the one that it chooses."""
        with torch.inference_mode(), seeded(self.streams, "acting", given.tick):
            return self._think(readings, given, imposed)

    def _think(self, readings: Readings, given: Circumstances, imposed: Array | None) -> Thought:
        parts, stage, view = self.components, given.stage, View()
        batch = as_tensors({name: array[None] for name, array in readings.by_column().items()})
        slots, observed, mask = self._perceive(batch, given, view)
        percept, body = self._feel(readings, batch, slots, mask, given, view)
        if percept.settled:
            self.intention.observe(percept, self.settings)
        pursuit, content = self._intend(percept, batch, body, given, view), None
        carried = self.carried
        now = Situation(slots, carried.dynamics, percept.is_self, carried.efference_state)
        if stage.runs("prediction"):
            now = self._appraise(replace(now, pursuit=pursuit), observed, given, view)
        self._reward(percept, view)
        if stage.runs("dreams") and given.asleep and dream_is_due(given.tick) and len(parts.memory):
            limb = twitch(parts.plan, self.streams, given.tick)[0]
            content = dream(parts.imagination, slots, observed, now.is_self, now.mixing, limb)
        motor = self._act(readings, now, given, view)
        if imposed is not None:
            motor = imposed
            view |= {"command": imposed, "gate": 0.0, "motor": imposed}
        self._predict(slots, now, body, motor, stage, view)
        return Thought(motor, view, content)

    def _carry(self, **changes: Any) -> None:
        self.carried = replace(self.carried, **changes)

    def _perceive(
        self, batch: dict[str, Tensor], given: Circumstances, view: View
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The slots, which of their features may count as a surprise, and the mask."""
        parts, carried, seen = self.components, self.carried, self.components.layout.seen
        carry, renewed = carried.perception, parts.perception.since != carried.slots_since
        if renewed.any():
            carry = carry | parts.encoder.restart(carry, renewed)
        perceived = parts.perception.step(batch, carry)
        slots, mask = perceived.slots[0], perceived.mask[0]
        ticks_seeing = 0 if given.asleep else min(carried.ticks_seeing + 1, WAKING_TICKS + 1)
        observed = parts.layout.changeable(slots) & ~renewed[:, None]
        if ticks_seeing <= WAKING_TICKS:
            observed[:, :seen] = False
            observed[:, seen:] &= ~parts.felt.from_eye
        efference_state = carried.efference_state.clone()
        efference_state[0] = batch["target"][0]
        self._carry(
            perception=perceived.carry,
            slots_since=parts.perception.since.clone(),
            ticks_seeing=ticks_seeing,
            efference_state=efference_state,
        )
        view |= {"slots": slots, "slot_mask": mask, "settled": ticks_seeing > WAKING_TICKS}
        if given.stage.runs("self_labels"):
            view["slot_information"] = parts.labels.information
            view["slow_features"] = parts.slow_features(slots)
        return slots, observed, mask

    def _feel(
        self,
        readings: Readings,
        batch: dict[str, Tensor],
        slots: Tensor,
        mask: Tensor,
        given: Circumstances,
        view: View,
    ) -> tuple[Percept, BodyStep]:
        """The body model's tick, the body schema, and wellness."""
        parts, carried, settings = self.components, self.carried, self.settings
        tick, settled, disowned = given.tick, view["settled"], given.lesions.body_schema
        reports = self.delegates.report(readings, tick, settled)
        senses = batch | {"specialist_state": torch.tensor(reports[None]).float()}
        wiring, is_self = Wiring.of(settings, given.lesions), parts.labels.is_self
        recent, body = parts.body_model.step(carried.body, senses, tick, settled, wiring)
        extent = parts.body_schema.extent(is_self, disowned)
        well = wellness(readings, extent if settings.wellness_coherence == "extent" else 1.0)
        habituation = settings.components.wellness.habituation
        ease, usual = habituated(carried.usual_wellness, well, habituation)
        self._carry(body=recent, usual_wellness=usual)
        view |= body.view | {
            "specialist_state": reports,
            "part_membership": parts.body_schema.parts * (1 - disowned),
            "slot_membership": parts.body_schema.objects,
            "extent": extent,
            "wellness": well,
        }
        sensed = (slots, mask, is_self, carried.efference)
        return Percept(tick, readings, given.asleep, settled, *sensed, well, ease, view), body

    def _intend(
        self,
        percept: Percept,
        batch: dict[str, Tensor],
        body: BodyStep,
        given: Circumstances,
        view: View,
    ) -> Pursuit | None:
        if not given.stage.runs("goals"):
            return None
        intention, settings, lesions = self.intention, self.settings, given.lesions
        pursuing = percept.settled and intention.renew(
            percept, self.components.drives, settings, lesions.intention, self.streams
        )
        view |= intention.view(pursuing)
        if not pursuing:
            return None
        now, rounds = (
            PlanningState.of(body.context, batch),
            settings.components.intention.search_rounds,
        )
        search = Search(intention.model, intention.space, intention.goal, now, rounds)

        def consult(own: Array, babbling: Array) -> Array:
            return self.delegates.blend(
                own, babbling, search.subgoal, batch, lesions, self.streams, given.tick
            )

        model, grounded = self.components.body_model.network, Wiring.of(settings, lesions).grounded
        state = body.output.self_state[:, 0]
        return Pursuit(search, model.self_state, state, condition_of(batch), grounded, consult)

    def _appraise(
        self, now: Situation, observed: Tensor, given: Circumstances, view: View
    ) -> Situation:
        """Layer 5: surprise, valence and coherence, and what they make of the situation."""
        parts, carried, stage, lesions = self.components, self.carried, given.stage, given.lesions
        distortion = precision_distortion(parts.layout.slots, lesions.precision, self.streams)
        compared = observed & parts.layout.changeable(carried.expected)
        surprises = distortion * slot_surprise(
            now.slots, carried.expected, carried.variance, compared
        )
        recent = torch.cat([carried.recent_surprise[1:], surprises.nanmean().nan_to_num(1.0)[None]])
        carry = parts.dynamics.observe(now.slots[None], compared[None], carried.dynamics)
        self._carry(recent_surprise=recent, dynamics=carry)
        coherence, surprise = coherence_index(recent), float(surprises.nan_to_num(0.0).max())
        valence = float(parts.valence(now.slots, carried.efference))
        absorption = parts.modes.settings.absorption if now.pursuit else 1
        heeded = (1 - lesions.coherence) * surprise / absorption
        now = replace(now, carry=carry, is_self=self._labels(now.slots, given), surprise=heeded)
        view |= {
            "self_label": now.is_self,
            "slot_surprise": surprises,
            "surprise": surprise,
            "valence": valence,
            "coherence": coherence,
        }
        if stage.runs("imagination"):
            view["lambda"] = mixing = memory_mixing(coherence, given.asleep, lesions)
            slots = now.slots if given.asleep else self._with_hidden_recalled(now.slots, mixing)
            now = replace(now, slots=slots, mixing=mixing)
        if stage.runs("precision"):
            view["precision"] = parts.valence.precision(lesions.coherence) * distortion
        if stage.runs("modes") and not given.asleep:
            mode = parts.modes.mode(heeded, valence)
            focus = (
                focus_of(surprises, parts.encoder.things, now.is_self)
                if mode >= Mode.CURIOSITY
                else 0
            )
            now = replace(now, mode=mode, focus=focus)
        return now

    def _labels(self, slots: Tensor, given: Circumstances) -> Tensor:
        parts, share = self.components, given.lesions.labels
        if not share:
            return parts.labels.is_self
        random = self.streams.stream("label lesion", given.tick // self.settings.mind.lesson_ticks)
        used = parts.layout.changeable(slots).any(1)
        return shuffled_labels(parts.labels.is_self, used, share, random)

    def _with_hidden_recalled(self, slots: Tensor, mixing: float) -> Tensor:
        """Choices are made on where memory says that a hidden object is."""
        parts = self.components
        hidden = parts.encoder.active & (slots[:, SIZE] == 0)
        if not hidden.any():
            return slots
        missing = parts.layout.changeable(slots) & hidden[:, None]
        missing[:, parts.layout.seen :] = missing[:, SIZE] = False
        return parts.memory.complete(slots[None], missing, mixing)[0]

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

    def _act(self, readings: Readings, now: Situation, given: Circumstances, view: View) -> Array:
        parts, plan, settings = self.components, self.carried.motor_plan, self.settings.mind
        midpoint = parts.modes.moderate
        if given.asleep:
            goals = twitch(parts.plan, self.streams, given.tick)[1][None]
            plan, context = plan.following(goals, mode=0, pausing=0), settings.sleep_gate
        else:
            plan = self.selector.decide(plan, now, given.tick, given.stage)
            context = plan.context_gate
            # Curiosity and avoidance must move the body, so they hold the error gate open.
            midpoint = math.inf if plan.mode >= Mode.CURIOSITY else midpoint
        goal, reflex = plan.goals[0], settings.reflex and bool(readings.pain.any())
        if reflex:
            held = readings.target if given.asleep or context else goal
            goal = withdraw(parts.plan, held, readings.pain, now.efference_state[2].numpy())
        command = commands_toward(parts.plan, goal[None].astype(np.float32), readings.target)[0]
        shut = np.float32(
            parts.gate(now.surprise, midpoint, context, reflex) * (1 - given.lesions.gate)
        )
        motor: Array = (1 - shut) * command
        self._carry(motor_plan=plan.a_tick_later())
        view |= {
            "specialist_share": self.delegates.heeded(plan.intended and not reflex),
            "command": command,
            "gate": float(shut),
            "motor": motor,
            "reflex": reflex,
            "imagining": bool(plan.pausing) and given.stage.runs("imagination"),
        }
        if given.stage.runs("modes"):
            view |= {"mode": plan.mode, "focus": plan.focus if plan.mode else math.nan}
        return motor

    def _predict(
        self, slots: Tensor, now: Situation, body: BodyStep, motor: Array, stage: Stage, view: View
    ) -> None:
        parts, carried, sent = self.components, self.carried, torch.from_numpy(motor)
        recent = expecting(parts.body_model.network, carried.body, body.output, sent)
        copy, state = self.efference.advance(carried.efference_state, sent)
        view["efference"] = copy = copy.half().float()
        self._carry(body=recent, efference=copy, efference_state=state)
        if stage.runs("prediction"):
            guess = parts.dynamics(slots[None], copy[None], now.is_self, carried.dynamics)
            variance = parts.dynamics.calibrated(guess, pursuing=now.pursuit is not None)[0]
            self._carry(expected=guess.mean[0], variance=variance, dynamics=guess.carry)
            view["slot_variance"] = (variance * parts.layout.changeable(slots)).sum(1)
