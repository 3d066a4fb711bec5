"""The right to add to one life, and the order in which a commit reaches the disk."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from uema.storage import catalogue, daemons, strays
from uema.storage.errors import BadRequestError, BusyError, DivergedError, StorageError
from uema.storage.home import Home
from uema.storage.manifests import ends_in, fingerprint
from uema.storage.rebuilding import catch_up
from uema.storage.records import Commit, FileKind, FileRecord, LifeRecord


class Writer:
    """Made by `creating` or `taking_over`, which hold the life's lock meanwhile."""

    def __init__(self, home: Home, life: LifeRecord) -> None:
        self.home = home
        #: The life as of its newest commit.
        self.life = life
        self.folder = home.folder(life.id)
        self.owner = uuid.uuid4().hex
        #: The fingerprint of the commit that the next one follows.
        self.follows = ""

    @property
    def next_serial(self) -> int:
        return self.life.serial + 1

    def write_file(
        self, kind: FileKind, content: bytes, suffix: str, start: int, stop: int
    ) -> FileRecord:
        """Put a file on disk for the next commit. No reader knows of it until then."""
        name = self.folder.write_file(content, suffix)
        return FileRecord(self.life.id, self.next_serial, name, kind, len(content), start, stop)

    @contextmanager
    def transaction(self) -> Iterator[sa.Connection]:
        """A write that is refused once a daemon on another host has taken the life over."""
        with self.home.database.write() as connection:
            daemon = daemons.get(connection, self.life.id)
            if daemon is None:  # A new life, or a catalogue that was rebuilt meanwhile.
                daemons.claim(connection, self.life.id, self.owner, "stopped")
            elif daemon.owner != self.owner:
                raise BusyError(f"{self.life.name!r} was taken over by a daemon on {daemon.host}")
            yield connection

    def publish(
        self, commit: Commit, amend: Callable[[sa.Connection, Commit], Commit] | None = None
    ) -> Commit:
        """List a commit whose files are on disk. Safe to call again after any failure.

        `amend` decides what to remove inside the transaction, where no branch can slip between.
        """
        commit = replace(commit, follows=self.follows)
        with self.transaction() as connection:
            listed = catalogue.life_by_id(connection, self.life.id)
            if listed is not None and listed.serial >= commit.life.serial:
                # The last attempt went through, and only its answer was lost.
                if not ends_in(commit, listed):
                    raise DivergedError(commit.life.name)
                commit = self.folder.read_manifest(commit.life.serial)
            else:
                if self.life.condition == "forming":
                    refuse_taken_name(connection, commit.life.name)
                commit = amend(connection, commit) if amend else commit
                catalogue.enter(connection, commit)
                self.folder.write_manifest(commit)
        self.life, self.follows = commit.life, fingerprint(commit)
        self.folder.unlink(commit.removed)
        return commit

    def leave_manifest(self, commit: Commit) -> None:
        """Save a commit that the database cannot take now. The next writer will enter it."""
        # One that is there already is ours, or that of a daemon that has taken over.
        if not self.folder.manifest_path(commit.life.serial).exists():
            self.folder.write_manifest(replace(commit, follows=self.follows))

    def next_life(self) -> LifeRecord:
        """The life's row for a commit that changes nothing else in it."""
        return replace(self.life, serial=self.next_serial)


def leftovers(home: Home, life: LifeRecord, *, was_killed: bool) -> list[Path]:
    """What writers have left behind. Only the holder of the life's lock may trust the answer."""
    folder = home.folder(life.id)
    with home.database.read() as connection:
        life, unlisted = _listed(connection, life), strays.unlisted(connection, folder)
    uncommitted = strays.left_by_kill(folder, life, unlisted) if was_killed else []
    return strays.half_written(folder) + uncommitted


def refuse_taken_name(connection: sa.Connection, name: str) -> None:
    if catalogue.life_by_name(connection, name):
        raise BadRequestError(f"there is already a life named {name!r}")


@contextmanager
def creating(
    home: Home, name: str, parent: LifeRecord | None = None, tick: int = 0, after_serial: int = 0
) -> Iterator[Writer]:
    """A new life, which exists once its first commit is published and leaves nothing otherwise.

    Until then its row keeps `gc`, `delete` and the parent's daemon away from what it inherits.
    """
    serial = parent.serial if parent else after_serial
    life = LifeRecord(
        id=uuid.uuid4().hex,
        name=name,
        condition="forming",
        parent_id=parent.id if parent else None,
        branch_tick=tick,
        first_serial=serial + 1,
        serial=serial,
        born_at=time.time(),
        tick=tick,
    )
    writer = Writer(home, life)
    if parent:
        writer.follows = home.folder(parent.id).fingerprint_of(serial)
    with writer.folder.created():
        try:
            with home.database.write() as connection:
                refuse_taken_name(connection, name)
                if parent:
                    # A commit that a kill cut off may remove files, and has to do so first.
                    catch_up(connection, home.folder(parent.id))
                    if _listed(connection, parent).condition != "alive":
                        raise StorageError(f"{parent.name!r} has just been deleted")
                catalogue.put_life(connection, life)
            yield writer
        finally:
            if writer.life.condition == "forming":
                _abandon(writer)


@contextmanager
def taking_over(
    home: Home, life: LifeRecord, state: daemons.State, *, may_skip: bool = False
) -> Iterator[Writer]:
    """Become the only writer of a life, and finish whatever the last one left half done.

    Newer manifests that cannot be read are never written over. `may_skip` goes on behind them.
    """
    writer = Writer(home, life)
    with writer.folder.locked(repr(life.name)):
        with home.database.write() as connection:
            last = daemons.get(connection, life.id)
            if last and last.is_alive_elsewhere:
                raise BusyError(f"{life.name!r} is already running on {last.host}")
            catch_up(connection, writer.folder)
            writer.life = _listed(connection, life)
            writer.follows = writer.folder.fingerprint_of(writer.life.serial)
            if (newest := max(writer.folder.serials(), default=0)) > writer.life.serial:
                if not may_skip:
                    raise StorageError(
                        f"the newest manifest of {life.name!r} cannot be read; "
                        "put it back, or run `uema-agent verify --repair`"
                    )
                writer.life = replace(writer.life, serial=newest)
            daemons.claim(connection, life.id, writer.owner, state)
        if last and last.state != "stopped":
            for path in leftovers(home, life, was_killed=True):
                path.unlink()
        yield writer


def _listed(connection: sa.Connection, life: LifeRecord) -> LifeRecord:
    current = catalogue.life_by_id(connection, life.id)
    if current is None:
        raise StorageError(f"{life.name!r} has just been deleted")
    return current


def _abandon(writer: Writer) -> None:
    # If the database fails here too, `gc` collects what is left.
    with suppress(StorageError, OSError), writer.home.database.write() as connection:
        listed = catalogue.life_by_id(connection, writer.life.id)
        if listed is None or listed.condition == "forming":
            writer.folder.discard()
            catalogue.remove_life(connection, writer.life.id)
