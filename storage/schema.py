"""The catalogue's tables. A change here needs a revision in `migrations/versions`."""

from typing import Any

import sqlalchemy as sa

#: Every revision that this version knows, oldest first. Queries need not import Alembic.
REVISIONS = ("0001",)

metadata = sa.MetaData()


def _required(name: str, kind: Any, **options: Any) -> sa.Column[Any]:
    return sa.Column(name, kind, nullable=False, **options)


def _life_id(*, primary_key: bool = False) -> sa.Column[str]:
    owner = sa.ForeignKey("lives.id", ondelete="CASCADE")
    return sa.Column("life_id", sa.String(32), owner, nullable=False, primary_key=primary_key)


def _entry_of_history() -> list[sa.Column[Any]]:
    """What `Lineage` needs to tell which entries a branch inherits."""
    counts = [_required(name, sa.BigInteger) for name in ("serial", "lived", "tick")]
    key = sa.Column("id", sa.Integer, primary_key=True)
    return [key, _life_id(), *counts, _required("details", sa.JSON)]


home = sa.Table("home", metadata, sa.Column("id", sa.String(32), primary_key=True))

lives = sa.Table(
    "lives",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    _required("name", sa.Text),
    # The name while the life is alive, and NULL otherwise, which frees it for another.
    sa.Column("taken_name", sa.Text, unique=True),
    _required("condition", sa.Text),
    sa.Column("parent_id", sa.String(32), sa.ForeignKey("lives.id")),
    _required("branch_tick", sa.BigInteger),
    _required("first_serial", sa.BigInteger),
    _required("serial", sa.BigInteger),
    _required("born_at", sa.Double),
    _required("tick", sa.BigInteger),
    _required("stage", sa.Text),
    _required("asleep", sa.Boolean),
    _required("digest", sa.Text),
    _required("first_config", sa.JSON),
    _required("config", sa.JSON),
    _required("layout", sa.JSON),
    _required("environment", sa.JSON),
    _required("progress", sa.JSON),
    _required("metrics", sa.JSON),
)

files = sa.Table(
    "files",
    metadata,
    _life_id(primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    _required("serial", sa.BigInteger),
    _required("kind", sa.Text),
    _required("size", sa.BigInteger),
    _required("start", sa.BigInteger),
    _required("stop", sa.BigInteger),
    _required("permanent", sa.Boolean),
    sa.Index("files_by_kind", "life_id", "kind", "permanent", "start"),
)

events = sa.Table(
    "events",
    metadata,
    *_entry_of_history(),
    _required("kind", sa.Text),
    sa.Index("events_by_tick", "life_id", "tick"),
    sa.Index("events_by_kind", "life_id", "kind", "tick"),
)

metrics = sa.Table(
    "metrics",
    metadata,
    _life_id(primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("tick", sa.BigInteger, primary_key=True),
    sa.Column("value", sa.Double),
    sqlite_with_rowid=False,
)

dreams = sa.Table(
    "dreams",
    metadata,
    *_entry_of_history(),
    _required("file", sa.Text),
    _required("position", sa.BigInteger),
    sa.Index("dreams_by_tick", "life_id", "tick"),
)

# The two tables below are in no manifest: nothing in them is part of a life.
daemons = sa.Table(
    "daemons",
    metadata,
    _life_id(primary_key=True),
    _required("owner", sa.String(32)),
    _required("host", sa.Text),
    _required("pid", sa.Integer),
    _required("state", sa.Text),
    sa.Column("reason", sa.Text),
    sa.Column("request", sa.Text),
    _required("heartbeat_at", sa.Double),
    _required("report", sa.JSON),
)

assessments = sa.Table(
    "assessments",
    metadata,
    _life_id(primary_key=True),
    sa.Column("tick", sa.BigInteger, primary_key=True),
    _required("figures", sa.JSON),
)
