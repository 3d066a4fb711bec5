"""Lives as rows: finding them, and entering a commit."""

from dataclasses import asdict, fields
from typing import Any, TypeVar

import sqlalchemy as sa

from uema.storage import schema
from uema.storage.records import FILE_EVENT, SET_ASIDE, Commit, FileRecord, LifeRecord, StoredColumn

Record = TypeVar("Record")


def fetch(connection: sa.Connection, record: type[Record], query: sa.Select[Any]) -> list[Record]:
    """The rows of a query as records, without the columns that only SQL needs."""
    names = [field.name for field in fields(record)]  # type: ignore[arg-type]
    rows = connection.execute(query).mappings()
    return [record(**{name: row[name] for name in names}) for row in rows]


def lives(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> list[LifeRecord]:
    """Lives in any condition, oldest first."""
    query = sa.select(schema.lives).where(*conditions).order_by(schema.lives.c.born_at)
    found = fetch(connection, LifeRecord, query)
    for life in found:
        stored: dict[str, Any] = dict(life.layout)
        for name, column in stored.items():
            life.layout[name] = StoredColumn.from_json(column)
    return found


def life_by_id(connection: sa.Connection, life_id: str) -> LifeRecord | None:
    return next(iter(lives(connection, schema.lives.c.id == life_id)), None)


def life_by_name(connection: sa.Connection, name: str) -> LifeRecord | None:
    return next(iter(lives(connection, schema.lives.c.taken_name == name)), None)


def own_files(
    connection: sa.Connection, life_id: str, *conditions: sa.ColumnElement[bool]
) -> list[FileRecord]:
    """The files in a life's own folder, oldest first."""
    files = schema.files
    query = sa.select(files).where(files.c.life_id == life_id, *conditions)
    return fetch(connection, FileRecord, query.order_by(files.c.start, files.c.serial))


def set_aside(connection: sa.Connection, life_id: str) -> set[str]:
    """The names of the files that a life goes on without, for as long as they cannot be read."""
    table = schema.events.c
    query = sa.select(table.details).where(table.life_id == life_id, table.kind == FILE_EVENT)
    changes = connection.scalars(query.order_by(table.serial, table.id))
    newest = {details["name"]: details["change"] for details in changes}
    return {name for name, change in newest.items() if change == SET_ASIDE}


def put_life(connection: sa.Connection, life: LifeRecord) -> None:
    row = asdict(life) | {"taken_name": life.name if life.condition == "alive" else None}
    update = sa.update(schema.lives).where(schema.lives.c.id == life.id).values(row)
    if not connection.execute(update).rowcount:
        connection.execute(sa.insert(schema.lives).values(row))


def remove_life(connection: sa.Connection, life_id: str) -> None:
    connection.execute(sa.delete(schema.lives).where(schema.lives.c.id == life_id))


def enter(connection: sa.Connection, commit: Commit) -> None:
    """Turn a commit into rows. A daemon, `unpack` and `rebuild` all write through here."""
    life = commit.life
    put_life(connection, life)
    metrics = [
        {"life_id": life.id, "name": name, "tick": tick, "value": value}
        for tick, values in commit.metrics.items()
        for name, value in values.items()
    ]
    for table, rows in (
        (schema.files, [vars(file) for file in commit.files]),
        (schema.events, [vars(event) for event in commit.events]),
        (schema.dreams, [vars(dream) for dream in commit.dreams]),
        (schema.metrics, metrics),
    ):
        if commit.whole:
            connection.execute(sa.delete(table).where(table.c.life_id == life.id))
        if rows:
            connection.execute(sa.insert(table), rows)
    if commit.removed:
        files = schema.files
        removal = sa.delete(files).where(
            files.c.life_id == life.id, files.c.name == sa.bindparam("removed")
        )
        connection.execute(removal, [{"removed": name} for name in commit.removed])


def saved_assessment(connection: sa.Connection, life_id: str, tick: int) -> dict[str, Any] | None:
    table = schema.assessments
    query = sa.select(table.c.figures).where(table.c.life_id == life_id, table.c.tick == tick)
    figures: dict[str, Any] | None = connection.scalar(query)
    return figures


def saved_assessments(
    connection: sa.Connection, life_id: str, until: int
) -> list[tuple[int, dict[str, Any]]]:
    table = schema.assessments.c
    query = sa.select(table.tick, table.figures).where(
        table.life_id == life_id, table.tick <= until
    )
    return [(tick, figures) for tick, figures in connection.execute(query)]


def save_assessment(
    connection: sa.Connection, life_id: str, tick: int, figures: dict[str, Any]
) -> None:
    table = schema.assessments
    connection.execute(sa.delete(table).where(table.c.life_id == life_id, table.c.tick == tick))
    connection.execute(sa.insert(table).values(life_id=life_id, tick=tick, figures=figures))
