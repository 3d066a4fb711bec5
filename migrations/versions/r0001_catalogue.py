"""Create the catalogue."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def _required(kind: Any, *names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, kind, nullable=False) for name in names]


def _create_table_of_life(name: str, key: list[str], *columns: Any, **options: Any) -> None:
    op.create_table(
        name,
        *_required(sa.String(32), "life_id"),
        *columns,
        sa.PrimaryKeyConstraint(*key),
        sa.ForeignKeyConstraint(["life_id"], ["lives.id"], ondelete="CASCADE"),
        **options,
    )


def upgrade() -> None:
    op.create_table("home", sa.Column("id", sa.String(32), primary_key=True))
    op.create_table(
        "lives",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("taken_name", sa.Text, unique=True),
        sa.Column("parent_id", sa.String(32), sa.ForeignKey("lives.id")),
        *_required(sa.Text, "name", "condition", "stage", "digest"),
        *_required(sa.BigInteger, "branch_tick", "first_serial", "serial", "tick"),
        *_required(sa.Double, "born_at"),
        *_required(sa.Boolean, "asleep"),
        *_required(sa.JSON, "first_config", "config", "layout", "environment"),
        *_required(sa.JSON, "progress", "metrics"),
    )
    _create_table_of_life(
        "files",
        ["life_id", "name"],
        *_required(sa.Text, "name", "kind"),
        *_required(sa.BigInteger, "serial", "size", "start", "stop"),
        *_required(sa.Boolean, "permanent"),
    )
    _create_table_of_life(
        "events",
        ["id"],
        *_required(sa.Integer, "id"),
        *_required(sa.BigInteger, "serial", "lived", "tick"),
        *_required(sa.Text, "kind"),
        *_required(sa.JSON, "details"),
    )
    _create_table_of_life(
        "metrics",
        ["life_id", "name", "tick"],
        *_required(sa.Text, "name"),
        *_required(sa.BigInteger, "tick"),
        sa.Column("value", sa.Double),
        sqlite_with_rowid=False,
    )
    _create_table_of_life(
        "dreams",
        ["id"],
        *_required(sa.Integer, "id"),
        *_required(sa.BigInteger, "serial", "lived", "tick", "position"),
        *_required(sa.Text, "file"),
        *_required(sa.JSON, "details"),
    )
    _create_table_of_life(
        "daemons",
        ["life_id"],
        *_required(sa.String(32), "owner"),
        *_required(sa.Text, "host", "state"),
        *_required(sa.Integer, "pid"),
        sa.Column("reason", sa.Text),
        sa.Column("request", sa.Text),
        *_required(sa.Double, "heartbeat_at"),
        *_required(sa.JSON, "report"),
    )
    _create_table_of_life(
        "assessments",
        ["life_id", "tick"],
        *_required(sa.BigInteger, "tick"),
        *_required(sa.JSON, "figures"),
    )
    op.create_index("files_by_kind", "files", ["life_id", "kind", "permanent", "start"])
    op.create_index("events_by_tick", "events", ["life_id", "tick"])
    op.create_index("events_by_kind", "events", ["life_id", "kind", "tick"])
    op.create_index("dreams_by_tick", "dreams", ["life_id", "tick"])
