"""Works lessons. A lesson is a pure function from one saved state to the next.

No group of learners depends on what another learns in it, so each can be on any core.
"""

import time
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any

import numpy as np
import torch

from uema.agent.common.component import Component, for_acting, load_components, save_components
from uema.agent.common.devices import Device
from uema.agent.common.readings import Arrays, BodyPlan
from uema.agent.components import Components
from uema.agent.learning.device_cache import DeviceCache
from uema.agent.learning.lesson_data import LessonData
from uema.agent.learning.loop import MetricSums, MindLesson, teach
from uema.agent.settings import AgentSettings
from uema.lifecycle.training.learned_state import Holdings, owner_of, sharing_with
from uema.specialists.trainer import SpecialistTrainer


class LearnerGroup(Enum):
    """Components that must learn on one core, in the order in which a trainer takes them."""

    #: Each learns from the slots, the labels or the precision as another has just left them.
    LAYERS = auto()
    #: They read the body model as it was before the lesson.
    SPECIALISTS = auto()
    BODY_MODEL = auto()

    @staticmethod
    def of(component: str) -> "LearnerGroup":
        return _OWN_GROUPS.get(component, LearnerGroup.LAYERS)


_OWN_GROUPS = {"specialists": LearnerGroup.SPECIALISTS, "body_model": LearnerGroup.BODY_MODEL}
Groups = Collection[LearnerGroup]
ALL_GROUPS = tuple(LearnerGroup)


def needed_by(groups: Groups, state: Arrays) -> Arrays:
    def share_of(chosen: Groups) -> Arrays:
        owners = {o for o in set(map(owner_of, state)) if LearnerGroup.of(o) in chosen}
        return {name: array for name, array in state.items() if owner_of(name) in owners}

    if LearnerGroup.SPECIALISTS in groups and LearnerGroup.BODY_MODEL not in groups:
        return share_of(groups) | for_acting(share_of([LearnerGroup.BODY_MODEL]))
    return share_of(groups)


@dataclass(frozen=True)
class UpdateResult:
    """What a lesson came to."""

    #: That of the groups taught. None if they came to numbers that are not finite.
    state: Arrays | None
    metrics: MetricSums = field(default_factory=dict)
    #: The kind and the details of each.
    events: list[tuple[str, dict[str, Any]]] = field(default_factory=list)
    #: How long it took. It is no part of the life.
    seconds: float = 0.0


GroupResults = dict[LearnerGroup, UpdateResult]


def joined(results: Mapping[LearnerGroup, UpdateResult]) -> UpdateResult:
    """Of all groups, in an order that does not show where each was taught."""
    state, metrics, events = Arrays(), MetricSums(), []
    for result in (results[group] for group in LearnerGroup):
        if result.state is None:
            return UpdateResult(None)
        state |= result.state
        metrics |= result.metrics
        events += result.events
    return UpdateResult(state, dict(sorted(metrics.items())), events)


class Trainer:
    """Holds the copies of the components that learn. They keep their weights and moments from
    lesson to lesson, and are loaded only when given a state other than the one that they came
    to."""

    def __init__(self, plan: BodyPlan, settings: AgentSettings, device: Device) -> None:
        device.choose_kernels()
        self.components, self.device = Components(plan, settings), device
        context = replace(self.components.context, name="specialists")
        self.specialists = SpecialistTrainer(context, self.components.body_model)
        self._caches: dict[int, DeviceCache] = defaultdict(lambda: DeviceCache(device.name))
        self._holdings = Holdings()

    def members(self, groups: Groups = ALL_GROUPS) -> list[Component]:
        every = (*self.components.layers, self.specialists, self.components.body_model)
        return [each for each in every if LearnerGroup.of(each.name) in groups]

    def upgraded(self, state: Arrays, settings: AgentSettings) -> Arrays:
        """A stored state, as the present version of each component saves it."""
        self.components.configure(settings)
        self._holdings = Holdings()
        load_components(self.members(), state)
        return save_components(self.members())

    def teach(self, groups: Groups, state: Arrays, data: LessonData) -> GroupResults:
        if not groups:
            return {}
        self.components.configure(data.config.settings)
        state = needed_by(groups, state)
        owners = set(map(owner_of, state))
        self._holdings.load([each for each in self.members() if each.name in owners], state)
        lesson = MindLesson(data, self.components, self.device, self._caches)
        return {
            group: self._teach(self.members([group]), state, lesson)
            for group in LearnerGroup
            if group in groups
        }

    def _teach(self, members: list[Component], state: Arrays, lesson: MindLesson) -> UpdateResult:
        began, lesson.events, lesson.renewed, lesson.rebound = time.perf_counter(), [], [], False
        self._holdings.note(members, {})
        try:
            metrics = teach(members, lesson)
        except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
            return UpdateResult(None)
        learned = sharing_with(state, save_components(members))
        new = {name: array for name, array in learned.items() if array is not state.get(name)}
        unfilled = {each.name: each.unfilled for each in members}
        filled = (a for name, a in new.items() if not name.endswith(unfilled[owner_of(name)]))
        if not all(np.isfinite(array).all() for array in filled):
            return UpdateResult(None)
        # As a load would, so that the next lesson is the same here as in a new process.
        changed = set(map(owner_of, new))
        for each in members:
            if each.name in changed:
                each.prepare()
        self._holdings.note(members, learned)
        return UpdateResult(learned, metrics, lesson.events, time.perf_counter() - began)
