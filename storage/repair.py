"""What `verify --repair` changes in a life's records. It removes no file."""

from dataclasses import replace

from uema.storage import catalogue, files, strays
from uema.storage.errors import DamagedFileError
from uema.storage.folders import obstacle
from uema.storage.home import Home
from uema.storage.lineage import Lineage, Span
from uema.storage.records import (
    FILE_EVENT,
    SET_ASIDE,
    TAKEN_UP,
    Commit,
    EventRecord,
    FileRecord,
    Json,
    LifeRecord,
)
from uema.storage.ticks import Range, without
from uema.storage.verification import Damage
from uema.storage.writer import Writer, taking_over


def can_be_changed(home: Home, life: LifeRecord) -> bool:
    """Nothing is decided about a life while a whole folder of it is out of reach."""
    folder = home.folder(life.id)
    return not (folder.away() or obstacle(folder.data))


def is_unentered(damage: Damage) -> bool:
    """Whether it is the manifest of a commit that the catalogue knows nothing of."""
    return damage.file is None and _serial(damage) > damage.life.serial


def restore_from_copy(home: Home, damage: Damage) -> bool:
    """Write a manifest and its copy again from whichever of the two is sound."""
    folder = home.folder(damage.life.id)
    try:
        commit = folder.read_manifest(_serial(damage))
    except DamagedFileError:
        return False
    folder.write_manifest(commit)
    return True


def restate(home: Home, life: LifeRecord, damage: list[Damage]) -> None:
    """Write one manifest from the catalogue, after which a rebuild needs none of the earlier."""
    with taking_over(home, life, "stopped", may_skip=True) as writer:
        own = Lineage(home, (Span(writer.life, writer.life.tick, writer.life.serial),))
        commit = own.restated_as(writer.next_life())
        faults = [_fault(writer, found, "written again from the catalogue") for found in damage]
        writer.publish(replace(commit, events=(*commit.events, *faults)))


def set_aside(home: Home, life: LifeRecord, damage: list[Damage]) -> None:
    """Let the life go on without these files. They stay listed, and where they are."""
    with taking_over(home, life, "stopped") as writer:
        events = [_fault(writer, found, SET_ASIDE) for found in damage]
        events += [_change(writer, found.error.path.name, SET_ASIDE) for found in damage]
        writer.publish(Commit(writer.next_life(), events=tuple(events)))


def come_back(home: Home, life_id: str) -> list[str]:
    """The names of the files that are set aside, and sound again."""
    with home.database.read() as connection:
        aside = catalogue.set_aside(connection, life_id)
    return sorted(name for name in aside if files.is_sound(home.folder(life_id).data / name))


def take_up(home: Home, life: LifeRecord, dropped: list[Range]) -> list[str]:
    """Note the files that have come back, and list those that have lost their entry.

    Those are files that version 0.1 gave up, or whose manifest was lost with the catalogue.
    """
    folder = home.folder(life.id)
    with home.database.read() as connection:
        own, unlisted = (
            catalogue.own_files(connection, life.id),
            strays.unlisted(connection, folder),
        )
    episodes = [file for file in own if file.kind == "episodes"]
    gaps = without([(life.branch_tick, life.tick)], [(f.start, f.stop) for f in episodes] + dropped)
    fitting = strays.filling(gaps, strays.episodes_among(unlisted, life.id)) if gaps else []
    found = [_with_serial(file, episodes, life) for file in fitting]
    if not any(file.kind == "checkpoint" and file.start == life.tick for file in own):
        found += strays.newest_checkpoint_among(unlisted, life)
    names = come_back(home, life.id) + [file.name for file in found]
    if names:
        with taking_over(home, life, "stopped") as writer:
            events = tuple(_change(writer, name, TAKEN_UP) for name in names)
            writer.publish(Commit(writer.next_life(), tuple(found), events))
    return names


def _with_serial(file: FileRecord, episodes: list[FileRecord], life: LifeRecord) -> FileRecord:
    """The earliest that it can have had, so that every branch that parted after it inherits it."""
    earlier = (other.serial + 1 for other in episodes if other.start < file.start)
    return replace(file, serial=max(earlier, default=life.first_serial))


def _serial(manifest: Damage) -> int:
    return int(manifest.error.path.name[:9])


def _fault(writer: Writer, damage: Damage, remedy: str) -> EventRecord:
    kind = damage.file.kind if damage.file else "manifest"
    cause = f"the {kind} file {damage.error.path.name} {damage.error.problem}"
    return _event(writer, "fault", {"cause": cause, "remedy": remedy})


def _change(writer: Writer, name: str, change: str) -> EventRecord:
    return _event(writer, FILE_EVENT, {"name": name, "change": change})


def _event(writer: Writer, kind: str, details: Json) -> EventRecord:
    life = writer.life
    return EventRecord(life.id, writer.next_serial, life.tick, life.tick, kind, details)
