"""The data folder and its database, which share an id and are refused apart."""

import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path

import sqlalchemy as sa
from filelock import FileLock

from uema.storage import files, schema
from uema.storage.database import Database, parse_url
from uema.storage.divergence import separate_all
from uema.storage.errors import (
    BadRequestError,
    DatabaseDamagedError,
    StorageError,
    UnreadableFileError,
)
from uema.storage.folders import LifeFolder, file_mode_in, obstacle
from uema.storage.rebuilding import Rebuilt, catch_up_all
from uema.storage.records import FileRecord

RESERVE_BYTES = 2_000_000
_PRIVATE = 0o700


class Home:
    """Making one touches nothing. Call `open` or `create` before anything else."""

    def __init__(self, path: Path, database_url: str | None = None) -> None:
        self.path = path.expanduser().absolute()
        if any(part.is_file() for part in (self.path, *self.path.parents)):
            raise BadRequestError(f"the home {self.path} is not a folder")
        self.database_url = database_url or None
        built_in = sa.URL.create("sqlite", database=str(self.path / "catalogue.sqlite"))
        self.database = Database(parse_url(database_url) if database_url else built_in)
        self.lives = self.path / "lives"
        self._is_built_in = str(self.database) == built_in.database
        self._identity = self.path / "identity"
        self._reserve = self.path / "reserve"

    def folder(self, life_id: str) -> LifeFolder:
        return LifeFolder(self.lives / life_id)

    def folders(self) -> list[LifeFolder]:
        return [self.folder(name) for name in files.names_in(self.lives, "[0-9a-f]{32}")]

    def path_of(self, file: FileRecord) -> Path:
        return self.folder(file.life_id).data / file.name

    def open(self, *, may_rebuild: bool = True) -> bool:
        """Check and migrate the database. False if no life was ever stored here."""
        if self._is_paired():
            self.database.migrate()
            return True
        if isinstance(error := obstacle(self.lives), UnreadableFileError):
            raise error
        if not any(folder.serials() or folder.away() for folder in self.folders()):
            return False
        # Another process may be rebuilding it, or have just created it.
        with self._lock():
            if not self._is_paired():
                # Only the home's own file is known to be lost. A URL may simply be wrong.
                lost = self._is_built_in and self._recorded()[1] != "external"
                if not (lost and may_rebuild):
                    raise StorageError(
                        f"the database {self.database} lists none of the lives in {self.path}; "
                        "check UEMA_DATABASE_URL, or fill it with `uema-agent rebuild`"
                    )
                self._fill()
        return True

    def create(self) -> None:
        """Open the home, making it if need be."""
        if not self.open():
            self.path.mkdir(_PRIVATE, parents=True, exist_ok=True)
            if not any(self.path.iterdir()):
                # A folder that is another user's keeps its mode. What is put in it is private.
                with suppress(PermissionError):
                    self.path.chmod(_PRIVATE)
            self.lives.mkdir(_PRIVATE, exist_ok=True)
            with self._lock():
                if not self._is_paired():
                    self._fill()
            self.keep_reserve()

    def rebuild(self) -> Rebuilt:
        """Make a lost, damaged or outdated catalogue agree with the manifests."""
        if not self.folders():
            raise BadRequestError(f"there are no lives in {self.path}")
        if any(folder.is_locked() for folder in self.folders()):
            raise StorageError("a life is running in this home; stop it before rebuilding")
        with self._lock():
            if self.database.file and self._must_be_replaced():
                self.database.file.replace(f"{self.database.file}.replaced")
            if not self._is_paired():
                return self._fill()
            self.database.migrate()
            with self.database.write(is_long=True) as connection:
                return self._enter_manifests(connection)

    def free_bytes(self) -> int:
        existing = next(path for path in (self.path, *self.path.parents) if path.exists())
        return shutil.disk_usage(existing).free

    def keep_reserve(self) -> None:
        """Hold room that is given up on a full disk, so that the catalogue can still say why."""
        if not self._reserve.exists():
            with files.replacing(self._reserve, file_mode_in(self.lives)) as file:
                file.write(os.urandom(RESERVE_BYTES))

    def release_reserve(self) -> None:
        self._reserve.unlink(missing_ok=True)

    def _lock(self) -> FileLock:
        self._make_if_absent(self.path / "lock")
        return FileLock(self.path / "lock", fallback_to_soft=False)

    def _make_if_absent(self, path: Path) -> None:
        """An empty file with the home's mode, for a library that would let everyone read it."""
        with suppress(FileExistsError):
            path.touch(file_mode_in(self.lives), exist_ok=False)

    def _enter_manifests(self, connection: sa.Connection) -> Rebuilt:
        separated = separate_all(connection, self.folders())
        return catch_up_all(connection, self.folders(), separated)

    def _recorded(self) -> tuple[str, str]:
        """The home's id, and whether its database is `built-in` or `external`."""
        if not self._identity.exists():
            return "", ""
        home_id, _, kind = self._identity.read_text(errors="replace").strip().partition(" ")
        return home_id, kind

    def _database_id(self) -> str | None:
        if self.database.revision() is None:
            return None
        with self.database.read() as connection:
            home_id: str | None = connection.scalar(sa.select(schema.home.c.id))
        return home_id

    def _is_paired(self) -> bool:
        """False if the database belongs to no home yet. One that belongs to another is refused."""
        database_id = self._database_id()
        if database_id is not None and database_id != self._recorded()[0]:
            advice = "run `uema-agent rebuild`" if self._is_built_in else "check UEMA_DATABASE_URL"
            raise StorageError(
                f"the database {self.database} does not belong to the home {self.path}; {advice}"
            )
        return database_id is not None

    def _must_be_replaced(self) -> bool:
        """Whether the SQLite file is damaged, or lies in this home under another's id."""
        try:
            if (database_id := self._database_id()) is None:
                return False
            self.database.check_integrity()
        except DatabaseDamagedError:
            return True
        return self._is_built_in and database_id != self._recorded()[0]

    def _fill(self) -> Rebuilt:
        """Pair an empty database with this home. The new id shuts out any earlier database."""
        if self.database.file:
            self._make_if_absent(self.database.file)
        self.database.migrate()
        home_id = uuid.uuid4().hex
        with self.database.write(is_long=True) as connection:
            rebuilt = self._enter_manifests(connection)
            connection.execute(sa.insert(schema.home).values(id=home_id))
            with files.replacing(self._identity, file_mode_in(self.lives)) as file:
                kind = "built-in" if self._is_built_in else "external"
                file.write(f"{home_id} {kind}\n".encode())
        return rebuilt
