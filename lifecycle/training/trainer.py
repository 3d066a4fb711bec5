"""All who learn in a lesson. A lesson is a pure function from one saved state to the next.

Neither subject depends on what the other learns in a lesson, so each can be taught on any core.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Any

import numpy as np
import torch

from uema.agent.common.devices import Device
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import Arrays, BodyPlan
from uema.agent.common.saved_state import under, within
from uema.agent.knowledge import Knowledge
from uema.agent.learning.body_learner import MOMENTS, WEIGHTS, BodyLearner
from uema.agent.learning.device_cache import DeviceCache
from uema.agent.learning.exam import Metrics
from uema.agent.learning.learner import Learner
from uema.agent.learning.lesson import Lesson
from uema.agent.settings import MindSettings
from uema.specialists.trainer import SpecialistTrainer, SpecialistUpdateConfig

#: These hold NaN and infinity on purpose, until they are filled.
_UNFILLED = ("thresholds.felt", "thresholds.levels", "/record")


class LearnerGroup(Flag):
    LAYERS = auto()
    #: The body model, and the specialists that come of it.
    BODY = auto()

    def share_of(self, state: Arrays) -> Arrays:
        return {name: array for name, array in state.items() if _subject_of(name) in self}


NO_GROUP, ALL_GROUPS = LearnerGroup(0), ~LearnerGroup(0)


def _subject_of(name: str) -> LearnerGroup:
    return (
        LearnerGroup.BODY
        if name.startswith((WEIGHTS, MOMENTS, "society/"))
        else LearnerGroup.LAYERS
    )


@dataclass(frozen=True)
class UpdateResult:
    #: That of the subjects taught. None if they came to numbers that are not finite.
    state: Arrays | None
    marks: Metrics = field(default_factory=dict)
    #: Slots that now stand for something else, and what befell the specialists.
    renewed: list[int] = field(default_factory=list)
    changes: list[dict[str, Any]] = field(default_factory=list)

    def __or__(self, other: "UpdateResult") -> "UpdateResult":
        if self.state is None or other.state is None:
            return UpdateResult(None)
        # Sorted, so that nothing shows where a subject was taught.
        marks = dict(sorted((self.marks | other.marks).items()))
        return UpdateResult(
            self.state | other.state,
            marks,
            self.renewed + other.renewed,
            self.changes + other.changes,
        )


class Trainer:
    def __init__(
        self, plan: BodyPlan, settings: MindSettings, streams: RandomStreams, device: Device
    ) -> None:
        knowledge = Knowledge(plan, settings, streams)
        self.layers, self.body = Learner(knowledge, device), BodyLearner(knowledge.body, device)
        self.society = SpecialistTrainer(plan, settings.token_width, device)
        self._shelves: dict[int, DeviceCache] = defaultdict(lambda: DeviceCache(device.name))

    def state(self) -> Arrays:
        return self.layers.state() | self._body_state()

    def teach(
        self,
        subjects: LearnerGroup,
        state: Arrays,
        lesson: Lesson,
        settings: SpecialistUpdateConfig,
    ) -> UpdateResult:
        taught = UpdateResult({})
        try:
            if LearnerGroup.BODY in subjects:
                taught |= self._teach_body(state, lesson, settings)
            if LearnerGroup.LAYERS in subjects:
                self.layers.restore(state)
                outcome = self.layers.learn(lesson)
                taught |= UpdateResult(self.layers.state(), outcome.marks, outcome.renewed)
        except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
            return UpdateResult(None)
        filled = (a for name, a in (taught.state or {}).items() if not name.endswith(_UNFILLED))
        return taught if all(np.isfinite(array).all() for array in filled) else UpdateResult(None)

    def _teach_body(
        self, state: Arrays, lesson: Lesson, settings: SpecialistUpdateConfig
    ) -> UpdateResult:
        sequences = lesson.sequences.unpacked(self._shelves) if lesson.sequences else None
        self.body.restore(state)
        self.society.restore(within("society", state))
        news = self.society.learn(self.body.model, lesson, sequences, settings)
        marks = news.marks | self.body.learn(lesson, sequences)
        return UpdateResult(self._body_state(), marks, changes=news.changes)

    def _body_state(self) -> Arrays:
        return self.body.state() | under("society", self.society.state())
