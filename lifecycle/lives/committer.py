"""A running life's commits: each may be tried again, and each tidies up after the older ones."""

import ctypes
from dataclasses import replace

import sqlalchemy as sa

from uema.lifecycle.lives.life import Life
from uema.lifecycle.lives.restore import Restored
from uema.storage import catalogue, repair, retention
from uema.storage.records import FILE_EVENT, SET_ASIDE, TAKEN_UP, Commit
from uema.storage.ticks import without
from uema.storage.writer import Writer

#: glibc keeps the holes that a commit's large buffers leave, and over hours they add up.
_return_free_memory = getattr(ctypes.CDLL(None), "malloc_trim", lambda spare: None)


class Committer:
    """Writes and publishes a life's commits, thins its checkpoints and keeps its disk budget."""

    def __init__(self, writer: Writer, found: Restored) -> None:
        self._writer = writer
        self._life: Life = found.life
        #: On disk, and not yet in the catalogue.
        self._unpublished: Commit | None = None
        self._damaged = [file for file, _ in found.damaged]
        self._needs_checkpoint = bool(self._damaged) or found.source.start < found.life.tick
        self._note_files()

    def commit(self) -> bool:
        """False if there was nothing to commit."""
        published = False
        while commit := self._next_commit():
            self._writer.publish(commit, self._with_removals)
            self._unpublished, self._needs_checkpoint, published = None, False, True
            self._damaged = []
            self._meet_budget()
            _return_free_memory(0)
        return published

    def leave_manifest(self) -> None:
        """Save a commit that the database cannot take now. The next daemon will enter it."""
        if commit := self._next_commit():
            self._writer.leave_manifest(commit)

    def _note_files(self) -> None:
        """Set aside the checkpoints that could not be read, and take up what has come back."""
        life, life_id = self._life, self._writer.life.id
        for name in repair.come_back(self._writer.home, life_id):
            life.log(FILE_EVENT, name=name, change=TAKEN_UP)
        for file in self._damaged:
            if file.life_id == life_id:
                life.log(FILE_EVENT, name=file.name, change=SET_ASIDE)
        if back := without(life.recording.unused(), [span for _, span in life.dropped]):
            life.recording.take_up(back)
            life.log("intervention", cause="episodes taken up", taken_up=back)

    def _next_commit(self) -> Commit | None:
        if self._unpublished is None and self._has_news():
            self._unpublished = self._write()
        return self._unpublished

    def _has_news(self) -> bool:
        life, stored = self._life, self._writer.life
        return (
            life.tick > stored.tick
            or bool(life.uncommitted.events)
            or life.config.daemon.model_dump(mode="json") != stored.config.get("daemon")
        )

    def _write(self) -> Commit:
        commit = self._life.write_commit(self._writer, with_checkpoint=self._needs_checkpoint)
        if any(file.permanent for file in self._damaged):
            files = (replace(f, permanent=f.kind == "checkpoint") for f in commit.files)
            commit = replace(commit, files=tuple(files))
        return commit

    def _with_removals(self, connection: sa.Connection, commit: Commit) -> Commit:
        thinned = retention.thinned_checkpoints(connection, commit.life)
        expired = retention.expired_episodes(connection, commit.life, self._life.dropped)
        names = {file.name for file in (*thinned, *expired)}
        names -= catalogue.set_aside(connection, commit.life.id) | {f.name for f in self._damaged}
        return replace(commit, removed=tuple(sorted(names)))

    def _meet_budget(self) -> None:
        if (budget_mb := self._life.config.daemon.disk_budget_mb) is None:
            return
        with self._writer.home.database.read() as connection:
            excess = retention.over_budget(
                connection, self._writer.life, int(budget_mb * 1e6), self._life.recording.kept()
            )
        self._life.drop_episodes([(file.start, file.stop) for file in excess], "disk budget")
