"""Runs lessons on the second core. The process holds only copies, so losing it loses nothing."""

import contextlib
import pickle  # noqa: TID251 (only what this life's own process has just written)
import signal
import socket
import subprocess
import sys
from dataclasses import replace
from typing import Any

import torch

from uema.agent.common.devices import Device
from uema.agent.common.readings import Arrays, BodyPlan
from uema.agent.learning.lesson_data import LessonData
from uema.agent.settings import AgentSettings
from uema.lifecycle.resources import usable_cores
from uema.lifecycle.training.trainer import LearnerGroup, Trainer, UpdateResult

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
        #: The arrays that the process came to last, and so need not be sent.
        self._known: Arrays = {}

    def begin(self, groups: LearnerGroup, state: Arrays, lesson: LessonData) -> None:
        if LearnerGroup.LAYERS not in groups:
            lesson = replace(lesson, slot_sequences={}, frame_sequences={}, replayed={})
        news = {
            name: None if self._known.get(name) is array else array
            for name, array in groups.share_of(state).items()
        }
        with contextlib.suppress(OSError):
            self._link.send((groups, news, lesson))

    def finish(self) -> UpdateResult | None:
        """The outcome of the lesson begun last, or None if the process has died."""
        try:
            outcome: UpdateResult = self._link.recv()
        except _BROKEN:
            return None
        self._known = outcome.state or {}
        return outcome

    def close(self) -> None:
        self._link.close()
        self._process.kill()
        self._process.wait()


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
            groups, news, lesson = link.recv()
            state = {name: known[name] if new is None else new for name, new in news.items()}
            outcome = trainer.teach(groups, state, lesson)
            known = outcome.state or {}
            link.send(outcome)


if __name__ == "__main__":
    _serve(_Link(socket.socket(fileno=int(sys.argv[1]))))
