"""One lesson: each component is scored on the fresh ticks, and then each learns."""

from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from uema.agent.common.batches import (
    LEAD_IN,
    TRAINED_TICKS,
    BodySequences,
    SlotBatches,
    as_tensors,
    window_starts,
)
from uema.agent.common.component import Component
from uema.agent.common.devices import Device
from uema.agent.common.layers import seeded
from uema.agent.common.lesson import Lesson, Metrics, Recorded
from uema.agent.common.readings import Arrays
from uema.agent.common.stages import Stage
from uema.agent.components import Components
from uema.agent.learning.device_cache import DeviceCache
from uema.agent.learning.lesson_data import SLOT_SEQUENCE_COLUMNS, LessonData
from uema.agent.lesions import precision_distortion

#: Each metric as a sum, and what it is to be divided by.
MetricSums = dict[str, tuple[float, float]]
#: Ticks of a sequence that is perceived anew in which the slots are still finding their things.
_FINDING_TICKS = 3


class MindLesson(Lesson):
    """A lesson's data, with what several components share of it made when it is first needed."""

    def __init__(
        self,
        data: LessonData,
        components: Components,
        device: Device,
        caches: dict[int, DeviceCache],
    ) -> None:
        config, self._data, self._components, self._caches = data.config, data, components, caches
        self.tick, self.stage, self.asleep = config.tick, Stage(config.stage), config.asleep
        self.settings, self.learning_rate, self.device = (
            config.settings,
            config.learning_rate,
            device,
        )
        self.fresh, self.fresh_ticks = (
            Recorded(as_tensors(data.fresh)),
            torch.tensor(data.fresh["tick"]),
        )
        #: Ticks that were perceived before a slot was renewed say nothing about what it is now.
        self.current = self.fresh_ticks >= components.perception.since.max()
        self.usable = (self.fresh["settled"] > 0) & self.current
        self.frames = _unbroken(data.frame_sequences)
        self.renewed, self.rebound, self.events = [], False, []

    def replayed(self, name: str) -> Recorded:
        return Recorded(as_tensors(_unbroken(self._data.replayed.get(name, {}))))

    @property
    def is_self(self) -> Tensor:
        return self._components.labels.is_self

    @cached_property
    def precision(self) -> Tensor:
        parts, lesions = self._components, self.settings.lesions
        precision = precision_distortion(parts.layout.slots, lesions.precision, self.streams)
        if self.stage.runs("precision"):
            precision *= parts.valence.precision(lesions.coherence)
        return precision

    @cached_property
    def slot_sequences(self) -> dict[str, Tensor]:
        recorded, perception = self._data.slot_sequences, self._components.perception
        if not recorded:
            return {}
        own = as_tensors({name: recorded[name] for name in SLOT_SEQUENCE_COLUMNS})
        labels, own["tick"] = own.pop("self_label"), torch.tensor(recorded["tick"])
        own["is_self"] = torch.where(labels.isnan(), self.is_self, labels > 0)
        if self.asleep or perception.encoder.reencodes:
            own["slots"], own["is_self"] = (
                perception.watch(recorded)[0],
                self.is_self.expand_as(labels),
            )
            own["settled"][:, :_FINDING_TICKS] = 0
        return own | {"slots": perception.refresh(own["slots"], own["tick"])}

    @cached_property
    def slot_batches(self) -> SlotBatches | None:
        sequences, mind = self.slot_sequences, self.settings.mind
        if not sequences or not len(
            window_starts(sequences["settled"], LEAD_IN + 1 + TRAINED_TICKS)
        ):
            return None
        return SlotBatches(sequences, mind.updates, mind.batch, self.random("practice"))

    @cached_property
    def body_sequences(self) -> BodySequences | None:
        packed = self._data.body_sequences
        return packed.unpacked(self._caches) if packed else None


@torch.no_grad()
def teach(components: Sequence[Component], lesson: MindLesson) -> MetricSums:
    """Metrics of one name are added up. After slots were renewed, one lesson goes unscored."""
    started, sums = [each for each in components if lesson.stage >= each.starts_at], MetricSums()

    def run(component: Component, step: Callable[[Lesson], Metrics]) -> None:
        with seeded(lesson.streams, f"lesson of {component.name}", lesson.tick):
            metrics = step(lesson) or {}
        for name, value in metrics.items():
            name = _full_name(component, name)
            (top, bottom), before = (
                value if isinstance(value, tuple) else (value, 1),
                sums.get(name, (0, 0)),
            )
            sums[name] = before[0] + float(top), before[1] + float(bottom)

    for each in started if lesson.current.all() else ():
        run(each, each.evaluate)
        run(each, each.calibrate)
    for each in started:
        known, mode, each.updates_made = len(lesson.renewed), each.training, 0
        # Dropout and batch norm are in training mode here alone.
        run(each.train(), each.update)
        each.train(mode)
        if each.updates_made:
            sums[f"learning.updates.{each.name}"] = each.updates_made, 1
        for other in components if (renewed := lesson.renewed[known:]) else ():
            other.forget(renewed, lesson)
    for each in started:
        _pace(each, sums, lesson)
    return sums


def _full_name(component: Component, metric: str) -> str:
    return metric if "." in metric else f"{component.name}.{metric}"


def _pace(component: Component, sums: MetricSums, lesson: Lesson) -> None:
    settings = lesson.settings.components.pacing
    patterns = [_full_name(component, pattern) for pattern in component.paced_by]
    errors = {n: each for n, each in sums.items() if any(fnmatchcase(n, p) for p in patterns)}
    component.pacing.observe(errors, settings)
    if lesson.renewed and component.pacing.state():
        component.pacing.wake(settings)


def _unbroken(sequences: Arrays) -> Arrays:
    """Those that were lived awake throughout. Empty if there is none."""
    whole = sequences["settled"].all(1) if sequences else np.zeros(0, bool)
    return {name: column[whole] for name, column in sequences.items() if whole.any()}
