"""Spreads the groups of a lesson over the learner processes and the acting one.

It goes by the clock, which it may, since where a group is taught makes no difference to the life.
"""

import math
import time
from collections.abc import Mapping

from uema.agent.common.devices import CPU, Device
from uema.agent.common.readings import Arrays, BodyPlan
from uema.agent.learning.lesson_data import LessonData
from uema.agent.settings import AgentSettings
from uema.lifecycle.training.learner_process import LearnerProcess
from uema.lifecycle.training.trainer import ALL_GROUPS, GroupResults, LearnerGroup

#: The weight of the latest lesson in a running time.
_RATE = 0.3


def placed(
    seconds: Mapping[LearnerGroup, float], acting: float, processes: int
) -> list[list[LearnerGroup]]:
    """The groups of each process, and last those of the one that acts for `acting` seconds.

    The longest goes first, to whichever has the least to do. The body model needs the most memory,
    so it never moves.
    """
    places: list[list[LearnerGroup]] = [[LearnerGroup.BODY_MODEL], *([] for _ in range(processes))]
    loads = [seconds[LearnerGroup.BODY_MODEL], *[0.0] * (processes - 1), acting]
    others = [group for group in LearnerGroup if group != LearnerGroup.BODY_MODEL]
    for group in sorted(others, key=lambda group: -seconds[group]):
        least = loads.index(min(loads))
        places[least].append(group)
        loads[least] += seconds[group]
    return places


class LearnerPool:
    """At most a process for each group. A GPU is given to one, which then teaches them all."""

    def __init__(self, plan: BodyPlan, settings: AgentSettings, device: Device, most: int) -> None:
        count, self._on_cpu = min(most, len(LearnerGroup)), device == CPU
        self.processes = [
            LearnerProcess(plan, settings, device) for _ in range(count if self._on_cpu else 1)
        ]
        self._busy: list[LearnerProcess] = []
        #: The groups of the present lesson that are left to the acting process.
        self.kept_here: list[LearnerGroup] = []
        #: Awake and asleep: running seconds of each group's lesson, and of the acting meanwhile.
        self._seconds = [dict.fromkeys(LearnerGroup, 1e-3) for _ in range(2)]
        self._acting = [math.inf, math.inf]
        self._began, self._asleep = 0.0, False

    def begin(self, state: Arrays, lesson: LessonData) -> None:
        asleep = self._asleep = lesson.config.asleep
        *theirs, self.kept_here = (
            placed(self._seconds[asleep], self._acting[asleep], len(self.processes))
            if self._on_cpu
            else [list(ALL_GROUPS), []]
        )
        self._busy = []
        for process, groups in zip(self.processes, theirs, strict=True):
            if groups:
                process.begin(groups, state, lesson)
                self._busy.append(process)
        self._began = time.perf_counter()

    def note_acting(self) -> None:
        """The ticks of this lesson have been lived."""
        self._acting[self._asleep] = time.perf_counter() - self._began

    def finish(self, here: GroupResults) -> GroupResults | None:
        """Of all groups, given those that were kept here. None if a process has died."""
        results, seconds = dict(here), self._seconds[self._asleep]
        for process in self._busy:
            if (theirs := process.finish()) is None:
                return None
            results |= theirs
        for group, result in results.items():
            seconds[group] += _RATE * (result.seconds - seconds[group])
        return results

    def close(self) -> None:
        for process in self.processes:
            process.close()
