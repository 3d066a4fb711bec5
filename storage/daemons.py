"""The row through which a daemon reports on a life, and takes requests."""

import os
import socket
import time
from dataclasses import dataclass
from typing import Any, Literal

import sqlalchemy as sa

from uema.storage import catalogue, schema
from uema.storage.folders import LifeFolder
from uema.storage.records import Json

State = Literal["running", "paused", "stopped", "crashed"]
Request = Literal["pause", "resume", "stop"]

#: A lock may not reach across hosts. There, a daemon counts as alive while its heart beats.
FOREIGN_SILENCE_SECONDS = 30


@dataclass(frozen=True)
class DaemonRecord:
    """A daemon's claim on a life, its last heartbeat, and any request that awaits it."""

    life_id: str
    #: Drawn anew by each daemon. One that finds another value here may no longer write.
    owner: str
    host: str
    pid: int
    state: State
    reason: str | None
    request: Request | None
    heartbeat_at: float
    report: Json

    @property
    def is_local(self) -> bool:
        return self.host == socket.gethostname()

    @property
    def is_alive_elsewhere(self) -> bool:
        beats = time.time() - self.heartbeat_at < FOREIGN_SILENCE_SECONDS
        return self.state != "stopped" and not self.is_local and beats

    def is_alive(self, folder: LifeFolder) -> bool:
        return self.state != "stopped" and (self.is_alive_elsewhere or folder.is_locked())


def get(connection: sa.Connection, life_id: str) -> DaemonRecord | None:
    query = sa.select(schema.daemons).where(schema.daemons.c.life_id == life_id)
    return next(iter(catalogue.fetch(connection, DaemonRecord, query)), None)


def claim(connection: sa.Connection, life_id: str, owner: str, state: State) -> None:
    """Enter this process as the life's daemon. The last one's report stands until the next."""
    last = get(connection, life_id)
    connection.execute(sa.delete(schema.daemons).where(schema.daemons.c.life_id == life_id))
    row = DaemonRecord(
        life_id=life_id,
        owner=owner,
        host=socket.gethostname(),
        pid=os.getpid(),
        state=state,
        reason=None,
        request=None,
        heartbeat_at=time.time(),
        report={"ticks_per_second": last.report.get("ticks_per_second")} if last else {},
    )
    connection.execute(sa.insert(schema.daemons).values(vars(row)))


def update(connection: sa.Connection, life_id: str, **values: Any) -> None:
    table = schema.daemons
    connection.execute(sa.update(table).where(table.c.life_id == life_id).values(values))


def answer(connection: sa.Connection, life_id: str, request: Request) -> None:
    """Clear a request that has been carried out, unless another has replaced it."""
    table = schema.daemons
    same = sa.update(table).where(table.c.life_id == life_id, table.c.request == request)
    connection.execute(same.values(request=None))
