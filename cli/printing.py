"""Plain text for the terminal. Nothing that a user typed is ever read as markup or an escape."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import click
from rich.cells import cell_len

from uema.agent.common.vocabulary import TICK_SECONDS
from uema.lifecycle.lives.names import is_printable

RELIVING = "Living again"
_PROGRESS_LINE_SECONDS = 2


def printable(text: str) -> str:
    return "".join(letter if is_printable(letter) else ascii(letter)[1:-1] for letter in text)


def say(*lines: str, err: bool = False) -> None:
    for line in lines:
        click.echo(printable(line), err=err)


def say_json(document: Any) -> None:
    click.echo(json.dumps(document, indent=2, allow_nan=False))


def table(rows: Iterable[Sequence[Any]]) -> list[str]:
    """Aligned columns that are never cut, so that they can be searched and piped."""
    cells = [[printable(brief(cell)) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(c + " " * (w - cell_len(c)) for c, w in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]


def brief(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e12 else f"{value:.4g}"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_nested(item)}" for key, item in value.items())
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_nested, value))}]"
    return str(value)


def _nested(value: Any) -> str:
    return f"({brief(value)})" if isinstance(value, dict) else brief(value)


def clock(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02d}:{rest:02d}"


def age(ticks: int) -> str:
    return clock(round(ticks * TICK_SECONDS, 3))


def size(count: float) -> str:
    for unit in ("bytes", "kB", "MB", "GB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1000
    return f"{count:.1f} TB"


@contextmanager
def progress_bar(title: str, in_logs: bool = False) -> Iterator[Callable[[int, int], None]]:
    """A bar on stderr, from the first report on, where that is a terminal.

    With `in_logs`, a log or a notebook gets a line at each tenth of slow work.
    """
    if not sys.stderr.isatty():
        quiet_until, told = time.monotonic() + _PROGRESS_LINE_SECONDS, -1

        def tell(done: int, total: int) -> None:
            nonlocal told
            if in_logs and time.monotonic() >= quiet_until and 10 * done // total > told:
                told = 10 * done // total
                say(f"{title}: {100 * done // total}%", err=True)

        yield tell
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(stderr=True), transient=True)
    task = bar.add_task(title)

    def report(done: int, total: int) -> None:
        bar.start()
        bar.update(task, completed=done, total=total)

    try:
        yield report
    finally:
        if bar.live.is_started:
            bar.stop()
