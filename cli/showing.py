"""`view`, `report` and `video`."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from uema.cli.options import PATH, TICK, name_argument, with_home
from uema.cli.printing import progress_bar, say
from uema.lifecycle import outputs
from uema.lifecycle.errors import InputError, needing
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.output_kinds import FILM, REPORT
from uema.lifecycle.reports.export import kept_ticks
from uema.storage.home import Home

#: Frames of a film for which no range is given.
_LAST_FRAMES = 600
_PROGRESS_LINE_SECONDS = 2


@contextmanager
def _progress(title: str) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal. A log or a notebook gets a line at each tenth of slow work."""
    quiet_until, told = time.monotonic() + _PROGRESS_LINE_SECONDS, -1

    def tell(done: int, total: int) -> None:
        nonlocal told
        if (tenths := 10 * done // total) > told and time.monotonic() >= quiet_until:
            told = tenths
            say(f"{title}: {100 * done // total}%", err=True)

    with progress_bar(title) as draw:
        yield draw if sys.stderr.isatty() else tell


@click.command()
@click.argument("moment", required=False, metavar="[NAME[@TICK|@STAGE]]")
@click.option("--port", type=click.IntRange(0, 65535), default=8642, help="0 takes a free one.")
@with_home
def view(home: Home, moment: str | None, port: int) -> None:
    """Serve a read-only page about all lives, on loopback, to those who have its token."""
    first = ""
    if moment is not None:
        lineage = lineage_at(home, moment)
        first = lineage.life.name + (f"@{lineage.tick}" if "@" in moment else "")
    with needing("view", "`view`"):
        from uema.cli.viewer.server import serve

    # A space ends the address, or a terminal would take what follows for part of it.
    serve(home, port, first, lambda address: say(f"Open {address} (Ctrl-C ends this)"))


@click.command()
@name_argument
@click.option("--output", type=PATH, metavar="OUT.html", help="[default: NAME.html]")
@click.option("--with", "others", multiple=True, metavar="NAME", help="Overlay this life's curves.")
@click.option(
    "--moments",
    type=click.IntRange(2, 1000),
    default=60,
    help="How many evenly spread ticks are pictured, besides those of events and dreams.",
)
@with_home
def report(
    home: Home, name: str, output: Path | None, others: tuple[str, ...], moments: int
) -> None:
    """Write a life's story as one HTML file that needs no server."""
    lineages = [lineage_at(home, each) for each in (name, *others)]
    output = output or Path(f"{name}.html")
    outputs.check(output, REPORT)
    with _progress("Drawing") as on_progress:
        # Loading MuJoCo and the body takes seconds, so the bar comes first.
        on_progress(0, 1)
        with needing("view", "`report`"):
            from uema.cli.viewer.report import report_page

        page = report_page(lineages[0], lineages[1:], moments, on_progress)
    with outputs.writing(output, REPORT) as file:
        file.write(page.encode())
    say(f"Wrote {output}")


@click.command()
@name_argument
@click.option("--since", type=TICK, metavar="TICK", help="[default: 30 s of film before --until]")
@click.option("--until", type=TICK, metavar="TICK", help="The first tick that is left out.")
@click.option("--output", type=PATH, metavar="OUT.mp4|OUT.gif", help="[default: NAME.mp4]")
@click.option("--speed", type=click.IntRange(1, 10**6), default=1, help="Ticks to a frame.")
@click.option("--height", type=click.IntRange(120, 1440), default=480, help="In pixels.")
@with_home
def video(
    home: Home,
    name: str,
    since: int | None,
    until: int | None,
    output: Path | None,
    speed: int,
    height: int,
) -> None:
    """Film the body, its eyes and its masks, with no display."""
    if since is not None and until is not None and until <= since:
        raise InputError(f"--until {until} is not after --since {since}")
    lineage, output = lineage_at(home, name), output or Path(f"{name}.mp4")
    outputs.check(output, FILM)
    ticks = kept_ticks(lineage, since, until)[::speed]
    ticks = ticks[-_LAST_FRAMES:] if since is None else ticks
    from uema.lifecycle.pictures.album import Album
    from uema.lifecycle.pictures.video import write_video

    with _progress("Filming") as on_progress:
        write_video(Album(lineage), ticks, output, height, on_progress)
    say(f"Wrote ticks {ticks[0]} to {ticks[-1]} to {output}")
