"""Reading every stored byte back, and striking what is damaged from the catalogue."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from uema.storage import catalogue, files
from uema.storage.errors import DamagedFileError
from uema.storage.home import Home
from uema.storage.lineage import Lineage, Span
from uema.storage.records import EventRecord, FileRecord, LifeRecord
from uema.storage.writer import taking_over


@dataclass(frozen=True)
class Damage:
    life: LifeRecord
    error: DamagedFileError
    #: None for a manifest.
    file: FileRecord | None = None


@dataclass(frozen=True)
class Verdict:
    files: int
    bytes: int
    damage: list[Damage]


def verify(
    home: Home, life: LifeRecord | None, on_progress: Callable[[int, int], None] | None = None
) -> Verdict:
    """Check one life with all that it inherited, or the whole home."""
    home.database.check_integrity()
    if life:
        lineage = Lineage.of(home, life)
        lives, listed = [span.life for span in lineage.spans], lineage.files()
    else:
        with home.database.read() as connection:
            lives = [life for life in catalogue.lives(connection) if life.condition != "forming"]
            listed = [file for life in lives for file in catalogue.own_files(connection, life.id)]
    owners = {life.id: life for life in lives}
    damage = [found for life in lives for found in _damaged_manifests(home, life)]
    for done, file in enumerate(listed, 1):
        try:
            files.read_verified(home.path_of(file))
        except DamagedFileError as error:
            if _is_still_listed(home, file):
                damage.append(Damage(owners[file.life_id], error, file))
        if on_progress:
            on_progress(done, len(listed))
    return Verdict(len(listed), sum(file.size for file in listed), damage)


def repair(home: Home, damage: list[Damage]) -> None:
    """Give the damaged files up, so that their lives go on without them. History says so.

    A model is never given up: without it there is no body to go on in.
    """
    for life in {found.life.id: found.life for found in damage}.values():
        own = [found for found in damage if found.life.id == life.id and is_repairable(found)]
        if not own:
            continue
        lost = {found.file.name for found in own if found.file}
        with taking_over(home, life, "stopped") as writer:
            now, serial = writer.life, writer.next_serial
            commit = Lineage(home, (Span(now, now.tick, now.serial),)).restated_as(
                writer.next_life()
            )
            faults = [
                EventRecord(now.id, serial, now.tick, now.tick, "fault", _details(found))
                for found in own
            ]
            writer.publish(
                replace(
                    commit,
                    files=tuple(file for file in commit.files if file.name not in lost),
                    events=(*commit.events, *faults),
                    dreams=tuple(dream for dream in commit.dreams if dream.file not in lost),
                    removed=tuple(lost),
                )
            )
            for older in writer.folder.serials():
                if older < serial:
                    writer.folder.manifest_path(older).unlink()


def is_repairable(damage: Damage) -> bool:
    return damage.file is None or damage.file.kind != "model"


def _details(damage: Damage) -> dict[str, str]:
    kind = damage.file.kind if damage.file else "manifest"
    return {
        "cause": f"the {kind} file {damage.error.path.name} {damage.error.problem}",
        "remedy": "given up" if damage.file else "written again from the catalogue",
    }


def _damaged_manifests(home: Home, life: LifeRecord) -> Iterator[Damage]:
    folder = home.folder(life.id)
    for serial in range(life.serial, life.first_serial - 1, -1):
        try:
            if folder.read_manifest(serial).whole:
                return
        except DamagedFileError as error:
            yield Damage(life, error)


def _is_still_listed(home: Home, file: FileRecord) -> bool:
    """A running daemon may have thinned it out since it was listed."""
    with home.database.read() as connection:
        return file.name in {own.name for own in catalogue.own_files(connection, file.life_id)}
