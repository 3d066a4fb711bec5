"""What a foreground `start` shows on stderr: a panel on a terminal, and lines in a log."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from rich.console import Console
from rich.live import Live
from rich.text import Text

from uema.agent.common.vocabulary import BUILT_IN_BODY
from uema.cli import body_wording, wording
from uema.cli.printing import printable, say, table
from uema.lifecycle.contract import Event
from uema.storage.records import Json, plain

_LINE_EVERY_SECONDS = 30
_DRY_RUN_LINE_SECONDS = 5
#: Fewer scheduled changes than this are tried in silence.
_LONG_DRY_RUN = 10


class _LastingConsole(Console):
    def on_broken_pipe(self) -> None:
        """rich would end the process here. A closed pipe is no reason to end a life."""
        self.quiet = True


class LiveDisplay:
    """Shows a daemon's reports and events. A closed terminal never ends the life."""

    def __init__(self, name: str, quiet: bool) -> None:
        self._name = name
        self._console = _LastingConsole(stderr=True, quiet=quiet, soft_wrap=True)
        self._panel = Live(
            console=self._console, auto_refresh=False, transient=True, redirect_stdout=False
        )
        self._last_line_at = -math.inf
        self._last_state = ""
        self._dry_run_line_at = -math.inf

    @contextmanager
    def showing(self) -> Iterator[None]:
        try:
            yield
        finally:
            with suppress(OSError):
                self._panel.stop()

    def report(self, report: Json) -> None:
        state = report["state"] + (f": {report['reason']}" if report["reason"] else "")
        lines = [
            (self._name, f"{state}, tick {wording.lived(report['tick'])}"),
            *wording.development(report | report["progress"]),
            ("speed", wording.speed(report["ticks_per_second"])),
        ]
        if self._console.is_interactive:
            with suppress(OSError):  # The terminal may have been closed.
                self._panel.start()
                self._panel.update(Text("\n".join(table(lines))), refresh=True)
        elif (
            state != self._last_state or time.monotonic() > self._last_line_at + _LINE_EVERY_SECONDS
        ):
            self._last_state, self._last_line_at = state, time.monotonic()
            self.line(" | ".join(f"{label}: {text}" for label, text in lines))

    def event(self, event: Event) -> None:
        details = plain(event.details)
        if event.kind == "environment":
            self.warn(wording.exactness_lines(self._name, event.tick, details))
        else:
            self.line(wording.event_line(details | {"tick": event.tick, "kind": event.kind}))

    def birth(self, details: Json) -> None:
        if details["body"] != BUILT_IN_BODY:
            for line in body_wording.found_lines(details["anatomy"]):
                self.line(line)
        self.warn(body_wording.warning_lines(details["anatomy"]))

    def warn(self, lines: list[str]) -> None:
        """Even with `--quiet`, which only hides progress."""
        with suppress(OSError):
            say(*lines, err=True)

    def dry_run(self, done: int, total: int) -> None:
        if total >= _LONG_DRY_RUN and time.monotonic() > self._dry_run_line_at:
            self._dry_run_line_at = time.monotonic() + _DRY_RUN_LINE_SECONDS
            self.line(f"trying the schedule on a spare body: {done} of {total} changes")

    def line(self, text: str) -> None:
        with suppress(OSError):
            self._console.print(Text(printable(text)))
