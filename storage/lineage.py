"""A life's past up to some tick, its ancestors' share included."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self, TypeVar

import sqlalchemy as sa

from uema.storage import catalogue, schema
from uema.storage.errors import StorageError
from uema.storage.files import is_sound
from uema.storage.home import Home
from uema.storage.records import Commit, DreamRecord, EventRecord, FileKind, FileRecord, LifeRecord
from uema.storage.ticks import Range, without

Entry = TypeVar("Entry", EventRecord, DreamRecord)


@dataclass(frozen=True)
class Span:
    """What one life contributes to a lineage: its commits up to `serial`, cut at `tick`."""

    life: LifeRecord
    tick: int
    serial: int

    def includes(self, file: FileRecord) -> bool:
        in_time = file.start < self.tick if file.kind == "episodes" else file.start <= self.tick
        return in_time and file.serial <= self.serial


@dataclass(frozen=True)
class Lineage:
    """A fixed view: it does not grow while the life goes on."""

    home: Home
    #: From the first ancestor to the life itself.
    spans: tuple[Span, ...]

    @classmethod
    def of(cls, home: Home, life: LifeRecord) -> Self:
        spans = [Span(life, life.tick, life.serial)]
        with home.database.read() as connection:
            while (child := spans[0]).life.parent_id:
                parent = catalogue.life_by_id(connection, child.life.parent_id)
                if parent is None:
                    raise StorageError(f"{life.name!r} has just been deleted")
                parted = min(child.tick, child.life.branch_tick)
                spans.insert(0, Span(parent, parted, child.life.first_serial - 1))
        return cls(home, tuple(spans))

    @property
    def life(self) -> LifeRecord:
        return self.spans[-1].life

    @property
    def tick(self) -> int:
        return self.spans[-1].tick

    def at(self, tick: int) -> Self:
        """The same life when it was younger."""
        return replace(self, spans=tuple(replace(s, tick=min(s.tick, tick)) for s in self.spans))

    def files(self, kind: FileKind | None = None) -> list[FileRecord]:
        """The listed files, without those that are set aside and have not come back."""
        listed = self.listed_files(kind)
        unusable = set(self._unusable(listed))
        return [file for file in listed if file not in unusable] if unusable else listed

    def set_aside(self, kind: FileKind | None = None) -> list[FileRecord]:
        return self._unusable(self.listed_files(kind))

    def gaps(self, start: int, stop: int) -> list[Range]:
        """The ticks of that range whose episodes have been dropped or set aside."""
        return without([(start, stop)], [(f.start, f.stop) for f in self.files("episodes")])

    def listed_files(self, kind: FileKind | None = None) -> list[FileRecord]:
        """Oldest first. Episodes that run on beyond a branch point end there."""
        of_kind = [schema.files.c.kind == kind] if kind else []
        with self.home.database.read() as connection:
            return [
                replace(file, stop=span.tick) if file.stop > span.tick else file
                for span in self.spans
                for file in catalogue.own_files(connection, span.life.id, *of_kind)
                if span.includes(file)
            ]

    def events(
        self, kinds: Iterable[str] = (), since: int = 0, until: int | None = None
    ) -> list[EventRecord]:
        """Oldest first; `since` and `until` are both included."""
        of_kind = [schema.events.c.kind.in_(chosen)] if (chosen := list(kinds)) else []
        return self._entries(EventRecord, schema.events, since, until, of_kind)

    def dreams(self, since: int = 0, until: int | None = None) -> list[DreamRecord]:
        return self._entries(DreamRecord, schema.dreams, since, until, [])

    def metric(
        self, name: str, since: int = 0, until: int | None = None
    ) -> list[tuple[int, float | None]]:
        with self.home.database.read() as connection:
            return [
                (tick, value)
                for span in self.spans
                for tick, value in connection.execute(_metric(span, name, since, until))
            ]

    def latest_metrics(self) -> dict[str, float | None]:
        """The value that each metric had last."""
        latest = {}
        with self.home.database.read() as connection:
            for span in self.spans:
                for name in span.life.metrics:
                    newest = _metric(span, name, 0, None).order_by(None)
                    newest = newest.order_by(schema.metrics.c.tick.desc()).limit(1)
                    if row := connection.execute(newest).first():
                        latest[name] = row.value
        return latest

    def restated_as(self, life: LifeRecord) -> Commit:
        """Everything in this lineage as one commit of the given life."""
        metrics: dict[int, dict[str, float | None]] = {}
        for name in self.life.metrics:
            for tick, value in self.metric(name):
                metrics.setdefault(tick, {})[name] = value
        rows = tuple(self.listed_files()), tuple(self.events()), tuple(self.dreams())
        return Commit(life, *rows, metrics, whole=True).of(life)

    def _unusable(self, listed: list[FileRecord]) -> list[FileRecord]:
        with self.home.database.read() as connection:
            aside = {s.life.id: catalogue.set_aside(connection, s.life.id) for s in self.spans}
        return [
            file
            for file in listed
            if file.name in aside[file.life_id] and not is_sound(self.home.path_of(file))
        ]

    def _entries(
        self,
        record: type[Entry],
        table: sa.Table,
        since: int,
        until: int | None,
        conditions: list[sa.BinaryExpression[bool]],
    ) -> list[Entry]:
        found: list[Entry] = []
        with self.home.database.read() as connection:
            for span in self.spans:
                query = sa.select(table).where(
                    table.c.life_id == span.life.id,
                    table.c.serial <= span.serial,
                    table.c.lived <= span.tick,
                    table.c.tick >= since,
                    sa.true() if until is None else table.c.tick <= until,
                    *conditions,
                )
                query = query.order_by(table.c.tick, table.c.id)
                found += catalogue.fetch(connection, record, query)
        return sorted(found, key=lambda entry: entry.tick)


def _metric(span: Span, name: str, since: int, until: int | None) -> sa.Select[int, float | None]:
    table = schema.metrics
    last = span.tick if until is None else min(until, span.tick)
    return (
        sa.select(table.c.tick, table.c.value)
        .where(table.c.life_id == span.life.id, table.c.name == name)
        .where(table.c.tick.between(since, last))
        .order_by(table.c.tick)
    )
