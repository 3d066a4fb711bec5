"""Entering into the catalogue the commits that only the manifests know of."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from uema.storage import catalogue
from uema.storage.chains import Chain, chains_in
from uema.storage.errors import DamagedFileError, DivergedError
from uema.storage.folders import LifeFolder
from uema.storage.manifests import can_follow, ends_in, fingerprint
from uema.storage.records import Commit, LifeRecord


@dataclass
class Rebuilt:
    """How many commits a rebuild entered, and what its user should be told."""

    commits: int = 0
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)


def unentered(folder: LifeFolder, known: LifeRecord) -> list[Commit]:
    """The readable commits that are newer than a life's row. Refuses a life that has diverged.

    It reads no older manifest, so that a start takes no longer as the life grows.
    """
    if any(len(names) > 1 for names in folder.copies_by_serial().values()):
        raise DivergedError(known.name)
    commits = []
    for serial in folder.serials():
        if serial >= known.serial:
            with suppress(DamagedFileError):
                commits.append(folder.read_manifest(serial))
    life, key = known, ""
    for commit in commits:
        if commit.life.serial == known.serial:
            fits = ends_in(commit, known)
        elif key and commit.follows and commit.life.serial == life.serial + 1:
            fits = commit.follows == key
        else:
            fits = life.condition == "forming" or can_follow(commit, life)
        if not fits:
            raise DivergedError(known.name)
        life, key = commit.life, fingerprint(commit)
    return [commit for commit in commits if commit.life.serial > known.serial]


def catch_up(connection: sa.Connection, folder: LifeFolder) -> None:
    """Enter a listed life's manifests that are newer than its row.

    One that cannot be read is skipped. Every later one describes the life in full, so only the
    episodes and history of that commit go unlisted, until it is back and `rebuild` enters them.
    """
    if known := catalogue.life_by_id(connection, folder.path.name):
        for commit in unentered(folder, known):
            catalogue.enter(connection, _under_a_free_name(connection, commit))


def catch_up_all(connection: sa.Connection, folders: list[LifeFolder], result: Rebuilt) -> Rebuilt:
    """Enter every life that has not diverged, parents before their branches."""
    newest = [(life, folder) for folder in folders if (life := _newest(folder, result))]
    for life, folder in sorted(newest, key=lambda pair: (pair[0].first_serial, pair[0].born_at)):
        chains = chains_in(folder)
        if life.parent_id and catalogue.life_by_id(connection, life.parent_id) is None:
            result.problems.append(f"{life.name!r} is left out until its parent's folder is back")
        elif len(chains) == 1:
            _enter(connection, folder, chains[0], result)
    return result


def skipped_a_commit(connection: sa.Connection, chain: Chain, known: LifeRecord) -> bool:
    """Whether the catalogue was filled while one of these manifests was out of reach."""
    entered = chain.until(known.serial)
    if not entered.passes(known) or entered.lacking(known.serial):
        return False
    listed = {file.name for file in catalogue.own_files(connection, known.id)}
    return listed != {file.name for file in entered.summed().files}


def _enter(connection: sa.Connection, folder: LifeFolder, chain: Chain, result: Rebuilt) -> None:
    known = catalogue.life_by_id(connection, chain.life.id)
    for commit in chain.commits:
        if known is None or commit.life.serial > known.serial:
            catalogue.enter(connection, _under_a_free_name(connection, commit))
            result.commits += 1
    now = catalogue.life_by_id(connection, chain.life.id)
    assert now
    if skipped_a_commit(connection, chain, now):
        catalogue.enter(connection, replace(chain.summed(), life=now))
        result.notes.append(f"{now.name!r} has taken up the commits whose manifests are back.")
    if now.name != chain.life.name:
        result.notes.append(f"Two lives were named {chain.life.name!r}; one is now {now.name!r}.")
    for serial in chain.lacking(folder.serials()[-1]):
        try:
            folder.read_manifest(serial)
        except DamagedFileError as error:
            result.problems.append(str(error))


def _newest(folder: LifeFolder, result: Rebuilt) -> LifeRecord | None:
    serials = folder.serials()
    for serial in reversed(serials):
        with suppress(DamagedFileError):
            return folder.read_manifest(serial).life
    if cause := folder.away() or (serials and "none of its manifests can be read"):
        result.problems.append(f"{folder.path} is left out: {cause}")
    return None


def _under_a_free_name(connection: sa.Connection, commit: Commit) -> Commit:
    """A name can be claimed twice: by a life since deleted, or one killed as it was created."""
    life = commit.life
    holder = catalogue.life_by_name(connection, life.name)
    if life.condition != "alive" or holder is None or holder.id == life.id:
        return commit
    older = min(life, holder, key=lambda claimant: claimant.born_at)
    renamed = replace(older, name=f"{older.name}-{older.id[:8]}")
    if older is life:
        return replace(commit, life=renamed)
    catalogue.put_life(connection, renamed)
    return commit
