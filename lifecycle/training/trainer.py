"""Works lessons. A lesson is a pure function from one saved state to the next.

Neither group of learners depends on what the other learns in it, so each can be on any core.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from enum import Flag, auto
from typing import Any

import numpy as np
import torch

from uema.agent.common.component import Component, load_components, save_components
from uema.agent.common.devices import Device
from uema.agent.common.readings import Arrays, BodyPlan
from uema.agent.components import Components
from uema.agent.learning.device_cache import DeviceCache
from uema.agent.learning.lesson_data import LessonData
from uema.agent.learning.loop import MetricSums, MindLesson, teach
from uema.agent.settings import AgentSettings
from uema.specialists.trainer import SpecialistTrainer


class LearnerGroup(Flag):
    """Components that must learn on one core."""

    LAYERS = auto()
    #: The body model, and the specialists that come of it.
    BODY = auto()

    def share_of(self, state: Arrays) -> Arrays:
        return {name: array for name, array in state.items() if _group_of(owner_of(name)) in self}


NO_GROUP, ALL_GROUPS = LearnerGroup(0), ~LearnerGroup(0)


def owner_of(name: str) -> str:
    """The component that saved an array."""
    return name.partition("/")[0]


def _group_of(component: str) -> LearnerGroup:
    return LearnerGroup.BODY if component in ("specialists", "body_model") else LearnerGroup.LAYERS


@dataclass(frozen=True)
class UpdateResult:
    """What a lesson came to."""

    #: That of the groups taught. None if they came to numbers that are not finite.
    state: Arrays | None
    metrics: MetricSums = field(default_factory=dict)
    #: The kind and the details of each.
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)

    def __or__(self, other: "UpdateResult") -> "UpdateResult":
        if self.state is None or other.state is None:
            return UpdateResult(None)
        # Sorted, so that nothing shows where a group was taught.
        metrics = dict(sorted((self.metrics | other.metrics).items()))
        return UpdateResult(self.state | other.state, metrics, self.events + other.events)


class Trainer:
    """Holds the copies of the components that learn. It keeps nothing from lesson to lesson."""

    def __init__(self, plan: BodyPlan, settings: AgentSettings, device: Device) -> None:
        self.components, self.device = Components(plan, settings), device
        context = replace(self.components.context, name="specialists")
        self.specialists = SpecialistTrainer(context, self.components.body_model)
        self._caches: dict[int, DeviceCache] = defaultdict(lambda: DeviceCache(device.name))

    def members(self, groups: LearnerGroup = ALL_GROUPS) -> list[Component]:
        every = (*self.components.layers, self.specialists, self.components.body_model)
        return [each for each in every if _group_of(each.name) in groups]

    def teach(self, groups: LearnerGroup, state: Arrays, data: LessonData) -> UpdateResult:
        self.components.configure(data.config.settings)
        result = UpdateResult({})
        for group in groups:
            result |= self._teach(self.members(group), state, data)
        return result

    def _teach(self, members: list[Component], state: Arrays, data: LessonData) -> UpdateResult:
        load_components(members, state)
        lesson = MindLesson(data, self.components, self.device, self._caches)
        try:
            metrics = teach(members, lesson)
        except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
            return UpdateResult(None)
        learned, unfilled = save_components(members), {each.name: each.unfilled for each in members}
        filled = (a for name, a in learned.items() if not name.endswith(unfilled[owner_of(name)]))
        is_sound = all(np.isfinite(array).all() for array in filled)
        return UpdateResult(learned if is_sound else None, metrics, lesson.events)
