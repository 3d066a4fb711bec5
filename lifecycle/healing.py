"""Getting damaged episodes and dreams back by living their ticks again.

A life is exact and its files are named by their content, so the name proves the result right.
"""

from uema.lifecycle.errors import LifeError
from uema.lifecycle.revival import OnProgress, revived
from uema.storage import catalogue, files, segments
from uema.storage.errors import StorageError
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.verification import Damage


def heal(home: Home, damage: list[Damage], on_progress: OnProgress) -> list[Damage]:
    """Returns the damage that was healed. The oldest goes first, as later ticks replay it."""
    lived = [(d.file.serial, d) for d in damage if d.file and d.file.kind in ("episodes", "dreams")]
    in_order = [found for _, found in sorted(lived, key=lambda pair: pair[0])]
    return [found for found in in_order if _write_again(home, found, on_progress)]


def _write_again(home: Home, damage: Damage, on_progress: OnProgress) -> bool:
    assert damage.file
    with home.database.read() as connection:
        own = catalogue.own_files(connection, damage.life.id)
    episodes = [
        file for file in own if (file.kind, file.serial) == ("episodes", damage.file.serial)
    ]
    if not episodes:
        return False
    start, stop = episodes[0].start, episodes[0].stop
    try:
        with revived(Lineage.of(home, damage.life).at(start), on_progress) as found:
            life = found.life
            while life.tick < stop:
                life.step()
                on_progress(life.tick - start, stop - start)
    except (LifeError, StorageError):
        return False
    content = life.encoded_rows() if damage.file.kind == "episodes" else life.encoded_dreams()
    if files.content_name(content, segments.SUFFIX) != damage.file.name:
        return False
    files.write_named_by_content(damage.error.path.parent, content, segments.SUFFIX)
    return True
