"""Timers and signals. They only raise flags, which the life loop reads between ticks."""

import re
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta

from uema.lifecycle.errors import InputError

POLL_SECONDS = 0.2
HEARTBEAT_SECONDS = 1.0
_UNIT_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_UNIT = "s|secs?|seconds?|m|mins?|minutes?|h|hours?|d|days?|w|weeks?"
_AMOUNT = rf"(\d+(?:\.\d+)?)\s*({_UNIT})\s*"
_LONGEST_SECONDS = 3650 * 86400


@dataclass
class Flags:
    commit: bool = False
    poll: bool = False
    heartbeat: bool = True
    #: Why the daemon is to stop.
    stop: str | None = None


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


def is_between(now: time, start: time, end: time) -> bool:
    return start <= now < end if start < end else not end <= now < start


@contextmanager
def signals_raising_flags() -> Iterator[Flags]:
    flags = Flags()

    def handle(number: int, _frame: object) -> None:
        if number == signal.SIGUSR1:
            flags.commit = True
        else:
            flags.stop = signal.Signals(number).name

    handled = [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1]
    # Under `nohup`, the user has asked that closing the terminal shall not end the life.
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        handled.append(signal.SIGHUP)
    previous = {number: signal.signal(number, handle) for number in handled}
    try:
        yield flags
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


@contextmanager
def timers_raising(
    flags: Flags, commit_seconds: float, seconds: float | None
) -> Iterator[Callable[[], object]]:
    """Yields what to call after any commit, so that the next timed one is counted from there."""
    from apscheduler.schedulers.background import BackgroundScheduler

    # A late job still has to run, and the local time zone may be one that APScheduler rejects.
    defaults = {"misfire_grace_time": None, "coalesce": True, "max_instances": 100}
    scheduler = BackgroundScheduler(timezone=UTC, job_defaults=defaults)
    every = {"poll": POLL_SECONDS, "heartbeat": HEARTBEAT_SECONDS, "commit": commit_seconds}
    for flag, interval in every.items():
        scheduler.add_job(setattr, "interval", (flags, flag, True), seconds=interval, id=flag)
    if seconds is not None:
        end = datetime.now(UTC) + timedelta(seconds=seconds)
        scheduler.add_job(setattr, "date", (flags, "stop", "its time is up"), run_date=end)
    scheduler.start()
    try:
        yield lambda: scheduler.reschedule_job("commit", trigger="interval", seconds=commit_seconds)
    finally:
        scheduler.shutdown()
