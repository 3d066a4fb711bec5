"""The life loop, and the process around it."""

import time
from collections import deque
from contextlib import closing, nullcontext, suppress
from dataclasses import asdict
from functools import partial
from typing import Any

from uema.agent.plugins import CALLBACK, CarerError
from uema.lifecycle import interrupts
from uema.lifecycle.config import disk
from uema.lifecycle.contract import Event
from uema.lifecycle.daemon import live_frame, wall_clock
from uema.lifecycle.daemon.folder_watch import FolderWatch
from uema.lifecycle.daemon.log import open_log
from uema.lifecycle.daemon.run import Run as Run
from uema.lifecycle.daemon.run import note_changes
from uema.lifecycle.daemon.standby import Standby
from uema.lifecycle.daemon.wall_clock import Flags
from uema.lifecycle.errors import InputError, LifeError
from uema.lifecycle.lives import graph_notices, plugin_packages
from uema.lifecycle.lives.committer import Committer
from uema.lifecycle.lives.restore import Restored
from uema.storage import daemons
from uema.storage.errors import (
    DamagedFileError,
    DatabaseUnavailableError,
    StorageError,
    is_out_of_room,
)
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import Arrays, LifeRecord, plain
from uema.storage.writer import Writer, taking_over

_IDLE_SECONDS = 0.05
#: Short enough that a signal is still answered within ten seconds.
_DATABASE_PATIENCE_SECONDS = 2.0
_SPEED_WINDOW_BEATS = 15
_REACHED = "it reached its goal"


def live(home: Home, life: LifeRecord, run: Run, flags: Flags) -> tuple[LifeRecord, str]:
    """Be the life's daemon. Returns the life as last committed, and why it stopped."""
    run.refuse_impossible(home, life)
    with (
        taking_over(home, life, "running") as writer,
        open_log(writer.folder.log) as log,
        closing(FolderWatch(writer)) as watch,
        graph_notices.told_to(partial(_note_pause, writer, watch, flags, log)),
    ):
        if writer.life.condition != "alive":
            raise LifeError(f"{life.name!r} has just been deleted")
        patience = home.database.patience_seconds
        try:
            reason = _restore_and_live(writer, watch, run, flags, log)
            if watch.loss:
                raise LifeError(watch.loss)
        except Exception as cause:
            error: BaseException = cause
            kept = f"{life.name!r} stopped, and is kept as at tick {writer.life.tick}"
            if watch.look():
                error = LifeError(f"{life.name!r} stopped at tick {writer.life.tick}: {watch.loss}")
            elif isinstance(error, DamagedFileError):
                error = LifeError(f"{error}; put it back, or run `uema-agent verify --repair`")
            elif isinstance(error, CarerError) and error.name == CALLBACK:
                # The caller gets its own exception back.
                error = error.__cause__ or error
                error.add_note(kept)
            elif isinstance(error, CarerError) or (
                not isinstance(error, LifeError) and plugin_packages.blame(error)
            ):
                fault = plugin_packages.explained(error)
                error = LifeError(f"{kept}: {fault}; `uema-agent logs` has the traceback")
            log.exception("failed", reason=str(error))
            _sign_off(writer, watch.loss or f"failed: {error}")
            raise error  # noqa: B904 (the cause is its context)
        else:
            log.info("stopped", tick=writer.life.tick, reason=reason)
            _sign_off(writer, reason)
        finally:
            home.database.patience_seconds = patience
    return writer.life, reason


def _restore_and_live(writer: Writer, watch: FolderWatch, run: Run, flags: Flags, log: Any) -> str:
    try:
        with closing(Standby(run.parallel)) as standby:
            # Nothing is uncommitted yet, so a signal need not wait.
            with interrupts.interrupting():
                if flags.stop:
                    return flags.stop
                found = standby.take_up(Lineage.of(writer.home, writer.life))
            found.life.recording.locate = watch.path_of
            writer.home.database.patience_seconds = _DATABASE_PATIENCE_SECONDS
            reason = Daemon(writer, watch, found, run, flags, log).live()
            if run.held_for is not None and reason == _REACHED and not watch.loss:
                with suppress(DatabaseUnavailableError):
                    standby.hold(found.life, Lineage.of(writer.home, writer.life), run.held_for)
            return reason
    except wall_clock.TickTooLong:
        return f"{flags.stop}, in a slow tick; what was not committed will be lived again"
    except KeyboardInterrupt as interrupt:
        return str(interrupt) or "SIGINT"


def _note_pause(writer: Writer, watch: FolderWatch, flags: Flags, log: Any, notice: str) -> None:
    """A tick may prepare several graphs. The heart beats before each, and says why it waits."""
    log.info("graph", message=notice)
    flags.heartbeat = True
    if not watch.look():
        with suppress(StorageError, OSError), writer.transaction() as connection:
            daemons.update(connection, writer.life.id, heartbeat_at=time.time(), reason=notice)


def _sign_off(writer: Writer, reason: str) -> None:
    # SQLite would make a new, empty catalogue where the old one is gone.
    if (file := writer.home.database.file) is None or file.exists():
        with suppress(StorageError, OSError), writer.transaction() as connection:
            daemons.update(connection, writer.life.id, state="stopped", reason=reason, request=None)


class Daemon:
    """The loop: ticks, and between them commits, reports and requests."""

    def __init__(
        self,
        writer: Writer,
        watch: FolderWatch,
        found: Restored,
        run: Run,
        flags: Flags,
        log: Any,
    ) -> None:
        self._writer, self._watch, self._life = writer, watch, found.life
        self._run, self._flags, self._log = run, flags, log
        self._committer = Committer(writer, found)
        #: Why the life is paused, by cause. It goes on when there is none.
        self._holds: dict[str, str] = {}
        self._beats: deque[tuple[float, int]] = deque(maxlen=_SPEED_WINDOW_BEATS)
        self._speed: float | None = None
        self._was_quiet = False
        self._newest_row: Arrays = {}
        self._changed_environment = note_changes(found, writer, run.settings)
        self._life.call_back(run.callback)
        settings = self._life.config.daemon
        self._timers = wall_clock.Timers(flags, settings.commit_seconds, run.seconds)
        hours = settings.quiet_hours
        self._quiet_hours = wall_clock.QuietHours(hours) if hours else None

    def live(self) -> str:
        life, flags, run = self._life, self._flags, self._run
        self._log.info("started", tick=life.tick, stage=life.organism.stage)
        if self._changed_environment:
            self._tell(self._changed_environment)
        flags.commit = True
        with closing(self._quiet_hours) if self._quiet_hours else nullcontext():
            while not flags.stop:
                if is_done := run.is_done(life.tick, life.organism.stage):
                    flags.commit = True
                if flags.commit or flags.poll or flags.heartbeat:
                    self._attend()
                if is_done and "storage" not in self._holds:
                    flags.stop = _REACHED
                elif self._holds:
                    time.sleep(_IDLE_SECONDS)
                elif not flags.stop:
                    self._tick()
                self._timers.raise_flags()
        if not self._watch.look() or self._watch.was_followed:
            self._commit_at_exit()
        return flags.stop

    def _tell(self, event: Event) -> None:
        self._log.info(event.kind, tick=int(event.tick), details=plain(event.details))
        self._run.on_event(event)

    def _tick(self) -> None:
        life, flags = self._life, self._flags
        config, flags.in_tick = life.config, True
        try:
            moment = life.step()
        except CarerError:
            # The tick has not begun, unless by a scheduled change, which a commit came before.
            flags.in_tick = False
            if life.config is config and not self._watch.look():
                self._commit_at_exit()
            raise
        finally:
            flags.in_tick = False
        self._newest_row = moment.row
        for event in moment.events:
            self._tell(event)
        if life.config is not config:
            self._run_on_or_stop()
        if moment.halt and self._run.unattended:
            self._flags.stop = moment.halt
        elif moment.halt:
            self._hold("halt", moment.halt)
        if self._life.must_commit_after(moment):
            self._flags.commit = True

    def _run_on_or_stop(self) -> None:
        try:
            self._run.refuse_endless(self._life.config, self._life.organism.stage, self._life.tick)
        except InputError as error:
            self._flags.stop = str(error)

    def _attend(self) -> None:
        """Do what the flags ask. Storage that fails holds the life until it works again."""
        flags = self._flags
        if loss := self._watch.look():
            flags.stop = loss
            return
        is_stalled = "storage" in self._holds
        if is_stalled and not flags.heartbeat:
            return
        try:
            request = self._take_request()
            if flags.heartbeat:
                self._watch_disk_and_clock()
            if commits := flags.commit or is_stalled:
                self._commit()
                self._writer.home.keep_reserve()
            if is_stalled:
                self._release("storage")
            if flags.heartbeat or request:
                self._report(answered=request)
            # Last of all, so that slow storage still leaves time to live between two commits.
            if commits:
                self._timers.note_commit()
                flags.commit = False
        except (DatabaseUnavailableError, OSError) as error:
            self._stall(error)
        flags.poll = False

    def _take_request(self) -> daemons.Request | None:
        with self._writer.home.database.read() as connection:
            row = daemons.get(connection, self._writer.life.id)
        request = row.request if row and row.owner == self._writer.owner else None
        if request == "stop":
            self._flags.stop = "asked to stop"
        elif request == "pause":
            self._hold("user", "asked to pause")
        elif request == "resume":
            for cause in ("user", "halt", "quiet"):
                self._release(cause)
        return request

    def _watch_disk_and_clock(self) -> None:
        settings, writer = self._life.config.daemon, self._writer
        room = disk.room(writer.home, writer.life, settings.min_free_mb)
        if room.spare < 0:
            self._hold("disk", f"the disk has under {room.floor / 1e6:.0f} MB free")
        else:
            self._release("disk")
        is_quiet = bool(self._quiet_hours and self._quiet_hours.are_on())
        # Only their beginning holds the life, so that `resume` overrides them for one night.
        if is_quiet and not self._was_quiet:
            self._hold("quiet", f"quiet hours, {settings.quiet_hours}")
        elif not is_quiet:
            self._release("quiet")
        self._was_quiet = is_quiet

    def _commit(self) -> None:
        began, cpu_before = time.monotonic(), time.process_time()
        if self._committer.commit():
            self._log.info(
                "committed",
                tick=self._life.tick,
                seconds=round(time.monotonic() - began, 3),
                cpu_seconds=round(time.process_time() - cpu_before, 3),
                daemon_cpu_seconds=round(time.process_time(), 3),
            )

    def _commit_at_exit(self) -> None:
        try:
            if "storage" in self._holds:
                self._committer.leave_manifest()
            self._commit()
        except DatabaseUnavailableError as error:
            self._committer.leave_manifest()
            self._log.warning("saved without the database", tick=self._life.tick, cause=str(error))

    def _report(self, answered: daemons.Request | None = None) -> None:
        now, organism = time.monotonic(), self._life.organism
        if self._holds:
            self._beats.clear()
        else:
            self._beats.append((now, organism.tick))
            if organism.tick > self._beats[0][1]:
                self._speed = (organism.tick - self._beats[0][1]) / (now - self._beats[0][0])
        report = {
            "tick": organism.tick,
            "stage": organism.stage,
            "asleep": bool(organism.asleep),
            "ticks_per_second": self._speed,
            "progress": plain(asdict(organism.progress())),
        }
        state = {
            "state": "paused" if self._holds else "running",
            "reason": "; ".join(self._holds.values()) or None,
        }
        self._run.on_report(report | state)
        life_id = self._writer.life.id
        report["live_frame"] = live_frame.packed(self._newest_row)
        with self._writer.transaction() as connection:
            daemons.update(connection, life_id, heartbeat_at=time.time(), report=report, **state)
            if answered:
                daemons.answer(connection, life_id, answered)
        self._flags.heartbeat = False

    def _stall(self, error: DatabaseUnavailableError | OSError) -> None:
        # Whatever the error: SQLite reports a quota that is used up as any other failed write.
        with suppress(OSError):
            self._writer.home.release_reserve()
        if isinstance(error, DatabaseUnavailableError):
            self._hold("storage", str(error))
        else:
            is_full = is_out_of_room(error)
            reason = "the disk is full" if is_full else f"the home cannot be written: {error}"
            if "storage" not in self._holds:
                self._life.log("fault", cause=reason, remedy="waited until it could commit")
            self._hold("storage", reason)
            with suppress(DatabaseUnavailableError, OSError):
                self._report(answered=self._take_request())
        self._flags.heartbeat = False

    def _hold(self, cause: str, reason: str) -> None:
        if cause not in self._holds:
            self._log.info("paused", tick=self._life.tick, reason=reason)
            self._flags.commit = self._flags.heartbeat = True
        self._holds[cause] = reason

    def _release(self, cause: str) -> None:
        if self._holds.pop(cause, None) and not self._holds:
            self._log.info("resumed", tick=self._life.tick)
