"""Files in a life's folder that the catalogue does not list. Only what is known is garbage."""

from collections.abc import Iterable
from pathlib import Path

import sqlalchemy as sa

from uema.storage import catalogue, files, schema
from uema.storage.chains import chains_in
from uema.storage.errors import DamagedFileError
from uema.storage.folders import LifeFolder
from uema.storage.records import FileRecord, LifeRecord
from uema.storage.ticks import Range, without


def unlisted(connection: sa.Connection, folder: LifeFolder) -> list[Path]:
    """Those that no life lists, since links may lead several lives to one folder."""
    names = set(files.names_in(folder.data, files.CONTENT_NAME))
    names -= {file.name for file in catalogue.own_files(connection, folder.path.name)}
    if names and folder.data.is_symlink():
        names -= set(connection.scalars(sa.select(schema.files.c.name)))
    return [folder.data / name for name in sorted(names)]


def half_written(folder: LifeFolder) -> list[Path]:
    parts = (folder.data, folder.manifests, folder.copies)
    return [p / name for p in parts for name in files.names_in(p) if files.is_temporary(name)]


def left_by_kill(folder: LifeFolder, life: LifeRecord, strays: list[Path]) -> list[Path]:
    """What a writer that was killed had written since its last commit, or not yet removed."""
    try:
        newest = folder.read_manifest(life.serial)
        committed_at = folder.manifest_path(life.serial).stat().st_mtime_ns
    except (DamagedFileError, OSError):
        return []
    if folder.serials()[-1] > life.serial:
        return []
    return [
        path
        for path in strays
        if path.name in newest.removed or path.lstat().st_mtime_ns >= committed_at
    ]


def thinned_out(folder: LifeFolder, strays: list[Path]) -> list[Path]:
    """Those that a commit has removed in the ordinary way, and a backup has brought back."""
    chains = chains_in(folder) if strays else []
    if len(chains) != 1:
        return []
    commits = chains[0].commits
    removed = {name for commit in commits for name in commit.removed}
    # Version 0.1 also removed the files that it could not read, and named them in a fault.
    faults = " ".join(str(e.details) for c in commits for e in c.events if e.kind == "fault")
    return [path for path in strays if path.name in removed and path.name not in faults]


def episodes_among(paths: Iterable[Path], life_id: str) -> list[FileRecord]:
    """The sound episode files, placed by the ticks that they hold. Their serial is unknown."""
    from uema.storage import segments  # Queries import this module, and must not wait for numpy.

    found = []
    for path in paths:
        if path.name.endswith(segments.SUFFIX) and files.is_sound(path):
            with segments.SegmentReader(path) as reader:
                if "tick" not in reader.directory:
                    continue
                ticks = reader.arrays(["tick"])["tick"]
            size, start, stop = path.stat().st_size, int(ticks[0]), int(ticks[-1]) + 1
            found.append(FileRecord(life_id, 0, path.name, "episodes", size, start, stop))
    return found


def newest_checkpoint_among(paths: Iterable[Path], life: LifeRecord) -> list[FileRecord]:
    """The sound checkpoint, if there is one, that has the digest of the life as it is now."""
    from uema.storage import checkpoints

    for path in paths:
        if path.name.endswith(checkpoints.SUFFIX) and files.is_sound(path):
            state, context = checkpoints.load(path)
            if checkpoints.digest(state) == life.digest:
                size, serial, tick = path.stat().st_size, context["serial"], life.tick
                return [
                    FileRecord(life.id, serial, path.name, "checkpoint", size, tick, tick, True)
                ]
    return []


def filling(gaps: list[Range], candidates: Iterable[FileRecord]) -> list[FileRecord]:
    """As many of the episode files as fit into the gaps. The earlier candidates go first."""
    chosen = []
    for file in candidates:
        if not without([(file.start, file.stop)], gaps):
            chosen.append(file)
            gaps = without(gaps, [(file.start, file.stop)])
    return chosen
