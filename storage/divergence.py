"""Separating two copies of a life that were lived on apart, and then copied into one folder.

The copy that the catalogue lists keeps the life's id and name. The other becomes a life of its own.
Every step can be taken again, and nothing leaves the old folder before the new one is whole.
"""

import hashlib
import itertools
import os
import shutil
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from uema.storage import catalogue, files, strays
from uema.storage.chains import Chain, chains_in
from uema.storage.errors import DamagedFileError
from uema.storage.folders import LifeFolder, obstacle, read_commit
from uema.storage.manifests import fingerprint, first_tick
from uema.storage.rebuilding import Rebuilt
from uema.storage.records import Commit, EventRecord, LifeRecord

#: Leaves room for a number within the limit on names.
_NAME_STEM_LETTERS = 90


def has_diverged(chains: list[Chain], known: LifeRecord | None) -> bool:
    return len(chains) > 1 or any(_contradicts(chain, known) for chain in chains)


def separate_all(connection: sa.Connection, folders: list[LifeFolder]) -> Rebuilt:
    result = Rebuilt()
    names = {life.name for life in catalogue.lives(connection)}
    for folder in folders:
        chains, known = chains_in(folder), catalogue.life_by_id(connection, folder.path.name)
        if not has_diverged(chains, known):
            continue
        if error := folder.away() or obstacle(folder.data):
            result.problems.append(f"{chains[0].life.name!r} has diverged, and {error}")
            continue
        kept = _listed_chain(connection, chains, known)
        others = [chain for chain in chains if chain is not kept]
        for other in others:
            numbered = (f"{other.life.name[:_NAME_STEM_LETTERS]}-{n}" for n in itertools.count(2))
            name = next(name for name in numbered if name not in names)
            names.add(name)
            life = _store_apart(connection, folder, other, kept, name)
            _hand_over_branches(connection, folders, other, kept, life)
            stays = kept.life if kept.commits else known
            assert stays
            result.notes.append(
                f"Two copies of {stays.name!r} had diverged. The one at tick {stays.tick} keeps "
                f"the name, and the one at tick {life.tick} is now {life.name!r}."
            )
        _clear_out(connection, folder, others, kept)
        if known and not kept.commits:
            result.problems.append(f"{known.name!r} needs a manifest: run `verify --repair`")
    return result


def _contradicts(chain: Chain, known: LifeRecord | None) -> bool:
    if known is None:
        return False
    return known.serial in {c.life.serial for c in chain.commits} and not chain.passes(known)


def _listed_chain(
    connection: sa.Connection, chains: list[Chain], known: LifeRecord | None
) -> Chain:
    """The chain that the catalogue's rows came from. Empty if its manifests were overwritten."""
    listed = {file.name for file in catalogue.own_files(connection, chains[0].life.id)}

    def likeness(chain: Chain) -> tuple[bool, int, bool, int]:
        shared = listed & {file.name for commit in chain.commits for file in commit.files}
        passes = known is not None and chain.passes(known)
        return passes, len(shared), chain.has_beginning, chain.life.tick

    possible = [chain for chain in chains if not _contradicts(chain, known)]
    return max(possible, key=likeness, default=Chain([]))


def _store_apart(
    connection: sa.Connection, folder: LifeFolder, other: Chain, kept: Chain, name: str
) -> LifeRecord:
    seed = other.life.id + fingerprint(other.commits[-1])
    new = LifeFolder(folder.path.with_name(hashlib.sha256(seed.encode()).hexdigest()[:32]))
    if serials := new.serials():
        return new.read_manifest(serials[-1]).life
    whole = other.summed() if other.has_beginning else _completed(connection, folder, other, kept)
    life = replace(whole.life, id=new.path.name, name=name)
    # A passing checkpoint that is gone was thinned out by a commit that has been overwritten.
    listed = [
        file
        for file in whole.files
        if file.kind != "checkpoint" or file.permanent or (folder.data / file.name).exists()
    ]
    details = {
        "cause": f"this copy of {whole.life.name!r} had diverged from another",
        "remedy": "made a life of its own",
    }
    fault = EventRecord(life.id, life.serial, life.tick, life.tick, "fault", details)
    with new.created():
        for file in listed:
            _share(folder.data / file.name, new.data / file.name)
        files.sync_folder(new.data)
        new.write_manifest(
            replace(whole, files=tuple(listed), events=(*whole.events, fault)).of(life)
        )
    return life


def _completed(connection: sa.Connection, folder: LifeFolder, tail: Chain, kept: Chain) -> Commit:
    """Version 0.1 kept no copies of manifests, so the chain's first commits may be overwritten.

    Their history and metrics are lost. Their episodes are found by the ticks that they hold.
    """
    listed = {file.name: file for commit in kept.commits for file in commit.files}
    paths = [path for path in strays.unlisted(connection, folder) if path.name not in listed]
    found, resumed = strays.episodes_among(paths, tail.life.id), first_tick(tail.commits[0])
    parted = min([resumed, *(file.start for file in found)])
    earlier = kept.until(tail.commits[0].life.serial - 1).commits
    shared = [commit for commit in earlier if commit.life.tick <= parted]
    if not shared:
        return tail.summed()
    last = shared[-1].life
    found += [file for file in listed.values() if file.kind == "episodes"]
    between = [
        replace(f, serial=last.serial) for f in strays.filling([(last.tick, resumed)], found)
    ]
    return Chain([*shared, Commit(last, tuple(between)), *tail.commits]).summed()


def _share(source: Path, target: Path) -> None:
    """A hard link takes no room, but cannot lead to another disk."""
    target.unlink(missing_ok=True)
    if source.exists():
        try:
            os.link(source, target)
        except OSError:
            with source.open("rb") as old, files.replacing(target, source.stat().st_mode) as new:
                shutil.copyfileobj(old, new)


def _hand_over_branches(
    connection: sa.Connection, folders: list[LifeFolder], other: Chain, kept: Chain, to: LifeRecord
) -> None:
    """A branch that was made of the other copy inherits that copy's past."""
    only_other = set(map(fingerprint, other.commits)) - set(map(fingerprint, kept.commits))
    shared = [c.life.serial for c in other.commits if fingerprint(c) not in only_other]
    parent_is_listed = catalogue.life_by_id(connection, other.life.id) is not None
    for folder in folders:
        with suppress(DamagedFileError, IndexError):
            serials = folder.serials()
            first, newest = (folder.read_manifest(serials[end]) for end in (0, -1))
            life = newest.life
            if life.parent_id != other.life.id:
                continue
            if first.follows:
                is_of_other = first.follows in only_other
            else:  # Version 0.1: the catalogue came with the kept copy, and lists its branches.
                is_unlisted = catalogue.life_by_id(connection, life.id) is None
                is_late = life.first_serial - 1 > max(shared, default=0)
                is_of_other = parent_is_listed and is_unlisted and is_late
            if is_of_other:
                moved = replace(life, parent_id=to.id, serial=life.serial + 1)
                folder.write_manifest(Commit(moved, follows=fingerprint(newest)))


def _clear_out(
    connection: sa.Connection, folder: LifeFolder, others: list[Chain], kept: Chain
) -> None:
    """Remove from the old folder what only the other copies had, and now have in their own."""
    staying = {fingerprint(commit): commit for commit in kept.commits}
    by_serial = {commit.life.serial: commit for commit in kept.commits}
    needed = {file.name for commit in kept.commits for file in commit.files}
    moved = {file.name for chain in others for file in chain.summed().files} - needed
    for commit in (c for chain in others for c in chain.commits if fingerprint(c) not in staying):
        path = folder.manifest_path(commit.life.serial)
        if commit.life.serial in by_serial:
            folder.write_manifest(by_serial[commit.life.serial])
        else:
            with suppress(DamagedFileError):
                if fingerprint(read_commit(path)) not in staying:
                    path.unlink()
        folder.copy_path(commit).unlink(missing_ok=True)
    folder.unlink(p.name for p in strays.unlisted(connection, folder) if p.name in moved)
