"""Runs lessons on another core. The process holds only copies, so losing it loses nothing."""

import contextlib
import pickle  # noqa: TID251 (only what this life's own process has just written)
import signal
import socket
import subprocess
import sys
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import torch

from uema.agent.common.devices import Device
from uema.agent.common.readings import Arrays, BodyPlan
from uema.agent.learning.lesson_data import LessonData
from uema.agent.settings import AgentSettings
from uema.lifecycle.resources import usable_cores
from uema.lifecycle.training.learned_state import changes_from, with_changes
from uema.lifecycle.training.trainer import GroupResults, Groups, LearnerGroup, Trainer, needed_by

#: Beside a GPU nothing is exact anyway, and what stays on the CPU must keep up.
_THREADS_BESIDE_A_GPU = 6
_BROKEN = (EOFError, OSError, pickle.UnpicklingError)


def fix_arithmetic() -> None:
    """The thread count changes torch's results, so every process of a life uses one."""
    torch.set_num_threads(1)
    # oneDNN would only serve GELU here, and it builds and keeps a kernel for every shape.
    torch.backends.mkldnn.enabled = False  # type: ignore[assignment]


class _Link:
    """Streams objects. multiprocessing's connection would copy every array three times more."""

    def __init__(self, end: socket.socket) -> None:
        with end:
            self._in, self._out = end.makefile("rb"), end.makefile("wb")

    def send(self, message: object) -> None:
        pickle.dump(message, self._out, protocol=5)
        self._out.flush()

    def recv(self) -> Any:
        return pickle.load(self._in)

    def close(self) -> None:
        self._in.close()
        with contextlib.suppress(OSError):
            self._out.close()


class LearnerProcess:
    """A `Trainer` in a process of its own."""

    def __init__(self, plan: BodyPlan, settings: AgentSettings, device: Device) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )
        self._link = _Link(ours)
        with contextlib.suppress(OSError):
            self._link.send((plan, settings, device))
        #: The arrays that both ends hold. Neither sends them again.
        self._known: Arrays = {}

    def begin(self, groups: Groups, state: Arrays, lesson: LessonData) -> None:
        if LearnerGroup.LAYERS not in groups:
            lesson = replace(lesson, slot_sequences={}, frame_sequences={}, replayed={})
        elif len(groups) == 1:
            lesson = replace(lesson, body_sequences=None)
        known, self._known = self._known, needed_by(groups, state)
        with contextlib.suppress(OSError):
            self._link.send((groups, changes_from(known, self._known), lesson))

    def finish(self) -> GroupResults | None:
        """The outcome of the lesson begun last, or None if the process has died."""
        try:
            results: GroupResults = _with_states(self._link.recv(), with_changes, self._known)
        except _BROKEN:
            return None
        self._known = _after(self._known, results)
        return results

    def close(self) -> None:
        self._link.close()
        self._process.kill()
        self._process.wait()


def _with_states(
    results: GroupResults, convert: Callable[[Arrays, Any], Any], known: Arrays
) -> GroupResults:
    return {
        group: replace(result, state=result.state and convert(known, result.state))
        for group, result in results.items()
    }


def _after(known: Arrays, results: GroupResults) -> Arrays:
    return known | {n: a for result in results.values() for n, a in (result.state or {}).items()}


def _serve(link: _Link) -> None:
    # A scheduler signals every process of a job. The daemon decides when this one ends.
    for name in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
        signal.signal(name, signal.SIG_IGN)
    fix_arithmetic()
    # The link closes when the daemon dies, however it dies. A lesson that fails here is worked
    # again in the daemon, which reports the failure.
    with contextlib.suppress(Exception):
        plan, settings, device = link.recv()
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


if __name__ == "__main__":
    _serve(_Link(socket.socket(fileno=int(sys.argv[1]))))
