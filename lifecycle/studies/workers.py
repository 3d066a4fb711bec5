"""Who raises the lives of a study: processes on this machine, one life in each."""

import multiprocessing
import os
import signal
import threading
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Protocol

from uema.lifecycle.errors import InputError
from uema.lifecycle.interrupts import interrupting
from uema.lifecycle.lives.plugin_packages import explained
from uema.lifecycle.studies.cohort_member import MemberPlan, Result
from uema.lifecycle.studies.study import Study
from uema.storage.home import Home

#: Wrong input ends the whole study. Any other failure ends one life's part in it.
Answer = Result | InputError


@dataclass(frozen=True)
class Job:
    """The member `index` of a study, in a form that can be sent to another process."""

    home: Path
    database_url: str | None
    study: Study
    index: int

    def do(self) -> Answer:
        try:
            home = Home(self.home, self.database_url)
            return MemberPlan.of_all(home, self.study)[self.index].finish()
        except InputError as error:
            return InputError(f"{self.study.members[self.index].name}: {error}")
        except Exception as error:
            return Result("unfinished", problem=explained(error) or type(error).__name__)


class Workers(Protocol):
    """A pool that runs jobs side by side."""

    #: The most jobs that may be under way.
    room: int

    def begin(self, job: Job) -> None: ...

    def finished(self) -> dict[int, Answer]:
        """By index. Waits a second for one."""

    def call_off(self) -> None:
        """Have those under way commit and end."""


class LocalWorkers:
    """Runs each job in a process of its own on this machine."""

    def __init__(self, room: int) -> None:
        self.room = room
        self._running: dict[Connection, tuple[int, BaseProcess]] = {}

    def begin(self, job: Job) -> None:
        context = multiprocessing.get_context("spawn")
        receiver, sender = context.Pipe(duplex=False)
        process = context.Process(target=_work, args=(job, sender))
        process.start()
        sender.close()
        self._running[receiver] = job.index, process

    def finished(self) -> dict[int, Answer]:
        ready, answers = wait(list(self._running), timeout=1), {}
        for receiver in [receiver for receiver in self._running if receiver in ready]:
            index, process = self._running.pop(receiver)
            answers[index] = _collect(receiver, process)
        return answers

    def call_off(self) -> None:
        for _, process in self._running.values():
            process.terminate()
        while self._running:
            self._running.popitem()[1][1].join()


def _collect(receiver: Connection, process: BaseProcess) -> Answer:
    try:
        answer: Answer = receiver.recv()
    except EOFError:
        process.join()
        return Result("unfinished", problem=f"its process ended with status {process.exitcode}")
    finally:
        receiver.close()
    process.join()
    return answer


def _work(job: Job, sender: Connection) -> None:
    threading.Thread(target=_end_with_parent, daemon=True).start()
    # The pipe is broken if the parent was killed.
    with suppress(BrokenPipeError, KeyboardInterrupt), interrupting():
        sender.send(job.do())


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
