"""Ctrl-C, SIGTERM and SIGHUP as KeyboardInterrupt, for work that may be cut off anywhere."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

#: How long a native call may keep a signal waiting before the process is ended without it.
_NATIVE_CALL_SECONDS = 3.0
_REPEAT_SECONDS = 1.0


class _Interrupt:
    """A signal handler that remembers having run, since a library may swallow what it raises."""

    def __init__(self) -> None:
        self.received: str | None = None
        self._deaf_until = 0.0

    def __call__(self, number: int, _frame: object) -> None:
        # `timeout` and job schedulers send two at once, and the second would cut off the clean-up.
        if time.monotonic() >= self._deaf_until:
            self._deaf_until = time.monotonic() + _REPEAT_SECONDS
            self.received = signal.Signals(number).name
            raise KeyboardInterrupt(self.received)


def stop_signals() -> list[signal.Signals]:
    # Under `nohup`, the user has asked that closing the terminal shall not end the work.
    is_detached = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    return [signal.SIGTERM, signal.SIGINT] + ([] if is_detached else [signal.SIGHUP])


@contextmanager
def handling(numbers: Iterable[int], handler: Callable[[int, Any], None]) -> Iterator[None]:
    previous = {number: signal.signal(number, handler) for number in numbers}
    try:
        yield
    finally:
        for number, before in previous.items():
            signal.signal(number, before)


@contextmanager
def interrupting() -> Iterator[None]:
    """A stop signal ends this block with KeyboardInterrupt, whatever an import makes of it."""
    interrupt = _Interrupt()
    try:
        with handling(stop_signals(), interrupt):
            yield
    except Exception:
        if not interrupt.received:
            raise
    if interrupt.received:
        raise KeyboardInterrupt(interrupt.received)


def interrupt_this_process() -> None:
    """For a command's whole run. It also ends a process that is stuck in a native call.

    Python runs no handler until such a call returns. Storage is made to survive a kill.
    """
    for number in stop_signals():
        signal.signal(number, _Interrupt())
    arrivals, wakeup = os.pipe()
    os.set_blocking(wakeup, False)
    signal.set_wakeup_fd(wakeup, warn_on_full_buffer=False)
    threading.Thread(target=_end_if_unanswered, args=(arrivals,), daemon=True).start()


def _end_if_unanswered(arrivals: int) -> None:
    while True:
        number = os.read(arrivals, 1)[0]
        if isinstance(handler := signal.getsignal(number), _Interrupt):
            time.sleep(_NATIVE_CALL_SECONDS)
            if not handler.received and signal.getsignal(number) is handler:
                try:
                    os.write(2, b"error: interrupted\n")
                finally:
                    os._exit(1)
