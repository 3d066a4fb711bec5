"""What a lesson does to the five layers and the body schema."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import torch
from torch import Tensor

from uema.agent.coherence.valence import HORIZON
from uema.agent.common.devices import Device, to_device_of
from uema.agent.common.optimiser import Optimiser
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Arrays
from uema.agent.common.saved_state import under, within
from uema.agent.knowledge import Knowledge, Stage
from uema.agent.learning.consolidation import consolidate
from uema.agent.learning.exam import LEAST_SAMPLES, Metrics, examine, shows_the_self, token_marks
from uema.agent.learning.lesson import (
    CLIP_TICKS,
    Lesson,
    UpdateConfig,
    cut,
    pursues_goals,
    window_starts,
)
from uema.agent.lesions import precision_distortion
from uema.agent.slots.perception import as_tensors, perceive
from uema.agent.world_model.causal_dynamics import LEAD_IN, changeable

#: Ticks that T is trained to roll on for.
TRAINED_TICKS = 5
#: One fresh tick in this many becomes a Hopfield pattern: while babbling, and in pursuit of goals,
#: whose moments are too varied for a memory of this size.
PATTERN_EVERY = (4, 50)


@dataclass(frozen=True)
class Outcome:
    marks: Metrics = field(default_factory=dict)
    #: Slots that now stand for something else.
    renewed: list[int] = field(default_factory=list)


class Learner:
    def __init__(self, knowledge: Knowledge, device: Device) -> None:
        self.knowledge, self.device = knowledge, device
        self.optimiser = Optimiser([knowledge.dynamics, knowledge.valence])

    def state(self) -> Arrays:
        return under("knowledge", self.knowledge.layers()) | under("adam", self.optimiser.state())

    def restore(self, state: Arrays) -> None:
        self.knowledge.take_layers(within("knowledge", state))
        self.optimiser.restore(within("adam", state))

    @torch.no_grad()
    def learn(self, lesson: Lesson) -> Outcome:
        knowledge, terms, stage = self.knowledge, lesson.terms, Stage(lesson.terms.stage)
        streams = RandomStreams(terms.seed, terms.reseed)
        fresh = as_tensors(lesson.fresh)
        # Ticks that were perceived before a slot was renewed say nothing about what it is now.
        current = torch.from_numpy(lesson.fresh["tick"] >= int(knowledge.since.max()))
        marks = examine(knowledge, fresh, stage) if current.all() else {}
        marks |= token_marks(knowledge, fresh)
        if terms.schema_learns:
            unbroken = (fresh["settled"][1:] * fresh["settled"][:-1]) > 0
            knowledge.schema.update(fresh["efference"], fresh["parts"], fresh["slots"], unbroken)
        precision = precision_distortion(len(knowledge.since), terms.precision_lesion, streams)
        if stage >= Stage.COHERENCE:
            precision *= knowledge.valence.precision(terms.coherence_lesion)

        self._follow(fresh, torch.tensor(lesson.fresh["tick"]), current, stage)
        renewed = self._replay_clips(lesson, precision, streams.stream("slot learning", terms.tick))
        marks["slots.renewed"] = (len(renewed), 1)
        if stage >= Stage.DYNAMICS and lesson.stretches:
            random = streams.stream("practice", terms.tick)
            ticks = torch.tensor(lesson.stretches["tick"])
            if terms.asleep:
                stretches = consolidate(knowledge, lesson.stretches, ticks)
            else:
                stretches = as_tensors(lesson.stretches)
            stretches["slots"] = knowledge.rehomed(knowledge.rebound(stretches["slots"]), ticks)
            marks |= self._practise(stretches, terms, precision, random)
        return Outcome(marks, renewed)

    def _follow(
        self, fresh: dict[str, Tensor], ticks: Tensor, current: Tensor, stage: Stage
    ) -> None:
        """The incremental learners, which see each waking tick once."""
        knowledge, settled, slots = self.knowledge, fresh["settled"] > 0, fresh["slots"]
        if settled.any():
            knowledge.body_tokens.update(knowledge.body_tokens.flatten(fresh)[settled])
        settled &= current
        pairs = settled[1:] & settled[:-1]
        if stage < Stage.CONTINGENCY or not pairs.any():
            return
        knowledge.slow_features.update(slots[:-1][pairs], slots[1:][pairs])
        if shows_the_self(knowledge, fresh, stage):
            knowledge.poise.update_statistics(fresh["pose"][settled])
            gaze, limbs = knowledge.efference.split(fresh["efference"][settled])
            knowledge.information.update(gaze, limbs, knowledge.views(slots[settled]))
        if knowledge.information.moments.count >= 2 * LEAST_SAMPLES:
            spans, holders = knowledge.spans, knowledge.body_tokens.holder
            knowledge.body_tokens.compete(*knowledge.information.explained(spans, spans[0]))
            if not torch.equal(holders, knowledge.body_tokens.holder):
                knowledge.memory.patterns = knowledge.rebound(knowledge.memory.patterns)
                knowledge.memory.index()
        if stage >= Stage.DYNAMICS:
            every = PATTERN_EVERY[pursues_goals(fresh)]
            moments = knowledge.rebound(slots[settled][::every])
            knowledge.memory.store(moments, ticks[settled][::every])
            knowledge.thresholds.update(fresh["surprise"][settled], fresh["valence"][settled])

    def _replay_clips(
        self, lesson: Lesson, precision: Tensor, random: np.random.Generator
    ) -> list[int]:
        """Perceive old moments again, for the slots to learn from."""
        knowledge = self.knowledge
        if not lesson.clips or not knowledge.plan.eyes:
            return []
        if not (usable := lesson.clips["settled"].all(1)).any():
            return []
        clips = as_tensors({name: column[usable] for name, column in lesson.clips.items()})
        tracks, kept = knowledge.attention.at_home(int(usable.sum())), []
        for tick in range(CLIP_TICKS):
            frames = {name: column[:, tick] for name, column in clips.items()}
            _, glance, tokens = perceive(knowledge, frames, tracks)
            tracks = glance.tracks
            if tick % 3 == 2 and tick > 2:
                kept.append((tokens, glance))
        tokens, glance = (_joined(records) for records in zip(*kept, strict=True))
        renewed = knowledge.slot_learning.update(
            knowledge.attention, tokens, glance, precision, random
        )
        if renewed:
            # The acting mind gets these weights one lesson from now.
            knowledge.since[renewed] = lesson.terms.tick + len(lesson.fresh["tick"])
            # Among goals there is too little babbling for the critic to start from nothing.
            pursuing = pursues_goals(lesson.fresh)
            knowledge.information.moments.count.clamp_(max=5 * LEAST_SAMPLES * pursuing)
            knowledge.slow_features.forget(renewed)
            knowledge.labels.forget(renewed)
            knowledge.memory.blur(renewed)
        return renewed

    def _practise(
        self,
        stretches: dict[str, Tensor],
        terms: UpdateConfig,
        precision: Tensor,
        random: np.random.Generator,
    ) -> Metrics:
        """Gradient steps of T and of valence."""
        knowledge, ticks = self.knowledge, LEAD_IN + 1 + TRAINED_TICKS
        starts = window_starts(stretches["settled"], ticks)
        if not len(starts) or not terms.updates:
            return {}
        slots, efference, labels = (
            stretches["slots"],
            stretches["efference"],
            stretches["self_label"],
        )
        labels = torch.where(labels.isnan(), knowledge.labels.is_self, labels > 0)
        used = changeable(slots[:, -1]).any(-1).any(0)
        used_slots, used_labels = slots[:, :, used], labels[:, :, used]
        moments = window_starts(stretches["settled"], HORIZON + 2)
        led_to = (cut(slots, moments, 2)[:, 1], cut(efference, moments, 1)[:, 0])
        rewards = cut(stretches["reward"], moments, HORIZON + 2)[:, 1:]

        given = (used_slots, efference, used_labels, precision[used], starts, *led_to, rewards)
        with self.device.hosting(self.optimiser):
            total = self._descend(terms, random, *(each.to(self.device.name) for each in given))
        few = random.integers(len(moments), size=8 * terms.batch)
        knowledge.valence.weigh_slots(led_to[0][few], led_to[1][few])
        return {"learning.loss": (total, terms.updates)}

    def _descend(self, terms: UpdateConfig, random: np.random.Generator, *given: Tensor) -> float:
        """The sum of the losses."""
        slots, efference, labels, precision, starts, *moments = given
        knowledge, ticks, losses = self.knowledge, LEAD_IN + 1 + TRAINED_TICKS, []
        for _ in range(terms.updates):
            chosen = starts[to_device_of(starts, random.integers(len(starts), size=terms.batch))]
            few = to_device_of(starts, random.integers(len(moments[0]), size=8 * terms.batch))
            with torch.enable_grad():
                loss = knowledge.dynamics.loss(
                    cut(slots, chosen, ticks),
                    cut(efference, chosen, ticks),
                    cut(labels, chosen, 1)[:, 0],
                    precision,
                ) + knowledge.valence.loss(*(each[few] for each in moments))
            self.optimiser.step(loss, terms.learning_rate)
            losses.append(loss.detach())
        return float(sum(torch.stack(losses).tolist()))


def _joined(records: Any) -> Any:
    """Batches of one dataclass as one batch."""
    first = records[0]
    if torch.is_tensor(first):
        return torch.cat(records)
    return type(first)(*(_joined([getattr(r, f.name) for r in records]) for f in fields(first)))
