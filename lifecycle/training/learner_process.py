"""Runs lessons on another core. The process holds only copies, so losing it loses nothing."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from uema.agent.common.devices import Device
from uema.agent.common.readings import Arrays, BodyPlan
from uema.agent.learning.lesson_data import LessonData
from uema.agent.settings import AgentSettings
from uema.lifecycle.resources import usable_cores
from uema.lifecycle.training.child_process import ChildProcess, Link
from uema.lifecycle.training.learned_state import changes_from, with_changes
from uema.lifecycle.training.trainer import GroupResults, Groups, LearnerGroup, Trainer, needed_by

#: Beside a GPU nothing is exact anyway, and what stays on the CPU must keep up.
_THREADS_BESIDE_A_GPU = 6


def fix_arithmetic() -> None:
    """The thread count changes torch's results, so every process of a life uses one."""
    torch.set_num_threads(1)
    # oneDNN would only serve GELU here, and it builds and keeps a kernel for every shape.
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]


class LearnerProcess(ChildProcess):
    """A `Trainer` in a process of its own."""

    def __init__(self, plan: BodyPlan, settings: AgentSettings, device: Device) -> None:
        super().__init__(_teach, plan, settings, device)
        #: The arrays that both ends hold. Neither sends them again.
        self._known: Arrays = {}

    def begin(self, groups: Groups, state: Arrays, lesson: LessonData) -> None:
        if LearnerGroup.LAYERS not in groups:
            lesson = replace(lesson, slot_sequences={}, frame_sequences={}, replayed={})
        elif len(groups) == 1:
            lesson = replace(lesson, body_sequences=None)
        known, self._known = self._known, needed_by(groups, state)
        self.send((groups, changes_from(known, self._known), lesson))

    def finish(self) -> GroupResults | None:
        """The outcome of the lesson begun last, or None if the process has died."""
        if (answer := self.answer()) is None:
            return None
        results = _with_states(answer, with_changes, self._known)
        self._known = _after(self._known, results)
        return results


def _with_states(
    results: GroupResults, convert: Callable[[Arrays, Any], Any], known: Arrays
) -> GroupResults:
    return {
        group: replace(result, state=result.state and convert(known, result.state))
        for group, result in results.items()
    }


def _after(known: Arrays, results: GroupResults) -> Arrays:
    return known | {n: a for result in results.values() for n, a in (result.state or {}).items()}


def _teach(link: Link, plan: BodyPlan, settings: AgentSettings, device: Device) -> None:
    fix_arithmetic()
    if device.name == "cuda":
        torch.set_num_threads(min(_THREADS_BESIDE_A_GPU, max(usable_cores() - 1, 1)))
    trainer = Trainer(plan, settings, device)
    known: Arrays = {}
    while True:
        groups, changes, lesson = link.recv()
        known = with_changes(known, changes)
        results = trainer.teach(groups, known, lesson)
        link.send(_with_states(results, changes_from, known))
        known = _after(known, results)
