"""Deleting lives and collecting garbage. Whatever a descendant inherits stays where it is."""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from pathlib import Path

import sqlalchemy as sa

from uema.storage import catalogue, daemons, files, schema, strays
from uema.storage.errors import BusyError, StorageError
from uema.storage.folders import DISCARDED_SUFFIX, LifeFolder
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.rebuilding import unentered
from uema.storage.records import Commit, FileRecord, LifeRecord
from uema.storage.retention import claims_on
from uema.storage.writer import leftovers, taking_over

#: A new life's folder comes a moment before its lock and its row.
_NEW_FOLDER_SECONDS = 60


@dataclass(frozen=True)
class Garbage:
    """Something that `gc` removes, in words, and its size."""

    what: str
    bytes: int


def freed_by_deleting(home: Home, life: LifeRecord) -> tuple[int, int]:
    """The bytes that deleting would free, and those of its own that its branches still need."""
    ancestors = [span.life for span in Lineage.of(home, life).spans[:-1]]
    with home.database.read() as connection:
        own = sum(file.size for file in catalogue.own_files(connection, life.id))
        freed = [
            sum(file.size for file in _unclaimed(connection, gone, ignoring=[life.id]))
            for gone in (life, *(a for a in ancestors if a.condition == "deleted"))
        ]
    return sum(freed), own - freed[0]


def delete(home: Home, life: LifeRecord) -> None:
    _refuse_outdated_catalogue(home)
    ancestors = [span.life for span in Lineage.of(home, life).spans[:-1]]
    with _reserve_released(home):
        _bury(home, life)
        for ancestor in reversed(ancestors):
            if ancestor.condition == "deleted" and not home.folder(ancestor.id).away():
                with suppress(BusyError):
                    _bury(home, ancestor)


def collect(home: Home, *, remove: bool) -> list[Garbage]:
    """Find what no life needs, and remove it if told to. A locked life is left alone."""
    if not home.open(may_rebuild=False):
        return []
    _refuse_outdated_catalogue(home)
    if not remove:
        return list(_garbage(home, remove))
    with _reserve_released(home):
        return list(_garbage(home, remove))


def _garbage(home: Home, remove: bool) -> Iterator[Garbage]:
    for path in home.lives.glob(f"*{DISCARDED_SUFFIX}"):
        yield Garbage("the rest of a deleted life", _folder_bytes(path))
        if remove:
            with suppress(FileNotFoundError):  # A `delete` is removing it too.
                LifeFolder(path).erase()
    with home.database.read() as connection:
        lives = catalogue.lives(connection)
    listed = {life.id for life in lives}
    for folder in home.folders():
        # A life's row comes before its first file. So files without a row have lost it.
        is_empty = not (folder.away() or folder.serials() or files.names_in(folder.data))
        is_old = is_empty and _age_seconds(folder.path) > _NEW_FOLDER_SECONDS
        if folder.path.name not in listed and is_old:
            with suppress(BusyError):
                yield from _unborn(home, folder, remove)
    # Branches come first: once they are gone, their parents may go too.
    for life in sorted(lives, key=lambda life: life.first_serial, reverse=True):
        folder = home.folder(life.id)
        if folder.away():
            continue
        with suppress(BusyError):
            if life.condition == "forming":
                yield from _unborn(home, folder, remove)
            elif life.condition == "deleted":
                yield from _remains(home, life, remove)
            elif folder.path.exists():
                yield from _leftovers(home, life, remove)


def _unborn(home: Home, folder: LifeFolder, remove: bool) -> Iterator[Garbage]:
    with folder.locked("it", wait_seconds=0) if folder.path.exists() else nullcontext():
        with home.database.read() as connection:
            life = catalogue.life_by_id(connection, folder.path.name)
        if life is None or life.condition == "forming":
            yield Garbage("a life whose creation was cut short", _folder_bytes(folder.path))
            if remove:
                _purge(home, folder)


def _remains(home: Home, life: LifeRecord, remove: bool) -> Iterator[Garbage]:
    folder = home.folder(life.id)
    with home.database.read() as connection:
        if _has_branches(connection, life):
            size = sum(file.size for file in _unclaimed(connection, life))
            if not (size and folder.path.exists()):
                return
        else:
            size = _folder_bytes(folder.path)
    if remove:
        _bury(home, life)
    yield Garbage(f"files of the deleted life {life.name!r}", size)


def _leftovers(home: Home, life: LifeRecord, remove: bool) -> Iterator[Garbage]:
    folder = home.folder(life.id)
    with folder.locked(repr(life.name), wait_seconds=0):
        with home.database.read() as connection:
            daemon, unlisted = daemons.get(connection, life.id), strays.unlisted(connection, folder)
        if daemon and daemon.is_alive_elsewhere:
            return
        was_killed = daemon is not None and daemon.state != "stopped"
        paths = {*leftovers(home, life, was_killed=was_killed)}
        if not (paths := paths.union(strays.thinned_out(folder, unlisted))):
            return
        size = sum(path.lstat().st_size for path in paths)
        if remove:
            for path in paths:
                path.unlink()
    yield Garbage(f"uncommitted files of {life.name!r}", size)


def _bury(home: Home, life: LifeRecord) -> None:
    """Leave a tombstone with what its descendants need, or nothing if there are none."""

    def with_removals(connection: sa.Connection, commit: Commit) -> Commit:
        return replace(commit, removed=tuple(f.name for f in _unclaimed(connection, commit.life)))

    if not os.path.lexists(home.folder(life.id).path) and home.lives.is_dir():
        with home.database.write() as connection:
            if _has_branches(connection, life):
                catalogue.put_life(connection, replace(life, condition="deleted"))
            else:
                catalogue.remove_life(connection, life.id)
        return
    with taking_over(home, life, "stopped", may_skip=True) as writer:
        writer.publish(Commit(replace(writer.next_life(), condition="deleted")), with_removals)
        with home.database.read() as connection:
            has_branches = _has_branches(connection, life)
        if not has_branches:
            _purge(home, writer.folder)


def _purge(home: Home, folder: LifeFolder) -> None:
    # The folder goes first: manifests without a row would mean an outdated catalogue.
    folder.discard()
    with home.database.write() as connection:
        catalogue.remove_life(connection, folder.path.name)


def _unclaimed(
    connection: sa.Connection, life: LifeRecord, ignoring: Collection[str] = ()
) -> list[FileRecord]:
    claims = claims_on(connection, life, ignoring)
    return [file for file in catalogue.own_files(connection, life.id) if not claims.cover(file)]


def _has_branches(connection: sa.Connection, life: LifeRecord) -> bool:
    return bool(
        connection.scalar(sa.select(sa.exists().where(schema.lives.c.parent_id == life.id)))
    )


def _refuse_outdated_catalogue(home: Home) -> None:
    """A database restored from a backup has the right id, and knows too little to judge by."""
    on_disk = {folder: max(folder.serials(), default=0) for folder in home.folders()}
    with home.database.read() as connection:
        listed = {life.id: life for life in catalogue.lives(connection)}
    for known in listed.values():
        unentered(home.folder(known.id), known)  # Refuses a life that has diverged.
    for folder, serial in on_disk.items():
        life = listed.get(folder.path.name)
        if life is None and (error := folder.away()):
            raise StorageError(
                f"{error}, and may hold a branch that the database does not list, so nothing is "
                "deleted; bring it back and run `uema-agent rebuild`, or remove it"
            )
        # A kill can leave one manifest ahead of its row.
        if serial > (life.serial + 1 if life else 0) and folder.path.exists():
            raise StorageError(
                f"the database {home.database} is older than the home, so nothing is deleted; "
                "run `uema-agent rebuild`"
            )


@contextmanager
def _reserve_released(home: Home) -> Iterator[None]:
    """Freeing room takes a transaction, which takes room."""
    home.release_reserve()
    try:
        yield
    finally:
        with suppress(OSError):
            home.keep_reserve()


def _age_seconds(path: Path) -> float:
    with suppress(FileNotFoundError):
        return time.time() - path.stat().st_mtime
    return 0


def _folder_bytes(path: Path) -> int:
    return sum(file.stat().st_size for file in path.rglob("*") if file.is_file())
