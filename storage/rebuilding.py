"""Entering into the catalogue the commits that only the manifests know of."""

from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from uema.storage import catalogue
from uema.storage.errors import DamagedFileError
from uema.storage.folders import LifeFolder
from uema.storage.records import Commit, LifeRecord


@dataclass
class Rebuilt:
    commits: int = 0
    problems: list[str] = field(default_factory=list)


def catch_up(connection: sa.Connection, folder: LifeFolder) -> Rebuilt:
    """Enter one life's manifests that are newer than its row.

    A damaged manifest is skipped. Every later one describes the life in full, so only the
    episodes and history of that commit go unlisted.
    """
    result = Rebuilt()
    known = catalogue.life_by_id(connection, folder.path.name)
    for serial in folder.serials():
        if known is None or serial > known.serial:
            try:
                commit = folder.read_manifest(serial)
            except DamagedFileError as error:
                result.problems.append(str(error))
                continue
            catalogue.enter(connection, _under_a_free_name(connection, commit))
            result.commits += 1
    return result


def catch_up_all(connection: sa.Connection, folders: list[LifeFolder]) -> Rebuilt:
    """Enter every life, parents before their branches."""
    result = Rebuilt()
    newest = [(life, folder) for folder in folders if (life := _newest(folder, result))]
    for life, folder in sorted(newest, key=lambda pair: (pair[0].first_serial, pair[0].born_at)):
        if life.parent_id and catalogue.life_by_id(connection, life.parent_id) is None:
            result.problems.append(f"{life.name!r} is left out: its parent's folder is lost")
            continue
        entered = catch_up(connection, folder)
        result.commits += entered.commits
        result.problems += entered.problems
    return result


def _newest(folder: LifeFolder, result: Rebuilt) -> LifeRecord | None:
    serials = folder.serials()
    for serial in reversed(serials):
        try:
            return folder.read_manifest(serial).life
        except DamagedFileError:
            continue
    if serials:
        result.problems.append(f"{folder.path} is left out: all its manifests are damaged")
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
