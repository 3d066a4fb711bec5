"""The questions that the page can ask of a home. It names lives by id, since names are reused."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from uema.cli.viewer import documents, family
from uema.lifecycle.daemon import live_frame
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import queries
from uema.lifecycle.pictures.album import Album
from uema.lifecycle.reports import curves
from uema.storage import catalogue
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import Arrays, Json, LifeRecord


class Answers:
    """Each public method answers one of the page's requests, with a JSON document."""

    def __init__(self, home: Home) -> None:
        self.home = home
        #: One album for each kind of question, so that a slow one never holds the scrubber up.
        self._albums: dict[str, Album] = {}
        self._locks = {kind: threading.Lock() for kind in ("quick", "slow")}

    def family(self) -> list[Json]:
        return family.family(self.home)

    def events(self, life: str) -> list[Json]:
        return documents.events(self._lineage(life))

    def learning(self, lives: str, since: int, until: int) -> Json:
        """`lives` are ids with commas between them."""
        return curves.compared([self._lineage(life) for life in lives.split(",")], since, until)

    def life(self, life: str) -> Json:
        with self._album("quick", life) as album:
            return documents.life(album, self.home.path)

    def skin(self, life: str) -> Json | None:
        with self._album("quick", life) as album:
            return documents.skin(album)

    def moment(self, life: str, number: int) -> Json:
        """Of the ticks after the last commit, only that of the daemon's heartbeat has a picture."""
        with self._album("quick", life) as album:
            row = self._uncommitted(album) if number >= album.lineage.tick else None
            is_it = row is not None and row["tick"] == number
            return documents.moment(album, number, documents.QUICK, row if is_it else None)

    def newest(self, life: str) -> Json:
        with self._album("quick", life) as album:
            row = self._uncommitted(album)
            tick = int(row["tick"]) if row else max(album.lineage.tick - 1, 0)
            return documents.moment(album, tick, documents.QUICK, row)

    def sharp(self, life: str, number: int) -> Json:
        with self._album("slow", life) as album:
            return documents.moment(album, number, documents.SHARP)

    def imagery(self, life: str, number: int) -> Json:
        with self._album("slow", life) as album:
            return documents.imagery(album, number)

    def dream(self, life: str, number: int) -> Json:
        with self._album("slow", life) as album:
            return documents.dream(album, number)

    def _uncommitted(self, album: Album) -> Arrays | None:
        """The row in a daemon's heartbeat, unless a commit has overtaken it."""
        life = album.lineage.life
        daemon = queries.live_daemon(self.home, life)
        row = (
            live_frame.unpacked(daemon.report.get("live_frame", {}), life.layout) if daemon else {}
        )
        return row if row and row["tick"] >= life.tick else None

    def _record(self, life_id: str) -> LifeRecord:
        with self.home.database.read() as connection:
            life = catalogue.life_by_id(connection, life_id)
        if life is None or life.condition != "alive":
            raise InputError("that life has been deleted")
        return life

    def _lineage(self, life_id: str) -> Lineage:
        return Lineage.of(self.home, self._record(life_id))

    @contextmanager
    def _album(self, kind: str, life_id: str) -> Iterator[Album]:
        with self._locks[kind]:
            life, album = self._record(life_id), self._albums.get(kind)
            held = album and (album.lineage.life.id, album.lineage.life.serial)
            if held != (life.id, life.serial):
                self._albums[kind] = Album(Lineage.of(self.home, life))
            yield self._albums[kind]
