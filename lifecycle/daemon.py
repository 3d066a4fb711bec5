"""The life loop, and the process around it."""

import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from uema.agent.vocabulary import STAGES
from uema.lifecycle import configuration, daemon_log, disk, glimpse, species, wall_clock
from uema.lifecycle.committer import Committer
from uema.lifecycle.configuration import Changes
from uema.lifecycle.contract import Event
from uema.lifecycle.errors import LifeError
from uema.lifecycle.revival import Revived, revived
from uema.lifecycle.settings import parse_hours
from uema.lifecycle.wall_clock import Flags
from uema.storage import daemons
from uema.storage.errors import (
    DamagedFileError,
    DatabaseUnavailableError,
    StorageError,
    is_out_of_room,
)
from uema.storage.home import Home
from uema.storage.lineage import Lineage
from uema.storage.records import Arrays, Json, LifeRecord, plain
from uema.storage.retention import Spacing
from uema.storage.writer import Writer, taking_over

_IDLE_SECONDS = 0.05
#: Short enough that a signal is still answered within ten seconds.
_DATABASE_PATIENCE_SECONDS = 2.0
_SPEED_WINDOW_BEATS = 15


@dataclass(frozen=True)
class Run:
    """What one daemon is asked to do. It stops at the first limit that it meets."""

    tick: int | None = None
    stage: str | None = None
    seconds: float | None = None
    #: New values for settings of the `daemon` group.
    settings: Changes = field(default_factory=dict)
    parallel: bool = False
    #: Stop where an attended life would pause and wait for `resume`.
    unattended: bool = False
    on_report: Callable[[Json], None] = lambda report: None
    on_event: Callable[[Event], None] = lambda event: None

    def is_done(self, tick: int, stage: str) -> bool:
        in_stage = self.stage is not None and STAGES.index(stage) >= STAGES.index(self.stage)
        return in_stage or (self.tick is not None and tick >= self.tick)


def live(home: Home, life: LifeRecord, run: Run, flags: Flags) -> tuple[LifeRecord, str]:
    """Be the life's daemon. Returns the life as last committed, and why it stopped."""

    def give_up_if_stopped(_done: int, _total: int) -> None:
        if flags.stop:
            raise LifeError(f"stopped by {flags.stop} while living the last ticks again")

    with taking_over(home, life, "running") as writer, daemon_log.opened(writer.folder.log) as log:
        if writer.life.condition != "alive":
            raise LifeError(f"{life.name!r} has just been deleted")
        patience = home.database.patience_seconds
        try:
            lineage = Lineage.of(home, writer.life)
            with revived(lineage, give_up_if_stopped, run.parallel) as found:
                home.database.patience_seconds = _DATABASE_PATIENCE_SECONDS
                reason = Daemon(writer, found, run, flags, log).live()
        except Exception as error:
            log.exception("failed")
            if isinstance(error, DamagedFileError):
                error = LifeError(f"{error}; put it back, or run `uema-agent verify --repair`")
            _sign_off(writer, f"failed: {error}")
            raise error
        else:
            log.info("stopped", tick=writer.life.tick, reason=reason)
            _sign_off(writer, reason)
        finally:
            home.database.patience_seconds = patience
    return writer.life, reason


def _sign_off(writer: Writer, reason: str) -> None:
    with suppress(StorageError, OSError), writer.transaction() as connection:
        daemons.update(connection, writer.life.id, state="stopped", reason=reason, request=None)


class Daemon:
    def __init__(self, writer: Writer, found: Revived, run: Run, flags: Flags, log: Any) -> None:
        self._writer, self._life = writer, found.life
        self._run, self._flags, self._log = run, flags, log
        self._committer = Committer(writer, found)
        #: Why the life is paused, by cause. It goes on when there is none.
        self._holds: dict[str, str] = {}
        self._beats: deque[tuple[float, int]] = deque(maxlen=_SPEED_WINDOW_BEATS)
        self._speed: float | None = None
        self._was_quiet = False
        self._newest_row: Arrays = {}
        self._note_changes(found)

    def live(self) -> str:
        life, flags, run = self._life, self._flags, self._run
        self._log.info("started", tick=life.tick, stage=life.organism.stage)
        timers = wall_clock.timers_raising(flags, life.config.daemon.commit_seconds, run.seconds)
        with timers as self._restart_commit_timer:
            while not flags.stop:
                if is_done := run.is_done(life.tick, life.organism.stage):
                    flags.commit = True
                if flags.commit or flags.poll or flags.heartbeat:
                    self._attend()
                if is_done and "storage" not in self._holds:
                    flags.stop = "it reached its goal"
                elif self._holds:
                    time.sleep(_IDLE_SECONDS)
                elif not flags.stop:
                    self._tick()
            self._commit_at_exit()
        return flags.stop

    def _tick(self) -> None:
        moment = self._life.step()
        self._newest_row = moment.row
        for event in moment.events:
            self._log.info(event.kind, tick=int(event.tick), details=plain(event.details))
            self._run.on_event(event)
        if moment.halt and self._run.unattended:
            self._flags.stop = moment.halt
        elif moment.halt:
            self._hold("halt", moment.halt)
        if self._life.must_commit_after(moment):
            self._flags.commit = True

    def _attend(self) -> None:
        """Do what the flags ask. Storage that fails holds the life until it works again."""
        flags = self._flags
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
                self._restart_commit_timer()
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
        hours = settings.quiet_hours
        is_quiet = bool(hours and wall_clock.is_between(datetime.now().time(), *parse_hours(hours)))
        # Only their beginning holds the life, so that `resume` overrides them for one night.
        if is_quiet and not self._was_quiet:
            self._hold("quiet", f"quiet hours, {hours}")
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
        report["glimpse"] = glimpse.packed(self._newest_row)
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

    def _note_changes(self, found: Revived) -> None:
        """Enter in history what is not as the last daemon left it."""
        life, stored = self._life, self._writer.life
        kept_as = configuration.changed(
            configuration.stored_config(stored.config), self._run.settings
        )
        life.config = life.config.model_copy(update={"daemon": kept_as.daemon})
        life.use_device(kept_as.daemon.device)
        # A new spacing holds from this tick on, and not only from its next multiple.
        was = stored.config["daemon"]
        if "checkpoint_every" not in was or Spacing.of(was) != kept_as.daemon.spacing:
            life.uncommitted.keep_checkpoint = True
        for _, error in found.damaged:
            life.log(
                "fault",
                cause=f"the checkpoint {error.path.name} {error.problem}",
                remedy=f"lived again from the checkpoint at tick {found.source.start}",
            )
        now = species.environment(life.device)
        if changed := [key for key in now if stored.environment.get(key) != now[key]]:
            changes = {
                key: {"from": stored.environment.get(key), "to": now[key]} for key in changed
            }
            life.log("environment", changes=changes, environment=now)
        self._flags.commit = True
