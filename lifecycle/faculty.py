"""All who learn in a lesson. A lesson is a pure function from one saved state to the next.

Neither subject depends on what the other learns in a lesson, so each can be taught on any core.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Flag, auto
from typing import Any

import numpy as np
import torch

from uema.agent.chance import Chance
from uema.agent.devices import Device
from uema.agent.knowledge import Knowledge
from uema.agent.learning.body_learner import MOMENTS, WEIGHTS, BodyLearner
from uema.agent.learning.exam import Marks
from uema.agent.learning.learner import Learner
from uema.agent.learning.lesson import Lesson
from uema.agent.learning.shelves import Shelf
from uema.agent.parts import under, within
from uema.agent.readings import Arrays, BodyPlan
from uema.agent.settings import MindSettings
from uema.specialists.society import Charter, Society

#: These hold NaN and infinity on purpose, until they are filled.
_UNFILLED = ("thresholds.felt", "thresholds.levels", "/record")


class Subject(Flag):
    LAYERS = auto()
    #: The body model, and the specialists that come of it.
    BODY = auto()

    def share_of(self, state: Arrays) -> Arrays:
        return {name: array for name, array in state.items() if _subject_of(name) in self}


NO_SUBJECT, EVERY_SUBJECT = Subject(0), ~Subject(0)


def _subject_of(name: str) -> Subject:
    return Subject.BODY if name.startswith((WEIGHTS, MOMENTS, "society/")) else Subject.LAYERS


@dataclass(frozen=True)
class Taught:
    #: That of the subjects taught. None if they came to numbers that are not finite.
    state: Arrays | None
    marks: Marks = field(default_factory=dict)
    #: Slots that now stand for something else, and what befell the specialists.
    renewed: list[int] = field(default_factory=list)
    changes: list[dict[str, Any]] = field(default_factory=list)

    def __or__(self, other: "Taught") -> "Taught":
        if self.state is None or other.state is None:
            return Taught(None)
        # Sorted, so that nothing shows where a subject was taught.
        marks = dict(sorted((self.marks | other.marks).items()))
        return Taught(
            self.state | other.state,
            marks,
            self.renewed + other.renewed,
            self.changes + other.changes,
        )


class Faculty:
    def __init__(
        self, plan: BodyPlan, settings: MindSettings, chance: Chance, device: Device
    ) -> None:
        knowledge = Knowledge(plan, settings, chance)
        self.layers, self.body = Learner(knowledge, device), BodyLearner(knowledge.body, device)
        self.society = Society(plan, settings.token_width, device)
        self._shelves: dict[int, Shelf] = defaultdict(lambda: Shelf(device.name))

    def state(self) -> Arrays:
        return self.layers.state() | self._body_state()

    def teach(self, subjects: Subject, state: Arrays, lesson: Lesson, charter: Charter) -> Taught:
        taught = Taught({})
        try:
            if Subject.BODY in subjects:
                taught |= self._teach_body(state, lesson, charter)
            if Subject.LAYERS in subjects:
                self.layers.restore(state)
                outcome = self.layers.learn(lesson)
                taught |= Taught(self.layers.state(), outcome.marks, outcome.renewed)
        except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
            return Taught(None)
        filled = (a for name, a in (taught.state or {}).items() if not name.endswith(_UNFILLED))
        return taught if all(np.isfinite(array).all() for array in filled) else Taught(None)

    def _teach_body(self, state: Arrays, lesson: Lesson, charter: Charter) -> Taught:
        passages = lesson.passages.unpacked(self._shelves) if lesson.passages else None
        self.body.restore(state)
        self.society.restore(within("society", state))
        news = self.society.learn(self.body.model, lesson, passages, charter)
        marks = news.marks | self.body.learn(lesson, passages)
        return Taught(self._body_state(), marks, changes=news.changes)

    def _body_state(self) -> Arrays:
        return self.body.state() | under("society", self.society.state())
