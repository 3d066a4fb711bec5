"""The acting mind: one tick of perceiving, appraising, choosing and predicting."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from uema.agent.action.evaluation import Situation
from uema.agent.action.gate import gate, withdraw
from uema.agent.action.selection import ActionSelector, MotorPlan
from uema.agent.coherence.surprise import (
    COHERENCE_WINDOW,
    coherence_index,
    memory_mixing,
    slot_surprise,
)
from uema.agent.common.babbling import commands_toward
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Array, Arrays, Readings
from uema.agent.common.saved_state import record_arrays, record_from, under, within
from uema.agent.common.vocabulary import Mode
from uema.agent.embodiment import Embodiment
from uema.agent.goals.delegation import Delegates
from uema.agent.goals.sighting import self_in_sight
from uema.agent.knowledge import Knowledge, Stage
from uema.agent.lesions import precision_distortion, shuffled_labels
from uema.agent.settings import LesionSettings, MindSettings, SelfSettings
from uema.agent.slots.colour_mixture import BACKDROP_SHARE, SEEN, SIZE, Tracks
from uema.agent.slots.perception import as_tensors, perceive, sent_home
from uema.agent.world_model.causal_dynamics import CAUSES, changeable
from uema.agent.world_model.dreaming import DreamContent, dream, dream_is_due, twitch

#: Ticks after the eyes open in which the slots are still finding their objects.
WAKING_TICKS = 3
#: In pursuit of a goal, a surprise must be this many times as large to interrupt it.
ABSORPTION = 1.6


@dataclass(frozen=True)
class MindState:
    """All that one tick hands to the next."""

    tracks: Tracks
    slots_since: Tensor
    efference_state: Tensor
    efference: Tensor
    expected: Tensor
    variance: Tensor
    expected_without_cause: Tensor
    causes: Tensor
    recent_surprise: Tensor
    course: MotorPlan
    ticks_seeing: int = 0


@dataclass(frozen=True)
class Appraisal:
    """Layer 5's view of a tick."""

    slot_surprise: Tensor
    surprise: float
    valence: float
    coherence: float
    mixing: float


@dataclass(frozen=True)
class Thought:
    motor: Array
    #: The agent's view of the tick, by column of the recording. What has not started is absent.
    view: dict[str, Array | Tensor | float]
    dream: DreamContent | None = None


class Mind:
    version = 1

    def __init__(
        self,
        knowledge: Knowledge,
        delegates: Delegates,
        settings: MindSettings,
        switches: SelfSettings,
        streams: RandomStreams,
    ) -> None:
        self.knowledge, self.delegates = knowledge, delegates
        self.embodiment = Embodiment(knowledge, delegates)
        self.configure(settings, switches, streams)
        nothing = torch.zeros(settings.slots, knowledge.features)
        self.carried = MindState(
            tracks=knowledge.attention.at_home(1),
            slots_since=knowledge.since.clone(),
            efference_state=knowledge.efference.at_rest(),
            efference=torch.zeros(knowledge.efference.width),
            expected=nothing,
            variance=nothing,
            expected_without_cause=nothing,
            causes=torch.zeros(settings.slots, CAUSES),
            recent_surprise=torch.ones(COHERENCE_WINDOW),
            course=MotorPlan.idle(len(knowledge.plan.motors)),
        )

    def configure(
        self, settings: MindSettings, switches: SelfSettings, streams: RandomStreams
    ) -> None:
        self.settings, self.switches, self.streams = settings, switches, streams
        self.conduct = ActionSelector(self.knowledge, settings, streams)

    def state(self) -> Arrays:
        return (
            record_arrays(self.carried)
            | under("body", record_arrays(self.embodiment.carried))
            | under("specialists", self.delegates.state())
        )

    def restore(self, state: Arrays) -> None:
        self.carried = record_from(self.carried, state)
        self.embodiment.carried = record_from(self.embodiment.carried, within("body", state))
        self.delegates.restore(within("specialists", state))

    def lose_track(self) -> None:
        """After a jump in the world: the next ticks are no surprise, and are not learned from."""
        self.carried = replace(self.carried, ticks_seeing=0)

    @torch.inference_mode()
    def think(
        self,
        readings: Readings,
        tick: int,
        stage: Stage,
        asleep: bool,
        lesions: LesionSettings,
        imposed: Array | None = None,
    ) -> Thought:
        """An `imposed` motor output takes the place of the one that it chooses."""
        knowledge = self.knowledge
        batch = as_tensors({name: array[None] for name, array in readings.by_column().items()})
        slots, observed, mask = self._perceive(batch, asleep)
        settled = self.carried.ticks_seeing > WAKING_TICKS
        felt = self.embodiment.feel(readings, batch, tick, settled, self.switches, lesions)
        view: dict[str, Array | Tensor | float] = {
            "slots": slots,
            "slot_mask": mask,
            "settled": settled,
            **felt.view,
        }
        if stage >= Stage.CONTINGENCY:
            view["slot_information"] = knowledge.labels.information
            view["slow_features"] = knowledge.slow_features(slots)
        now = Situation(
            slots, self.carried.causes, knowledge.labels.is_self, self.carried.efference_state
        )
        surprise, content, pursuit = 0.0, None, None
        if settled:
            self.embodiment.remember(
                felt, self_in_sight(readings, mask, now.is_self), self.settings
            )
        if stage >= Stage.COHERENCE:
            pursuit = self.embodiment.intend(felt, self.settings, self.streams) if settled else None
            view |= self.embodiment.goal_view(pursuit)
        if stage >= Stage.DYNAMICS:
            distortion = self._distortion(lesions)
            appraisal = self._appraise(slots, observed, distortion, lesions, asleep)
            surprise = (1 - lesions.coherence) * appraisal.surprise / (ABSORPTION if pursuit else 1)
            heeded = replace(appraisal, surprise=surprise)
            now = replace(
                self._situation(slots, heeded, tick, stage, asleep, lesions), pursuit=pursuit
            )
            view |= {
                "self_label": now.is_self,
                "slot_surprise": appraisal.slot_surprise,
                "surprise": appraisal.surprise,
                "valence": appraisal.valence,
                "coherence": appraisal.coherence,
            }
            if stage >= Stage.COHERENCE:
                view["precision"] = knowledge.valence.precision(lesions.coherence) * distortion
        if stage >= Stage.IMAGINATION:
            view["lambda"] = now.mixing
            if asleep and dream_is_due(tick) and len(knowledge.memory):
                limb = twitch(knowledge.plan, self.streams, tick)[0]
                content = dream(knowledge, slots, observed, now.is_self, now.mixing, limb)
        motor, acted = self._act(readings, now, surprise, tick, stage, asleep, lesions)
        if imposed is not None:
            motor, acted = imposed, acted | {"command": imposed, "gate": 0.0, "motor": imposed}
        self.embodiment.expect(felt, motor)
        view |= acted | self._predict(slots, now, motor, stage)
        return Thought(motor, view, content)

    def _perceive(self, batch: dict[str, Tensor], asleep: bool) -> tuple[Tensor, Tensor, Tensor]:
        """The slots, which of their features may count as a surprise, and the mask."""
        knowledge, carried = self.knowledge, self.carried
        tracks, renewed = carried.tracks, knowledge.since != carried.slots_since
        if renewed.any():
            tracks = sent_home(knowledge, tracks, renewed)
        (slots,), glance, _ = perceive(knowledge, batch, tracks)
        ticks_seeing = 0 if asleep else min(carried.ticks_seeing + 1, WAKING_TICKS + 1)
        observed = changeable(slots) & ~renewed[:, None]
        if ticks_seeing <= WAKING_TICKS:
            observed[:, :SEEN] = False
            observed[:, SEEN:] &= ~knowledge.body_tokens.from_eye
        efference_state = carried.efference_state.clone()
        efference_state[0] = batch["target"][0]
        self.carried = replace(
            carried,
            tracks=glance.tracks,
            slots_since=knowledge.since.clone(),
            ticks_seeing=ticks_seeing,
            efference_state=efference_state,
        )
        return slots, observed, glance.mask[0]

    def _distortion(self, lesions: LesionSettings) -> Tensor:
        if not lesions.precision:
            return torch.ones(self.settings.slots)
        return precision_distortion(self.settings.slots, lesions.precision, self.streams)

    def _appraise(
        self,
        slots: Tensor,
        observed: Tensor,
        distortion: Tensor,
        lesions: LesionSettings,
        asleep: bool,
    ) -> Appraisal:
        knowledge, carried = self.knowledge, self.carried
        compared = observed & changeable(carried.expected)
        surprises = distortion * slot_surprise(slots, carried.expected, carried.variance, compared)
        recent = torch.cat([carried.recent_surprise[1:], surprises.nanmean().nan_to_num(1.0)[None]])
        causes = knowledge.dynamics.infer_causes(
            (slots - carried.expected_without_cause) * compared, carried.causes
        )
        self.carried = replace(carried, recent_surprise=recent, causes=causes)
        coherence = coherence_index(recent)
        mixing = memory_mixing(coherence)
        mixing += lesions.coherence * (1 - mixing)
        return Appraisal(
            surprises,
            float(surprises.nan_to_num(0.0).max()),
            float(knowledge.valence(slots, carried.efference)),
            coherence,
            # With the eyes shut there are no senses for memory to give way to.
            (1.0 if asleep else mixing) * (1 - lesions.memory),
        )

    def _situation(
        self,
        slots: Tensor,
        appraisal: Appraisal,
        tick: int,
        stage: Stage,
        asleep: bool,
        lesions: LesionSettings,
    ) -> Situation:
        knowledge, carried = self.knowledge, self.carried
        is_self = knowledge.labels.is_self
        if lesions.labels:
            random = self.streams.stream("label lesion", tick // self.settings.lesson_ticks)
            is_self = shuffled_labels(is_self, changeable(slots).any(1), lesions.labels, random)
        hidden = knowledge.attention.active & (slots[:, SIZE] == 0)
        if stage >= Stage.IMAGINATION and not asleep and hidden.any():
            # Choices are made on where memory says that a hidden object is.
            missing = changeable(slots) & hidden[:, None]
            missing[:, SEEN:] = missing[:, SIZE] = False
            (slots,) = knowledge.memory.complete(slots[None], missing, appraisal.mixing)
        mode, focus = Mode.CALM, 0
        if stage >= Stage.COHERENCE and not asleep:
            mode = knowledge.thresholds.mode(appraisal.surprise, appraisal.valence)
            if mode >= Mode.CURIOSITY:
                focus = self._focus(slots, is_self, appraisal.slot_surprise)
        mixing = appraisal.mixing * (stage >= Stage.IMAGINATION)
        return Situation(
            slots, carried.causes, is_self, carried.efference_state, mode, focus, mixing
        )

    def _focus(self, slots: Tensor, is_self: Tensor, surprises: Tensor) -> int:
        """The thing to respond to: the most surprising that is neither self nor the backdrop."""
        attention = self.knowledge.attention
        things = attention.active & (attention.usual_share < BACKDROP_SHARE)
        rank = surprises.nan_to_num(0.0) + 1e3 * (things & ~is_self) + 1e2 * things
        return int(rank.argmax())

    def _act(
        self,
        readings: Readings,
        now: Situation,
        surprise: float,
        tick: int,
        stage: Stage,
        asleep: bool,
        lesions: LesionSettings,
    ) -> tuple[Array, dict[str, Array | float]]:
        plan, course = self.knowledge.plan, self.carried.course
        midpoint = self.knowledge.thresholds.moderate
        if asleep:
            course = course.following(twitch(plan, self.streams, tick)[1][None], mode=0, pausing=0)
            context = self.settings.sleep_gate
        else:
            course = self.conduct.decide(course, now, tick, stage)
            context = course.context_gate
            # Curiosity and avoidance must move the body, so they hold the error gate open.
            midpoint = math.inf if course.mode >= Mode.CURIOSITY else midpoint
        goal = course.goals[0]
        reflex = self.settings.reflex and bool(readings.pain.any())
        if reflex:
            held = readings.target if asleep or context else goal
            goal = withdraw(plan, held, readings.pain, now.efference_state[2].numpy())
        command = commands_toward(plan, goal[None].astype(np.float32), readings.target)[0]
        shut = np.float32(gate(surprise, midpoint, context, reflex) * (1 - lesions.gate))
        motor = (1 - shut) * command
        self.carried = replace(self.carried, course=course.a_tick_later())
        shares = self.delegates.heeded(course.intended and not reflex)
        acted: dict[str, Array | float] = {
            "specialist_share": shares,
            "command": command,
            "gate": float(shut),
            "motor": motor,
            "reflex": reflex,
            "imagining": bool(course.pausing) and stage >= Stage.IMAGINATION,
        }
        if stage >= Stage.COHERENCE:
            acted |= {"mode": course.mode, "focus": course.focus if course.mode else math.nan}
        return motor, acted

    def _predict(
        self, slots: Tensor, now: Situation, motor: Array, stage: Stage
    ) -> dict[str, Tensor]:
        knowledge, carried = self.knowledge, self.carried
        copy, state = knowledge.efference.advance(carried.efference_state, torch.from_numpy(motor))
        copy = copy.half().float()
        self.carried = replace(carried, efference=copy, efference_state=state)
        if stage < Stage.DYNAMICS:
            return {"efference": copy}
        causes = torch.stack([carried.causes, torch.zeros_like(carried.causes)])
        both = knowledge.dynamics(slots.expand(2, -1, -1), copy, now.is_self, causes)
        variance = knowledge.dynamics.calibrated(both, pursuing=now.pursuit is not None)[0]
        self.carried = replace(
            self.carried,
            expected=both.mean[0],
            variance=variance,
            expected_without_cause=both.mean[1],
        )
        return {"efference": copy, "slot_variance": (variance * changeable(slots)).sum(1)}
