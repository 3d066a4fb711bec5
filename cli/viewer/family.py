"""The lives of a home as the page lists them: their descent, and what their daemons are doing."""

from uema.lifecycle import queries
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
    return known | {"state": state, "tick": tick, "committed_tick": tick, "condition": ""}


def _present(home: Home, life: LifeRecord) -> Json:
    status = queries.status(home, life)
    state, committed = status["state"], status["committed_tick"]
    said = [f"{state.capitalize()}: {status['reason']}."] if status["reason"] else []
    if state in ("crashed", "stopped"):
        with home.database.read() as connection:
            daemon = daemons.get(connection, life.id)
        reached = daemon.report.get("tick", 0) if daemon else 0
        if state == "crashed":
            said.append("Crashed: its daemon ended without saving.")
        if reached > committed:
            said.append(
                f"It had reached tick {reached:,} at its last heartbeat, so at least "
                f"{reached - committed:,} ticks were lost."
            )
        elif state == "crashed":
            said.append("Only what it lived after its last heartbeat was lost.")
        if state == "crashed" or reached > committed:
            said.append(f"`start` goes on from the last commit, at tick {committed:,}.")
    return _entry(life, life.tick, state) | {"tick": status["tick"], "condition": " ".join(said)}
