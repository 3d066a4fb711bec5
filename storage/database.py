"""Transactions on SQLite or PostgreSQL. Writers take turns, and readers see one snapshot."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError

from uema.storage.errors import (
    BadRequestError,
    DatabaseDamagedError,
    DatabaseUnavailableError,
    StorageError,
)
from uema.storage.schema import REVISIONS

_WRITERS_LOCK = int.from_bytes(b"uema")
_SERVER_TIMEOUTS = {"connect_timeout": 2, "tcp_user_timeout": 3000}
#: The server ends the session of a writer that is silent for this long in its transaction, since
#: every life of the home waits for it. This is well under the 30 s that allow a takeover.
FROZEN_WRITER_SECONDS = 10.0


def parse_url(text: str) -> sa.URL:
    """A user's database URL. No message repeats it, since it may hold a password."""
    advice = "write sqlite:///FILE or postgresql://USER:PASSWORD@HOST/DATABASE"
    try:
        url = sa.make_url(text.strip())
    except (ArgumentError, ValueError):
        raise BadRequestError(f"the database URL cannot be read; {advice}") from None
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(database=str(Path(str(url.database)).absolute()))
    if url.get_backend_name() not in ("postgres", "postgresql"):
        raise BadRequestError(f"the database URL is not supported; {advice}")
    if "@" in f"{url.host}{url.database}":
        raise BadRequestError("the database URL is ambiguous; write an @ in a password as %40")
    return url.set(drivername="postgresql+psycopg")


class Database:
    """The catalogue's SQLite file or PostgreSQL server, and transactions on it."""

    def __init__(self, url: sa.URL) -> None:
        self._url = url
        #: The SQLite file, or None for a server.
        self.file = Path(str(url.database)) if url.get_backend_name() == "sqlite" else None
        #: How long a transaction waits for its turn.
        self.patience_seconds = 60.0
        if self.file:
            self._engine = sa.create_engine(url, poolclass=sa.NullPool)
            return
        timeouts = {key: value for key, value in _SERVER_TIMEOUTS.items() if key not in url.query}
        try:
            self._engine = sa.create_engine(url, pool_pre_ping=True, connect_args=timeouts)
        except ImportError:
            raise StorageError("PostgreSQL needs the package's `postgres` extra") from None

    def __str__(self) -> str:
        if self.file:
            return str(self.file)
        url = self._url
        return str(sa.URL.create("postgresql", host=url.host, port=url.port, database=url.database))

    def close(self) -> None:
        self._engine.dispose()

    def read(self) -> AbstractContextManager[sa.Connection]:
        """A reader blocks SQLite's writers: fetch, leave the block, and only then print."""
        return self._transaction(writing=False)

    def write(self, *, is_long: bool = False) -> AbstractContextManager[sa.Connection]:
        """A long transaction reads many files between its statements, and is not timed."""
        return self._transaction(writing=True, is_long=is_long)

    def revision(self) -> str | None:
        """The schema's revision, or None if there is none. One from a newer version is refused."""
        if self.file and not self.file.exists():
            return None
        with self.read() as connection:
            if not sa.inspect(connection).has_table("alembic_version"):
                return None
            found: str | None = connection.scalar(sa.text("SELECT * FROM alembic_version"))
        if found is not None and found not in REVISIONS:
            raise StorageError(
                f"the database {self} was made by a newer uema-agent (schema {found}); "
                "upgrade to open it"
            )
        return found

    def migrate(self) -> None:
        """Bring the schema up to date, in one transaction."""
        if self.revision() == REVISIONS[-1]:
            return
        from alembic import command, config

        settings = config.Config()
        settings.set_main_option("script_location", "uema.migrations:.")
        # SQLite alters a table by copying it, which would cascade into its children's rows.
        with self._transaction(writing=True, is_long=True, foreign_keys=False) as connection:
            settings.attributes["connection"] = connection
            command.upgrade(settings, "head")
            if self.file and connection.exec_driver_sql("PRAGMA foreign_key_check").first():
                raise StorageError(f"migrating {self} would break its references; it is unchanged")

    def check_integrity(self) -> None:
        """Have SQLite read all of its pages. A server looks after its own."""
        if self.file:
            with self.read() as connection:
                if connection.exec_driver_sql("PRAGMA integrity_check").scalar() != "ok":
                    raise self._damaged()

    @contextmanager
    def _transaction(
        self, *, writing: bool, is_long: bool = False, foreign_keys: bool = True
    ) -> Iterator[sa.Connection]:
        try:
            with self._engine.connect() as connection:
                for statement in self._opening(writing, is_long, foreign_keys):
                    connection.exec_driver_sql(statement).close()
                yield connection
                connection.commit()
        except DBAPIError as error:
            # Not chained: a driver's own message may quote the password.
            raise self._translated(error) from None

    def _opening(self, writing: bool, is_long: bool, foreign_keys: bool) -> list[str]:
        patience = int(self.patience_seconds * 1000)
        if self.file:
            # The rollback journal stays: WAL cannot be read on a full disk or a network drive.
            return [
                f"PRAGMA busy_timeout={patience}",
                "PRAGMA synchronous=EXTRA",
                "PRAGMA fullfsync=ON",
                f"PRAGMA foreign_keys={int(foreign_keys)}",
                "BEGIN IMMEDIATE" if writing else "BEGIN",
            ]
        if writing:
            silence = 0 if is_long else int(FROZEN_WRITER_SECONDS * 1000)
            return [
                f"SET LOCAL idle_in_transaction_session_timeout={silence}",
                f"SET LOCAL lock_timeout={patience}",
                f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})",
            ]
        return ["SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"]

    def _damaged(self) -> DatabaseDamagedError:
        return DatabaseDamagedError(f"the database {self} is damaged; run `uema-agent rebuild`")

    def _translated(self, error: DBAPIError) -> Exception:
        code = getattr(error.orig, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_FULL:
            return OSError(errno.ENOSPC, "No space left on device", str(self))
        if code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            return self._damaged()
        if code == sqlite3.SQLITE_BUSY:
            return DatabaseUnavailableError(f"the database {self} is unavailable: it is kept busy")
        cause = str(error.orig).strip().partition("\n")[0]
        for password in (self._url.password, *self._url.normalized_query.get("password", ())):
            if password:
                cause = cause.replace(password, "***")
        if error.connection_invalidated or isinstance(error, OperationalError | InterfaceError):
            return DatabaseUnavailableError(f"the database {self} is unavailable: {cause}")
        return StorageError(f"the database {self} refused a statement: {cause}")
