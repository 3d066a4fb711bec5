"""What `status`, `list`, `history` and `dreams` answer. Imports neither torch nor mujoco."""

import time
from collections.abc import Sequence

from uema.agent.body import anatomy
from uema.agent.common.vocabulary import BUILT_IN_BODY
from uema.lifecycle.config import disk
from uema.lifecycle.errors import InputError, unknown
from uema.lifecycle.lives import plugin_history
from uema.storage import catalogue, daemons, schema
from uema.storage.daemons import DaemonRecord
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import Json, LifeRecord

#: Kinds that may be asked for although a life has none yet.
EVENT_KINDS = (
    *("birth", "stage", "sleep", "wake", "branch"),
    *("intervention", "fault", "environment", "milestone", "specialist", "slots", "self"),
    *("unyoked", "upgrade", "file", "carer", plugin_history.EVENT),
)


def live_daemon(home: Home, life: LifeRecord) -> DaemonRecord | None:
    with home.database.read() as connection:
        daemon = daemons.get(connection, life.id)
    return daemon if daemon and daemon.is_alive(home.folder(life.id)) else None


def status(home: Home, life: LifeRecord) -> Json:
    folder = home.folder(life.id)
    was_locked = folder.is_locked()
    with home.database.read() as connection:
        life = catalogue.life_by_id(connection, life.id) or life
        daemon = daemons.get(connection, life.id)
        parent = catalogue.life_by_id(connection, life.parent_id) if life.parent_id else None
    # Asking before and after keeps a daemon that starts or ends just now from looking crashed.
    is_alive = daemon and daemon.state != "stopped" and (was_locked or daemon.is_alive(folder))
    alive = daemon if is_alive else None
    now = {"tick": life.tick, "stage": life.stage, "asleep": life.asleep, "progress": life.progress}
    if alive and alive.report.get("tick", -1) >= life.tick:
        now = {key: alive.report[key] for key in now}
    speed = daemon.report.get("ticks_per_second") if daemon else None
    progress, state = now.pop("progress"), _state(daemon, bool(alive))
    last_seen = daemon.report.get("tick", 0) if daemon else 0
    return {
        "name": life.name,
        "state": state,
        "reason": daemon.reason if daemon and (alive or daemon.state == "stopped") else None,
        "pid": alive.pid if alive else None,
        "host": alive.host if alive else None,
        "heartbeat_age_seconds": _age(alive) if alive else None,
        **now,
        "committed_tick": life.tick,
        "lost_ticks": max(0, last_seen - life.tick) if state == "crashed" else 0,
        "digest": life.digest,
        "parent": parent.name if parent else None,
        "branch_tick": life.branch_tick if parent else None,
        "ticks_per_second": speed,
        # Release 0.1.0 stored no age, and its body never grew.
        "age_months": anatomy.MONTHS if life.config["body"]["model"] == BUILT_IN_BODY else None,
        **progress,  # type: ignore[dict-item]
        "disk": disk.forecast(home, life, speed),
        "plugins": plugin_history.states(Lineage.of(home, life)),
        "metrics": life.metrics,
    }


def family(home: Home) -> list[Json]:
    """Every life, oldest first, with the deleted ones that still have descendants."""
    if not home.open():
        return []
    with home.database.read() as connection:
        lives = catalogue.lives(connection, schema.lives.c.condition != "forming")
    entries = []
    for life in lives:
        entry = status(home, life) | {"id": life.id, "parent_id": life.parent_id}
        if life.condition == "deleted":
            entry["state"] = "deleted"
        entries.append(entry)
    return entries


def history(
    lineage: Lineage, kinds: Sequence[str] = (), since: int = 0, until: int | None = None
) -> list[Json]:
    events = lineage.events(kinds, since, until)
    if unheard_of := set(kinds) - set(EVENT_KINDS) - {event.kind for event in events}:
        known = dict.fromkeys([*EVENT_KINDS, *(event.kind for event in lineage.events())])
        if wrong := unheard_of - set(known):
            raise unknown("kind", min(wrong), known)
    names = {span.life.id: span.life.name for span in lineage.spans}
    return [
        {"tick": e.tick, "kind": e.kind, "life": names[e.life_id]}
        | {key: value for key, value in e.details.items() if key not in ("tick", "kind", "life")}
        for e in events
    ]


def metric_history(
    lineage: Lineage, names: Sequence[str], since: int = 0, until: int | None = None
) -> list[Json]:
    if names and not lineage.life.metrics:
        raise InputError(f"{lineage.life.name!r} has recorded no metrics yet")
    for name in names:
        if name not in lineage.life.metrics:
            raise unknown("metric", name, sorted(lineage.life.metrics))
    entries = [
        {"tick": tick, "kind": "metric", "metric": name, "value": value}
        for name in names
        for tick, value in lineage.metric(name, since, until)
    ]
    return sorted(entries, key=lambda entry: entry["tick"])


def dreams(lineage: Lineage) -> list[Json]:
    numbered = enumerate(lineage.dreams(), start=1)
    return [{"number": number, "tick": dream.tick} | dream.details for number, dream in numbered]


def _age(daemon: DaemonRecord) -> float:
    """Of its last heartbeat. A clock that was set back since would make it negative."""
    return max(0.0, round(time.time() - daemon.heartbeat_at, 1))


def _state(daemon: DaemonRecord | None, is_alive: bool) -> str:
    if daemon is None or daemon.state == "stopped":
        return "stopped"
    return daemon.state if is_alive else "crashed"
