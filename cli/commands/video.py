"""`uema-agent video`."""

from pathlib import Path

import click

from uema.cli.options import PATH, TICK, name_argument, with_home
from uema.cli.printing import progress_bar, say
from uema.lifecycle import outputs
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.output_kinds import FILM
from uema.lifecycle.reports.export import kept_ticks
from uema.storage.home import Home

#: Frames of a film for which no range is given.
_LAST_FRAMES = 600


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

    with progress_bar("Filming", in_logs=True) as on_progress:
        write_video(Album(lineage), ticks, output, height, on_progress)
    say(f"Wrote ticks {ticks[0]} to {ticks[-1]} to {output}")
