"""All who learn in a lesson. A lesson is a pure function from one saved state to the next."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch

from uema.agent.chance import Chance
from uema.agent.devices import Device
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


@dataclass(frozen=True)
class Taught:
    #: None if the lesson came to numbers that are not finite. Its weights must not be used.
    state: Arrays | None
    marks: Marks = field(default_factory=dict)
    #: Slots that now stand for something else, and what befell the specialists.
    renewed: list[int] = field(default_factory=list)
    changes: list[dict[str, Any]] = field(default_factory=list)


class Faculty:
    def __init__(
        self, plan: BodyPlan, settings: MindSettings, chance: Chance, device: Device
    ) -> None:
        self.root = Learner(plan, settings, chance, device)
        self.society = Society(plan, settings.token_width, device)
        self._shelves: dict[int, Shelf] = defaultdict(lambda: Shelf(device.name))

    def state(self) -> Arrays:
        return self.root.state() | under("society", self.society.state())

    def teach(self, state: Arrays, lesson: Lesson, charter: Charter) -> Taught:
        passages = lesson.passages.unpacked(self._shelves) if lesson.passages else None
        self.root.restore(state)
        self.society.restore(within("society", state))
        try:
            news = self.society.learn(self.root.knowledge.body, lesson, passages, charter)
            outcome = self.root.learn(lesson, passages)
        except torch.linalg.LinAlgError:  # type: ignore[attr-defined]
            return Taught(None)
        after = self.state()
        if not all(np.isfinite(a).all() for n, a in after.items() if not n.endswith(_UNFILLED)):
            return Taught(None)
        return Taught(after, outcome.marks | news.marks, outcome.renewed, news.changes)
