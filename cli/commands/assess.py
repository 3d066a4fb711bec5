"""`uema-agent assess`."""

from pathlib import Path

import click

from uema.cli.options import MOMENT, PATH, json_option, with_home
from uema.cli.printing import RELIVING, progress_bar, say, say_json, table
from uema.lifecycle import outputs
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.output_kinds import SLOTS_PICTURE
from uema.lifecycle.reports import scoring
from uema.storage.home import Home


@click.command()
@click.argument("moment", metavar=MOMENT, default="default")
@click.option("--picture", type=PATH, metavar="OUT.png", help="Also draw what the slots see.")
@click.option(
    "--only", multiple=True, metavar="PATTERN", help="Figures such as 'skills.*'; repeatable."
)
@click.option(
    "--every", type=click.IntRange(1), metavar="TICKS", help="Assess along the whole life."
)
@json_option
@with_home
def assess(
    home: Home,
    moment: str,
    picture: Path | None,
    only: tuple[str, ...],
    every: int | None,
    as_json: bool,
) -> None:
    """Score a copy of a life on fresh experience."""
    lineage, patterns = lineage_at(home, moment), only or scoring.EVERYTHING
    if picture:
        outputs.check(picture, SLOTS_PICTURE)
        with progress_bar(RELIVING) as on_progress:
            scoring.draw(lineage, picture, on_progress)
    if every:
        with progress_bar("Assessing") as on_progress:
            by_tick = scoring.assess_every(lineage, every, patterns, on_progress)
        names = dict.fromkeys(name for figures in by_tick.values() for name in figures)
        rows = [(name, *(figures.get(name) for figures in by_tick.values())) for name in names]
        listed = [{"tick": tick, **figures} for tick, figures in by_tick.items()]
        say_json(listed) if as_json else say(*table([("tick", *by_tick), *rows]))
        return
    with progress_bar(RELIVING) as on_progress:
        found = scoring.assess(lineage, on_progress, patterns, alone=True)
        figures = scoring.matching(found, patterns)
    say_json(figures) if as_json else say(*table(figures.items()))
