"""Which of a life's own files may go: old checkpoints, and episodes beyond a disk budget."""

from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Self

import sqlalchemy as sa

from uema.storage import catalogue, schema
from uema.storage.lineage import Span
from uema.storage.records import FileRecord, Json, LifeRecord
from uema.storage.ticks import SEGMENT_TICKS, Range, without

#: Kept besides the one that is being committed.
RECENT_CHECKPOINTS = 4
#: Replay mostly draws on these newest ticks, and no budget drops them.
RECENT_TICKS = 10 * SEGMENT_TICKS
#: Nor these before a checkpoint, since the organism goes on from there by reading them.
LEAD_IN_TICKS = SEGMENT_TICKS // 2
#: A dropped episode's file outlasts the checkpoints that may still refer to it.
DROP_GRACE_TICKS = 2 * SEGMENT_TICKS


@dataclass(frozen=True)
class Spacing:
    """The ticks whose checkpoints are permanent: the `daemon.checkpoint_*` settings."""

    every: int = 4_500
    every_later: int = 18_000
    #: Three simulated hours.
    later_from: int = 216_000

    @classmethod
    def of(cls, daemon: Json) -> Self:
        given = {field.name: daemon.get(f"checkpoint_{field.name}") for field in fields(cls)}
        return cls(**{name: ticks for name, ticks in given.items() if ticks is not None})

    def after(self, tick: int) -> int:
        """The most ticks between two of them at this age."""
        return self.every if tick < self.later_from else self.every_later

    def keeps(self, tick: int) -> bool:
        return tick == self.later_from or tick % self.after(tick) == 0


@dataclass(frozen=True)
class Claims:
    """The parts of one life that its descendants inherit."""

    spans: list[Span]

    def cover(self, file: FileRecord) -> bool:
        return any(span.includes(file) for span in self.spans)


def claims_on(
    connection: sa.Connection, life: LifeRecord, ignoring: Collection[str] = ()
) -> Claims:
    """Branches that are still forming count; deleted ones only pass on their heirs' claims."""
    table = schema.lives.c
    query = sa.select(table.id, table.parent_id, table.condition, table.branch_tick)
    query = query.add_columns(table.first_serial).where(table.parent_id.is_not(None))
    branches = {row.id: row for row in connection.execute(query)}
    spans = []
    for heir in branches.values():
        if heir.condition == "deleted" or heir.id in ignoring:
            continue
        link, tick = heir, heir.branch_tick
        while link.parent_id != life.id and link.parent_id in branches:
            link = branches[link.parent_id]
            tick = min(tick, link.branch_tick)
        if link.parent_id == life.id:
            spans.append(Span(life, tick, link.first_serial - 1))
    return Claims(spans)


def thinned_checkpoints(connection: sa.Connection, life: LifeRecord) -> list[FileRecord]:
    """All but the permanent ones, the newest few, and the last before each branch point."""
    table = schema.files.c
    passing = catalogue.own_files(
        connection, life.id, table.kind == "checkpoint", table.permanent == sa.false()
    )
    spared = {
        inherited[-1].name
        for span in claims_on(connection, life).spans
        if (inherited := [file for file in passing if span.includes(file)])
    }
    return [file for file in passing[:-RECENT_CHECKPOINTS] if file.name not in spared]


def over_budget(
    connection: sa.Connection, life: LifeRecord, budget_bytes: int, kept: list[Range]
) -> list[FileRecord]:
    """The oldest episodes that no other life needs, as many as it takes to meet the budget."""
    counted = [
        file
        for file in catalogue.own_files(connection, life.id)
        if file.kind != "episodes" or not without([(file.start, file.stop)], kept)
    ]
    excess = sum(file.size for file in counted) - budget_bytes
    claims = claims_on(connection, life)
    checkpoints = [file.start for file in counted if file.kind == "checkpoint"]
    chosen = []
    for file in counted:
        is_old = file.kind == "episodes" and file.stop <= life.tick - RECENT_TICKS
        if excess <= 0 or not is_old or claims.cover(file):
            continue
        if not any(file.start < tick < file.stop + LEAD_IN_TICKS for tick in checkpoints):
            chosen.append(file)
            excess -= file.size
    return chosen


def expired_episodes(
    connection: sa.Connection, life: LifeRecord, dropped: list[tuple[int, Range]]
) -> list[FileRecord]:
    """Episodes that were dropped long enough ago. `dropped` pairs each range with its tick."""
    expired = [span for tick, span in dropped if tick <= life.tick - DROP_GRACE_TICKS]
    if not expired:
        return []
    table = schema.files.c
    candidates = catalogue.own_files(
        connection, life.id, table.kind == "episodes", table.start < max(b for _, b in expired)
    )
    claims = claims_on(connection, life)
    return [
        file
        for file in candidates
        if not without([(file.start, file.stop)], expired) and not claims.cover(file)
    ]
