"""Timers and signals. They only raise flags, which the life loop reads between ticks."""

import math
import re
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime

from uema.lifecycle import interrupts
from uema.lifecycle.config.settings import parse_hours
from uema.lifecycle.errors import InputError

POLL_SECONDS = 0.2
HEARTBEAT_SECONDS = 1.0
#: How long a stop signal waits for the tick that is under way.
LAST_TICK_SECONDS = 8
_CLOCK_STEP_SECONDS = 2
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_UNIT = "s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?"
_AMOUNT = rf"(\d+(?:\.\d+)?)\s*({_UNIT})\s*"
_LONGEST_SECONDS = 3650 * 86400


@dataclass
class Flags:
    """What timers and signals ask the life loop to do after the present tick."""

    commit: bool = False
    poll: bool = False
    heartbeat: bool = True
    #: Why the daemon is to stop.
    stop: str | None = None
    in_tick: bool = False


class TickTooLong(KeyboardInterrupt):
    """Cuts off a tick that keeps a stop signal waiting. Half a tick cannot be committed."""


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `8h` or `1h30m`."""
    words = text.strip().lower()
    if not re.fullmatch(f"(?:{_AMOUNT})+", words):
        raise InputError(f"{text!r} is not a duration such as 90s, 45m, 8h, 1h30m or 2d")
    parts = re.findall(_AMOUNT, words)
    seconds = sum(float(amount) * _UNIT_SECONDS[unit[0]] for amount, unit in parts)
    if not 0 < seconds <= _LONGEST_SECONDS:
        raise InputError(f"a duration is above 0 and at most 3650d, not {text!r}")
    return seconds


@contextmanager
def signals_raising_flags() -> Iterator[Flags]:
    flags, alarm = Flags(), ExitStack()

    def give_up_tick(_number: int, _frame: object) -> None:
        if flags.in_tick:
            raise TickTooLong

    def handle(number: int, _frame: object) -> None:
        if number == signal.SIGUSR1:
            flags.commit = True
        elif not flags.stop:
            flags.stop = signal.Signals(number).name
            alarm.enter_context(interrupts.handling([signal.SIGALRM], give_up_tick))
            alarm.callback(signal.alarm, 0)
            signal.alarm(LAST_TICK_SECONDS)

    with alarm, interrupts.handling([*interrupts.stop_signals(), signal.SIGUSR1], handle):
        yield flags


class Timers:
    """Durations are counted on the monotonic clock, which setting the time does not move."""

    def __init__(self, flags: Flags, commit_seconds: float, seconds: float | None) -> None:
        self._flags, self._end = flags, time.monotonic() + (seconds or math.inf)
        self._every = {
            "poll": POLL_SECONDS,
            "heartbeat": HEARTBEAT_SECONDS,
            "commit": commit_seconds,
        }
        self._last = dict.fromkeys(self._every, time.monotonic())

    def raise_flags(self) -> None:
        now = time.monotonic()
        for flag, seconds in self._every.items():
            if now >= self._last[flag] + seconds:
                self._last[flag] = now
                setattr(self._flags, flag, True)
        if now >= self._end:
            self._flags.stop = self._flags.stop or "its time is up"

    def note_commit(self) -> None:
        """The next timed commit is counted from here."""
        self._last["commit"] = time.monotonic()


class QuietHours:
    """The daily pause, which follows the local time of day."""

    def __init__(self, hours: str) -> None:
        from apscheduler.schedulers.background import BackgroundScheduler

        self._edges = parse_hours(hours)
        self._are_on, self._clock_offset = False, math.inf
        # A late job still has to run, and the local time zone may be one that APScheduler rejects.
        defaults = {"misfire_grace_time": None, "coalesce": True}
        self._scheduler = BackgroundScheduler(timezone=UTC, job_defaults=defaults)
        self._scheduler.start()

    def are_on(self) -> bool:
        """The day is planned anew if the clock has jumped: set, by summer time, or in a suspend."""
        now = datetime.now().astimezone()
        offset = now.replace(tzinfo=UTC).timestamp() - time.monotonic()
        if abs(offset - self._clock_offset) > _CLOCK_STEP_SECONDS:
            self._clock_offset = offset
            self._scheduler.remove_all_jobs()
            for edge in self._edges:
                at = {"hour": edge.hour, "minute": edge.minute, "timezone": now.tzinfo}
                self._scheduler.add_job(self._look, "cron", **at)
            self._look()
        return self._are_on

    def close(self) -> None:
        self._scheduler.shutdown()

    def _look(self) -> None:
        now, (start, end) = datetime.now().time(), self._edges
        self._are_on = start <= now < end if start < end else not end <= now < start
