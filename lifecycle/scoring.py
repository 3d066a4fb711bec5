"""Assessing a stored life at some tick, on a copy that is then thrown away."""

from contextlib import suppress
from pathlib import Path

from uema.lifecycle import species
from uema.lifecycle.revival import OnProgress, revived
from uema.storage import catalogue, files
from uema.storage.errors import StorageError
from uema.storage.lineage import Lineage
from uema.storage.records import plain

Figures = dict[str, float | None]


def assess(lineage: Lineage, on_progress: OnProgress | None = None) -> Figures:
    """Score the life afresh. The figures are also kept, for `cohort` and `compare`."""
    with revived(lineage, on_progress) as found:
        figures: Figures = plain(species.assess(found.life.organism))
    # Keeping them only saves time later, and a full or read-only home can still be assessed.
    with suppress(StorageError, OSError), lineage.home.database.write() as connection:
        catalogue.save_assessment(connection, lineage.life.id, lineage.tick, figures)
    return figures


def last_assessment(lineage: Lineage) -> Figures | None:
    with lineage.home.database.read() as connection:
        return catalogue.saved_assessment(connection, lineage.life.id, lineage.tick)


def draw(lineage: Lineage, path: Path, on_progress: OnProgress | None = None) -> None:
    temporary = files.temporary_beside(path).with_suffix(path.suffix)
    try:
        with revived(lineage, on_progress) as found:
            species.draw(found.life.organism, temporary)
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
