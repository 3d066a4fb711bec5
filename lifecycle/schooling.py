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
        self._syllabus = replay.Syllabus(Terms(), np.empty(0, np.int64), np.empty(0, np.int64))
        self._process: LearnerProcess | None = None
        #: The syllabus that the process is working on.
        self._begun: replay.Syllabus | None = None
        #: Lessons in a row that came to numbers that are not finite.
        self.failures = 0

    def keep_busy(self) -> None:
        """Have the second core work on the lesson that is set, if it is not already."""
        if not self.parallel or self._begun:
            return
        self._process = self._process or LearnerProcess(self.knowledge.plan, self.settings)
        if self._syllabus.terms.tick:
            self._begun = self._syllabus.within(self.past.kept())
            self._process.begin(self._learned, self._read(self._begun))

    def hand_over(self) -> Outcome | None:
        """Finish the lesson that is set, if there is one, and act on what it taught."""
        if not self._syllabus.terms.tick:
            return None
        syllabus, outcome = self._syllabus.within(self.past.kept()), None
        if self._process and self._begun:
            outcome = self._process.finish()
            if outcome is None:
                self.close()
            elif _size(self._begun) != _size(syllabus):
                outcome = None
        self._begun = None
        outcome = outcome or self._learner.teach(self._learned, self._read(syllabus))
        self.failures = 0 if outcome.state else self.failures + 1
        if outcome.state:
            self._learned = outcome.state
            self.knowledge.take(within("knowledge", self._learned))
        return outcome

    def set_lesson(self, terms: Terms, slots_since: int) -> None:
        self._syllabus = replay.choose(terms, self.past.kept(), slots_since)

    def _read(self, syllabus: replay.Syllabus) -> Lesson:
        return replay.read(syllabus, self.past, self.senses, self.settings.lesson_ticks)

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


def _size(syllabus: replay.Syllabus) -> int:
    return len(syllabus.stretches) + len(syllabus.clips)
