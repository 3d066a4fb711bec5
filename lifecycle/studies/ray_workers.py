"""Who raises the lives of a study: a Ray cluster that shares the home and its PostgreSQL."""

import logging
import os
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

from uema.lifecycle.errors import InputError, LifeError
from uema.lifecycle.lives.names import find_life
from uema.lifecycle.lives.queries import live_daemon
from uema.lifecycle.studies.cohort_member import Result
from uema.lifecycle.studies.study import MAX_LIVES
from uema.lifecycle.studies.workers import Answer, Job
from uema.storage.daemons import FOREIGN_SILENCE_SECONDS
from uema.storage.errors import StorageError
from uema.storage.home import Home

#: Workers that one life may lose in a run.
RETRIES = 10
_PATIENCE_SECONDS = 4 * FOREIGN_SILENCE_SECONDS


@contextmanager
def connected(address: str, home: Home, room: int | None) -> Iterator["RayWorkers"]:
    if home.database.file:
        raise InputError("--ray needs PostgreSQL in UEMA_DATABASE_URL, and a home on every node")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    try:
        import ray
    except ImportError:
        raise LifeError("--ray needs the package's `ray` extra") from None
    # From here on, a worker that sees another folder under this path is refused.
    home.create()
    try:
        ray.init(address, include_dashboard=False, log_to_driver=False, logging_level=logging.ERROR)
    except (ConnectionError, ValueError) as error:
        raise LifeError(f"there is no Ray cluster at {address!r}: {error}") from None
    try:
        yield RayWorkers(ray, room or MAX_LIVES)
    finally:
        ray.shutdown()


class RayWorkers:
    """Runs each job as a task on a Ray cluster."""

    def __init__(self, ray: Any, room: int) -> None:
        self._ray, self.room = ray, room
        self._task = ray.remote(num_cpus=1, max_retries=RETRIES, max_calls=1)(_work)
        self._running: dict[Any, int] = {}

    def begin(self, job: Job) -> None:
        self._running[self._task.remote(job)] = job.index

    def finished(self) -> dict[int, Answer]:
        ready, _ = self._ray.wait(list(self._running), timeout=1)
        return {self._running.pop(task): self._answer(task) for task in ready}

    def call_off(self) -> None:
        for task in self._running:
            self._ray.cancel(task)
        self._ray.wait(list(self._running), num_returns=len(self._running), timeout=30)
        self._running = {}

    def _answer(self, task: Any) -> Answer:
        try:
            answer: Answer = self._ray.get(task)
        except self._ray.exceptions.RayError as error:
            return Result("unfinished", problem=str(error).strip().rpartition("\n")[2])
        return answer


def _work(job: Job) -> Answer:
    """The life of a worker that was lost counts as running until its heartbeat has aged."""
    home, deadline = Home(job.home, job.database_url), time.monotonic() + _PATIENCE_SECONDS
    with suppress(StorageError), closing(home.database):
        life = find_life(home, job.study.members[job.index].name)
        while life and live_daemon(home, life) and time.monotonic() < deadline:
            time.sleep(1)
    return job.do()
