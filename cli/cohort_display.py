"""A study's progress on stderr: a line for each life that ends, and the time left."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.live import Live
from rich.text import Text

from uema.cli.printing import clock, printable
from uema.lifecycle.studies.cohort import OnCohortProgress
from uema.lifecycle.studies.cohort_member import Result

_LINE_EVERY_SECONDS = 30


class _Display:
    def __init__(self, lives: int, live: Live) -> None:
        self._lives, self._live = lives, live
        self._told: set[str] = set()
        self._began = self._last_line_at = time.monotonic()
        self._ticks_before: int | None = None

    def __call__(self, results: dict[str, Result], ticks: int, total: int) -> None:
        console, now = self._live.console, time.monotonic()
        for name in [name for name in results if name not in self._told]:
            self._told.add(name)
            result = results[name]
            ending = f": {result.problem}" if result.problem else f" at tick {result.tick}"
            console.print(Text(printable(f"{name} {result.outcome}{ending}")))
        if self._ticks_before is None:
            self._ticks_before = ticks
        line = f"{len(results)} of {self._lives} lives, {ticks} of at most {total} ticks"
        if (lived := ticks - self._ticks_before) > 0:
            line += f", about {clock((now - self._began) * (total - ticks) / lived)} left"
        if console.is_interactive:
            self._live.start()
            self._live.update(Text(line), refresh=True)
        elif now > self._last_line_at + _LINE_EVERY_SECONDS:
            self._last_line_at = now
            console.print(Text(line))


@contextmanager
def cohort_display(lives: int) -> Iterator[OnCohortProgress]:
    live = Live(console=Console(stderr=True, soft_wrap=True), auto_refresh=False, transient=True)
    try:
        yield _Display(lives, live)
    finally:
        live.stop()
