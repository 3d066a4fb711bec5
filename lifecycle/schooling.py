"""Sets a lesson at fixed ticks, and hands its weights to the acting mind one lesson later.

Between two handovers the saved state is the lesson's input and its syllabus. So a commit never
waits for the learner, and where or when a lesson is worked makes no difference to the life.
"""

from collections.abc import Sequence

import numpy as np

from uema.agent.chance import Chance
from uema.agent.knowledge import Knowledge
from uema.agent.learning.learner import Learner, Outcome
from uema.agent.learning.lesson import Lesson, Terms
from uema.agent.parts import record_arrays, record_from, under, within
from uema.agent.readings import BodyPlan
from uema.agent.settings import MindSettings
from uema.lifecycle import replay
from uema.lifecycle.contract import Arrays, Past
from uema.lifecycle.learner_process import LearnerProcess


class Schooling:
    version = 1

    def __init__(
        self,
        plan: BodyPlan,
        settings: MindSettings,
        chance: Chance,
        past: Past,
        senses: Sequence[str],
        parallel: bool,
    ) -> None:
        self.past, self.senses, self.settings, self.parallel = past, senses, settings, parallel
        self._learner = Learner(plan, settings, chance)
        self._learned = self._learner.state()
        #: The acting mind's copy.
        self.knowledge = Knowledge(plan, settings, chance)
        self._syllabus = replay.Syllabus(Terms(), *np.empty((3, 0), np.int64))
        self._process: LearnerProcess | None = None
        #: While the process is at work: the edges of what could be read when it began.
        self._begun: list[int] | None = None
        #: Lessons in a row that came to numbers that are not finite.
        self.failures = 0

    def keep_busy(self) -> None:
        """Have the second core work on the lesson that is set, if it is not already."""
        if not self.parallel or self._begun:
            return
        self._process = self._process or LearnerProcess(self.knowledge.plan, self.settings)
        if self._syllabus.terms.tick:
            self._begun = self._edges()
            self._process.begin(self._learned, self._read())

    def hand_over(self) -> Outcome | None:
        """Finish the lesson that is set, if there is one, and act on what it taught."""
        if not self._syllabus.terms.tick:
            return None
        outcome = None
        if self._process and self._begun:
            outcome = self._process.finish()
            if outcome is None:
                self.close()
            elif self._begun != self._edges():
                outcome = None
        self._begun = None
        outcome = outcome or self._learner.teach(self._learned, self._read())
        self.failures = 0 if outcome.state else self.failures + 1
        if outcome.state:
            self._learned = outcome.state
            self.knowledge.take(within("knowledge", self._learned))
        return outcome

    def set_lesson(self, terms: Terms, slots_since: int) -> None:
        self._syllabus = replay.choose(terms, self.past.kept(), slots_since, self.settings.window)

    def _read(self) -> Lesson:
        fresh_ticks = self.settings.lesson_ticks
        return replay.read(self._syllabus, self.past, self.senses, fresh_ticks, self.knowledge.body)

    def _edges(self) -> list[int]:
        now = self._syllabus.terms.tick
        return [min(edge, now) for kept in self.past.kept() for edge in kept]

    def state(self) -> Arrays:
        learned = {name: array.copy() for name, array in self._learned.items()}
        syllabus = under("syllabus", record_arrays(self._syllabus))
        return under("learned", learned) | syllabus | {"failures": np.array(self.failures)}

    def restore(self, state: Arrays) -> None:
        self.close()
        self._learned, self.failures = within("learned", state), int(state["failures"])
        self._syllabus = record_from(self._syllabus, within("syllabus", state))
        self.knowledge.take(within("knowledge", self._learned))

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = self._begun = None
