"""The room that a life has left on its disk, and how long that will last."""

import shutil
from dataclasses import dataclass

import sqlalchemy as sa

from uema.agent.common.vocabulary import TICK_SECONDS
from uema.storage import schema
from uema.storage.home import Home
from uema.storage.records import Json, LifeRecord
from uema.storage.retention import Spacing

TICKS_PER_HOUR = round(3600 / TICK_SECONDS)
#: Unless `daemon.min_free_mb` is set, a life leaves free the lesser of these two.
_FLOOR_BYTES, _FLOOR_SHARE = 2e9, 0.02


@dataclass(frozen=True)
class Room:
    """The free bytes of a disk, and the number below which a life pauses."""

    free: int
    floor: float

    @property
    def spare(self) -> float:
        return self.free - self.floor


def room(home: Home, life: LifeRecord, min_free_mb: int | None) -> Room:
    """On the fuller of two disks, where a link leads the life's files away from the home's."""
    data = home.folder(life.id).data
    rooms = []
    for path in (home.path, data) if data.is_dir() else (home.path,):
        disk = shutil.disk_usage(path)
        usual = min(_FLOOR_BYTES, _FLOOR_SHARE * disk.total)
        rooms.append(Room(disk.free, usual if min_free_mb is None else min_free_mb * 1e6))
    return min(rooms, key=lambda found: found.spare)


def stored_settings(config: Json) -> Json:
    """A stored config's `daemon` group. Version 0.1 stored its default floor as if chosen."""
    daemon: Json = config.get("daemon", {})
    is_old_default = "checkpoint_every" not in daemon and daemon.get("min_free_mb") == 200
    return daemon | {"min_free_mb": None} if is_old_default else daemon


def forecast(home: Home, life: LifeRecord, speed: float | None) -> Json:
    files, settings = schema.files.c, stored_settings(life.config)
    query = sa.select(
        files.kind,
        sa.func.sum(files.size).label("bytes"),
        sa.func.max(files.size).label("largest"),
        sa.func.sum(files.stop - files.start).label("ticks"),
    )
    with home.database.read() as connection:
        rows = connection.execute(query.where(files.life_id == life.id).group_by(files.kind))
        kinds = {row.kind: row for row in rows}
    left = room(home, life, settings.get("min_free_mb"))
    found: Json = {
        "bytes": sum(int(kind.bytes) for kind in kinds.values()),
        "free_bytes": left.free,
        "bytes_per_simulated_hour": None,
        "simulated_hours_left": None,
        "wall_hours_left": None,
    }
    if "episodes" not in kinds or "checkpoint" not in kinds:
        return found
    recorded = int(kinds["episodes"].bytes) / int(kinds["episodes"].ticks)
    if "dreams" in kinds:
        recorded += int(kinds["dreams"].bytes) / (life.tick - life.branch_tick)
    spacing, spare = Spacing.of(settings), max(0.0, left.spare)
    # Checkpoints grow with the mind, so the largest says most about those to come.
    per_tick_now, per_tick_later = (
        recorded + kinds["checkpoint"].largest / gap
        for gap in (spacing.after(life.tick), spacing.every_later)
    )
    early_ticks = min(spare / per_tick_now, max(0, spacing.later_from - life.tick))
    ticks_left = early_ticks + (spare - early_ticks * per_tick_now) / per_tick_later
    return found | {
        "bytes_per_simulated_hour": round(per_tick_now * TICKS_PER_HOUR),
        "simulated_hours_left": round(ticks_left / TICKS_PER_HOUR, 1),
        "wall_hours_left": round(ticks_left / speed / 3600, 1) if speed else None,
    }
