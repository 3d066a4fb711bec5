"""The lives of a home as the page lists them: their descent, and what their daemons are doing."""

from uema.lifecycle.lives import queries
from uema.storage import catalogue, daemons, schema
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import Json, LifeRecord


def family(home: Home) -> list[Json]:
    """Oldest first, with the deleted lives that still have descendants."""
    if not home.open():
        return []
    with home.database.read() as connection:
        lives = catalogue.lives(connection, schema.lives.c.condition != "forming")
    return [
        _entry(life, life.tick, "deleted") if life.condition == "deleted" else _present(home, life)
        for life in lives
    ]


def as_reported(lineage: Lineage) -> Json:
    return _entry(lineage.life, lineage.tick, "report")


def _entry(life: LifeRecord, tick: int, state: str) -> Json:
    known = {key: getattr(life, key) for key in ("id", "name", "parent_id", "serial")}
    return known | {"state": state, "tick": tick, "committed_tick": tick, "reason": "", "loss": ""}


def _present(home: Home, life: LifeRecord) -> Json:
    status = queries.status(home, life)
    return _entry(life, life.tick, status["state"]) | {
        "tick": status["tick"],
        "reason": status["reason"] or "",
        "loss": "" if status["pid"] else _loss(home, life, status),
    }


def _loss(home: Home, life: LifeRecord, status: Json) -> str:
    """What the last daemon lived and did not commit, in words."""
    with home.database.read() as connection:
        daemon = daemons.get(connection, life.id)
    reached, committed = daemon.report.get("tick", 0) if daemon else 0, status["committed_tick"]
    if status["state"] != "crashed" and reached <= committed:
        return ""
    if max(home.folder(life.id).serials(), default=0) > life.serial:
        return f"A commit after tick {committed:,} is on disk, and `start` takes it up."
    lost = "Only what it lived in the second or so before it crashed was lost."
    if reached > committed:
        lost = (
            f"It had reached tick {reached:,} at its last heartbeat, so at least "
            f"{reached - committed:,} ticks were lost."
        )
    return f"{lost} `start` goes on from the last commit, at tick {committed:,}."
