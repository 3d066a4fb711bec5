"""Sets a lesson at fixed ticks, and hands its weights to the acting mind one lesson later.

Between two handovers the saved state is the lesson's input and its syllabus. So a commit never
waits for the learner, and where or when a lesson is worked makes no difference to the life.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from uema.agent.body_model.cuda_graph import CudaGraphRunner
from uema.agent.common.devices import CPU, Device
from uema.agent.common.random_streams import RandomStreams
from uema.agent.common.readings import BodyPlan
from uema.agent.common.saved_state import record_arrays, record_from, under, within
from uema.agent.knowledge import Knowledge, Stage
from uema.agent.learning.lesson import Lesson, UpdateConfig
from uema.agent.settings import MindSettings
from uema.lifecycle.contract import Arrays, Past
from uema.lifecycle.training.learner_process import LearnerProcess
from uema.lifecycle.training.replay import Replay
from uema.lifecycle.training.replay_indices import STATS_COLUMNS, ReplayIndices, ReplayStats, choose
from uema.lifecycle.training.trainer import (
    ALL_GROUPS,
    NO_GROUP,
    LearnerGroup,
    Trainer,
    UpdateResult,
)
from uema.specialists.controller import SpecialistController
from uema.specialists.trainer import SpecialistUpdateConfig

#: Times in a row that the learner process may die before lessons stay in this one.
DEATHS_ALLOWED = 3


class TrainingScheduler:
    version = 2

    def __init__(
        self,
        plan: BodyPlan,
        settings: MindSettings,
        streams: RandomStreams,
        past: Past,
        senses: Sequence[str],
        parallel: bool,
    ) -> None:
        self.past, self.senses, self.settings, self.parallel = past, senses, settings, parallel
        self.device, self._faculty = CPU, Trainer(plan, settings, streams, CPU)
        self._learned = self._faculty.state()
        #: The acting mind's copies.
        self.controller = SpecialistController(plan, settings.token_width)
        self.knowledge = Knowledge(plan, settings, streams)
        self._syllabus = ReplayIndices(UpdateConfig(), *np.empty((3, 0), np.int64))
        self._charter, self._diary = SpecialistUpdateConfig(), ReplayStats.empty()
        self._process: LearnerProcess | None = None
        #: What supplies the faculty in this process, and the one in the other.
        self._supply, self._process_supply = self._new_supply(), self._new_supply()
        #: While the process is at work: the edges of what could be read when it began.
        self._begun: list[int] | None = None
        #: The lesson that is set, once it has been read for the process.
        self._lesson: Lesson | None = None
        #: Lessons in a row that came to numbers that are not finite.
        self.failures = 0
        #: Lessons in a row on which the process died. It is no part of the life's state.
        self.deaths = 0

    def use(self, device: Device) -> None:
        self.close()
        knowledge, self.device = self.knowledge, device
        knowledge.twin = None if device == CPU else CudaGraphRunner(knowledge.body, device)
        self._faculty = Trainer(knowledge.plan, self.settings, RandomStreams(0), device)
        self._supply = self._new_supply()

    def keep_busy(self) -> None:
        """Have the second core work on the lesson that is set, if it is not already."""
        if not self.parallel or self._begun:
            return
        if self._process is None:
            self._process = LearnerProcess(self.knowledge.plan, self.settings, self.device)
            self._process_supply = self._new_supply()
        if self._syllabus.terms.tick:
            self._begun = self._edges()
            lesson = self._lesson or self._read(self._process_supply, self._syllabus)
            self._lesson = replace(lesson, terms=self._syllabus.terms)
            self._process.begin(~self._kept_here(), self._learned, self._lesson, self._charter)

    def hand_over(
        self,
        terms: UpdateConfig,
        settings: Callable[[], SpecialistUpdateConfig],
        slots_since: int,
        day_ticks: int,
    ) -> UpdateResult | None:
        """Finish the lesson that is set, if there is one, act on it, and set the next.

        The `charter` is drawn up once the council is as the finished lesson left it.
        """
        rows = self.past.read(STATS_COLUMNS, terms.tick - self.settings.lesson_ticks, terms.tick)
        stats = self._diary.with_lesson(rows, terms.tick, day_ticks)
        following = choose(terms, stats, self.past.kept(), slots_since, self.settings.window)
        outcome = self._finish(following) if self._syllabus.terms.tick else None
        if outcome:
            self.failures = 0 if outcome.state else self.failures + 1
            self._learned = outcome.state or self._learned
        self.controller.take(within("society", self._learned))
        terms = replace(terms, learning_rate=terms.learning_rate / 4**self.failures)
        self._syllabus, self._charter = replace(following, terms=terms), settings()
        self._diary = stats.having_slept_on(following) if terms.asleep else stats
        self.keep_busy()
        self.knowledge.take(within("knowledge", self._learned))
        return outcome

    def _finish(self, following: ReplayIndices) -> UpdateResult:
        if self._process and self._begun and self._lesson:
            here = self._teach(self._kept_here(), self._lesson)
            # Read ahead, so that the process never waits for the disk.
            self._lesson = self._read(self._process_supply, following)
            there, begun, self._begun = self._process.finish(), self._begun, None
            self.deaths = self.deaths + 1 if there is None else 0
            if there is None:
                self.close()
                self.parallel = self.deaths < DEATHS_ALLOWED
            elif begun == self._edges():
                return here | there
        return self._teach(ALL_GROUPS, self._read(self._supply, self._syllabus))

    def _kept_here(self) -> LearnerGroup:
        """This core has time for the five layers' lesson unless it is pursuing goals."""
        terms = self._syllabus.terms
        has_time = terms.asleep or terms.stage < Stage.COHERENCE
        return LearnerGroup.LAYERS if has_time and self.device == CPU else NO_GROUP

    def _teach(self, subjects: LearnerGroup, lesson: Lesson) -> UpdateResult:
        return self._faculty.teach(subjects, self._learned, lesson, self._charter)

    def _read(self, supply: Replay, indices: ReplayIndices) -> Lesson:
        return supply.read(indices, self.settings.lesson_ticks)

    def _new_supply(self) -> Replay:
        return Replay(self.past, self.senses, self.knowledge.body, self.device)

    def _edges(self) -> list[int]:
        now = self._syllabus.terms.tick
        return [min(edge, now) for kept in self.past.kept() for edge in kept]

    def state(self) -> Arrays:
        learned = {name: array.copy() for name, array in self._learned.items()}
        return (
            under("learned", learned)
            | under("syllabus", record_arrays(self._syllabus))
            | under("charter", record_arrays(self._charter))
            | under("diary", record_arrays(self._diary))
            | {"failures": np.array(self.failures)}
        )

    def restore(self, state: Arrays) -> None:
        self.close()
        self.failures, self._supply = int(state["failures"]), self._new_supply()
        self._syllabus = record_from(self._syllabus, within("syllabus", state))
        self._charter = record_from(self._charter, within("charter", state))
        self._diary = record_from(self._diary, within("diary", state))
        self._learned = within("learned", state)
        self.knowledge.take(within("knowledge", self._learned))
        self.controller.take(within("society", self._learned))

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = self._begun = self._lesson = None
