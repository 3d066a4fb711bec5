"""Getting episodes, dreams and checkpoints back by living their ticks again.

A life is exact and its files are named by their content, so the name proves the result right.
"""

from contextlib import suppress

from uema.lifecycle.errors import InputError, LifeError
from uema.lifecycle.lives.restore import OnProgress, changed_environment, repeat_callback, restored
from uema.storage import catalogue, checkpoints, files
from uema.storage.errors import DamagedFileError, StorageError
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import FileRecord
from uema.storage.verification import Damage

#: The kinds of file that came from the user.
GIVEN = ("model", "toy")
_ORDER = ("episodes", "dreams", "checkpoint", *GIVEN)


def regenerate(home: Home, damage: list[Damage], on_progress: OnProgress) -> dict[FileRecord, str]:
    """Returns why each of the files that remain could not be restored."""
    causes = {}
    lost = [(found.file, found.life) for found in damage if found.file]
    # The oldest goes first, as later ticks replay it.
    for file, life in sorted(lost, key=lambda pair: (pair[0].serial, _ORDER.index(pair[0].kind))):
        try:
            _write_again(Lineage.of(home, life), file, on_progress)
        except (InputError, LifeError, StorageError, OSError) as error:
            causes[file] = getattr(error, "cause", str(error))
    return causes


def _write_again(lineage: Lineage, file: FileRecord, on_progress: OnProgress) -> None:
    if file.kind in GIVEN:
        raise LifeError(f"a life cannot make its {file.kind} file again, nor go on without it")
    made = _checkpoint if file.kind == "checkpoint" else _segment
    content, suffix = made(lineage, file, on_progress), file.name[64:]
    if files.content_name(content, suffix) != file.name:
        past = lineage.at(file.stop)
        raise LifeError(f"living it again gives other bytes{changed_environment(past)}")
    lineage.home.folder(file.life_id).write_file(content, suffix)


def _checkpoint(lineage: Lineage, file: FileRecord, on_progress: OnProgress) -> bytes:
    # The daemon's own settings are in a checkpoint, and only its manifest says what they were.
    config = lineage.life.config
    with suppress(DamagedFileError):
        config = lineage.home.folder(file.life_id).read_manifest(file.serial).life.config
    with restored(lineage.at(file.start), on_progress) as found:
        state = found.life.organism.state()
    return checkpoints.encode(state, {"config": config, "serial": file.serial})


def _segment(lineage: Lineage, file: FileRecord, on_progress: OnProgress) -> bytes:
    with lineage.home.database.read() as connection:
        own = catalogue.own_files(connection, file.life_id)
    rows = [f for f in own if f.kind == "episodes" and f.start < file.stop <= f.stop]
    if not rows:
        raise LifeError("the episodes of its ticks have been dropped")
    start, stop = rows[0].start, rows[0].stop
    layout = {name: column.before(stop) for name, column in lineage.life.layout.items()}
    with restored(lineage.at(start), on_progress) as found:
        life = found.life
        try:
            repeat_callback(life, lineage, stop)
        except StorageError as error:
            raise LifeError("they hold the only record of what a callback did") from error
        if life.uncommitted.events:
            raise LifeError("its ticks replay earlier episodes, which are missing")
        life.keeps_layout = True
        life.recording.lay_out(layout)
        while life.tick < stop:
            life.step()
            on_progress(life.tick - start, stop - start)
    return life.encoded_rows() if file.kind == "episodes" else life.encoded_dreams()
