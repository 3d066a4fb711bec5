"""Reading every stored byte back, and comparing the catalogue with the manifests."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from uema.storage import catalogue, files
from uema.storage.chains import Chain, chains_in
from uema.storage.divergence import has_diverged
from uema.storage.errors import DamagedFileError, DivergedError
from uema.storage.folders import LifeFolder, read_commit
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.rebuilding import skipped_a_commit
from uema.storage.records import FileRecord, LifeRecord

_ADVICE = "; run `uema-agent rebuild`"


@dataclass(frozen=True)
class Damage:
    """A file that is missing, unreadable or damaged."""

    life: LifeRecord
    error: DamagedFileError
    #: None for a manifest.
    file: FileRecord | None = None


@dataclass
class Verdict:
    """What `verify` has read, and what it found wrong."""

    lives: list[LifeRecord] = field(default_factory=list)
    files: int = 0
    bytes: int = 0
    damage: list[Damage] = field(default_factory=list)
    #: Files that their lives already go on without.
    set_aside: list[Damage] = field(default_factory=list)
    #: Where the catalogue and the manifests disagree, which `rebuild` mends.
    disagreements: list[str] = field(default_factory=list)


def verify(
    home: Home, life: LifeRecord | None, on_progress: Callable[[int, int], None] | None = None
) -> Verdict:
    """Check one life with all that it inherited, or the whole home."""
    home.database.check_integrity()
    verdict, listed = Verdict(), []
    if life:
        lineage = Lineage.of(home, life)
        life_ids = [span.life.id for span in lineage.spans]
    else:
        on_disk = [folder.path.name for folder in home.folders()]
        with home.database.read() as connection:
            life_ids = list(dict.fromkeys([*(x.id for x in catalogue.lives(connection)), *on_disk]))
    for life_id in life_ids:
        listed += _check_manifests(home, home.folder(life_id), verdict)
    if life:
        listed = [f for f in listed if f.life_id == life.id or _is_inherited(lineage, f)]
    owners = {life.id: life for life in verdict.lives}
    for done, file in enumerate(listed, 1):
        try:
            files.read_verified(home.path_of(file))
        except DamagedFileError as error:
            _note(home, Damage(owners[file.life_id], error, file), verdict)
        if on_progress:
            on_progress(done, len(listed))
    verdict.files, verdict.bytes = len(listed), sum(file.size for file in listed)
    return verdict


def unwritable(home: Home, life: LifeRecord) -> Path | None:
    """Something that a daemon of this life would have to write to, and could not."""
    folder = home.folder(life.id)
    needed = [folder.path, folder.lock, folder.data, folder.manifests, folder.copies]
    if database := home.database.file:
        needed += [database, database.parent]
    existing = (path for path in needed if path.exists())
    return next((p for p in existing if not os.access(p, os.W_OK, effective_ids=True)), None)


def _is_inherited(lineage: Lineage, file: FileRecord) -> bool:
    return any(span.life.id == file.life_id and span.includes(file) for span in lineage.spans)


def _check_manifests(home: Home, folder: LifeFolder, verdict: Verdict) -> list[FileRecord]:
    """Returns the files that the life will list once its newest manifests are entered."""
    # The folder is read first, so that a running daemon's is at most one commit ahead of its row.
    newest, chains = max(folder.serials(), default=0), chains_in(folder)
    with home.database.read() as connection:
        life = catalogue.life_by_id(connection, folder.path.name)
        own = catalogue.own_files(connection, folder.path.name)
    if life is None or life.condition == "forming":
        if (newest > (life.first_serial if life else 0) and folder.serials()) or folder.away():
            name = repr(chains[0].life.name) if chains else "a life"
            verdict.disagreements.append(f"the database lacks {name} in {folder.path}{_ADVICE}")
        return []
    verdict.lives.append(life)
    if has_diverged(chains, life):
        verdict.disagreements.append(str(DivergedError(life.name)))
        return own
    chain = chains[0] if chains else None
    verdict.damage += [Damage(life, e) for e in _bad_manifests(folder, chain, life, newest)]
    later = [c for c in chain.commits if c.life.serial > life.serial] if chain else []
    removed = {name for commit in later for name in commit.removed}
    added = [file for commit in later for file in commit.files if file.name not in removed]
    with home.database.read() as connection:
        has_skipped = chain and not folder.is_locked() and skipped_a_commit(connection, chain, life)
    # A kill leaves one commit to enter, and all of its files.
    if has_skipped or len(later) > 1 or not all(files.is_sound(home.path_of(f)) for f in added):
        verdict.disagreements.append(f"the database lacks commits of {life.name!r}{_ADVICE}")
    return list({f.name: f for f in (*own, *added) if f.name not in removed}.values())


def _bad_manifests(
    folder: LifeFolder, chain: Chain | None, life: LifeRecord, newest: int
) -> Iterator[DamagedFileError]:
    copies = folder.copies_by_serial()
    first = chain.first_needed if chain else life.first_serial
    for serial in range(first, max(newest, life.serial) + 1):
        paths = [folder.manifest_path(serial), *(folder.copies / n for n in copies.get(serial, ()))]
        for path in paths:
            try:
                read_commit(path)
            except DamagedFileError as error:
                yield error


def _note(home: Home, found: Damage, verdict: Verdict) -> None:
    """A running daemon may have thinned the file out since it was listed."""
    assert found.file
    with home.database.read() as connection:
        life = catalogue.life_by_id(connection, found.life.id)
        names = {own.name for own in catalogue.own_files(connection, found.life.id)}
        aside = catalogue.set_aside(connection, found.life.id)
    if life and (found.file.name in names or found.file.serial > life.serial):
        (verdict.set_aside if found.file.name in aside else verdict.damage).append(found)
