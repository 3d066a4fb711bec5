"""`branch`, `assess`, `export` and `compare`."""

from pathlib import Path
from typing import Any

import click

from uema.cli.options import PATH, TICK, json_option, set_option, with_home
from uema.cli.printing import brief, progress_bar, say, say_json, table
from uema.lifecycle import outputs
from uema.lifecycle.config import configuration
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import branching
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.output_kinds import COMPARISON, SLOTS_PICTURE
from uema.lifecycle.reports import comparison, scoring
from uema.lifecycle.reports import export as exports
from uema.lifecycle.reports.tensorboard_export import export_metrics
from uema.storage.home import Home
from uema.storage.records import Json

_MOMENT = "NAME[@TICK|@STAGE]"
_RELIVING = "Living again"


@click.command()
@click.argument("moment", metavar=_MOMENT)
@click.argument("new")
@set_option
@click.option("--reseed", metavar="N", help="Take another random path, as a sham replicate.")
@with_home
def branch(
    home: Home, moment: str, new: str, assignments: tuple[str, ...], reseed: str | None
) -> None:
    """Create a new life, stopped, from any moment of another."""
    changes = configuration.changes_from_words(assignments)
    if reseed is not None:
        changes |= configuration.changes_from_table({"reseed": reseed})
    past = lineage_at(home, moment)
    with progress_bar(_RELIVING) as on_progress:
        life = branching.branch(past, new, changes, on_progress)
    say(f"{life.name} parts from {past.life.name} at tick {life.tick}; `start` lets it live")


@click.command()
@click.argument("moment", metavar=_MOMENT, default="default")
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
        with progress_bar(_RELIVING) as on_progress:
            scoring.draw(lineage, picture, on_progress)
    if every:
        with progress_bar("Assessing") as on_progress:
            by_tick = scoring.assess_every(lineage, every, patterns, on_progress)
        names = dict.fromkeys(name for figures in by_tick.values() for name in figures)
        rows = [(name, *(figures.get(name) for figures in by_tick.values())) for name in names]
        listed = [{"tick": tick, **figures} for tick, figures in by_tick.items()]
        say_json(listed) if as_json else say(*table([("tick", *by_tick), *rows]))
        return
    with progress_bar(_RELIVING) as on_progress:
        figures = scoring.matching(scoring.assess(lineage, on_progress, patterns), patterns)
    say_json(figures) if as_json else say(*table(figures.items()))


@click.command()
@click.argument("name")
@click.argument("output", metavar="[OUT.zarr]", type=PATH, required=False)
@click.option(
    "--tensorboard", type=PATH, metavar="FOLDER", help="Write the metrics as a run there."
)
@click.option("--truth", is_flag=True, help="Add the poses of hands, gaze and toys.")
@click.option("--masks", is_flag=True, help="Add the slot and object masks of the left eye.")
@click.option("--since", type=TICK, metavar="TICK", help="The first tick.")
@click.option("--until", type=TICK, metavar="TICK", help="The first tick that is left out.")
@with_home
def export(
    home: Home,
    name: str,
    output: Path | None,
    tensorboard: Path | None,
    truth: bool,
    masks: bool,
    since: int | None,
    until: int | None,
) -> None:
    """Write a life's episodes and dreams as one zarr group, or its metrics for TensorBoard."""
    if not output and not tensorboard:
        raise InputError("give OUT.zarr, --tensorboard FOLDER, or both")
    extras = [extra for extra, wanted in (("truth", truth), ("masks", masks)) if wanted]
    lineage = lineage_at(home, name)
    if output:
        outputs.check_new(output)
    if tensorboard:
        say(f"Wrote the metrics to {export_metrics(lineage, tensorboard, since, until)}")
    if not output:
        return
    with progress_bar("Exporting") as on_progress:
        ticks = exports.export(lineage, output, extras, since, until, on_progress)
    gaps = "".join(f"; {gap}" for gap in exports.left_out(lineage, ticks, since, until))
    say(f"Wrote ticks {ticks.start} to {ticks[-1]} to {output}{gaps}")


@click.command()
@click.argument("moments", metavar="NAME NAME...", nargs=-1, required=True)
@click.option(
    "--assess", "assessing", is_flag=True, help="Also assess each life, which takes time."
)
@click.option("--output", type=PATH, help="Also write the comparison to a .csv or .json file.")
@json_option
@with_home
def compare(
    home: Home, moments: tuple[str, ...], assessing: bool, output: Path | None, as_json: bool
) -> None:
    """Show where lives parted, which settings differ, and their figures."""
    if output:
        outputs.check(output, COMPARISON)
    with progress_bar(_RELIVING) as on_progress:
        found = comparison.compare(home, moments, assessing, on_progress)
    rows = _side_by_side(found)
    if output and output.suffix.lower() == ".csv":
        outputs.write_csv(output, COMPARISON, rows)
    elif output:
        outputs.write_json(output, COMPARISON, found)
    if as_json:
        say_json(found)
    else:
        say(*map(_parting_line, found["parted"]), "", *table(rows))


def _parting_line(parting: Json) -> str:
    origin = f"part at {parting['ancestor']}@{parting['tick']}"
    same = f"are the same up to tick {parting['identical_until']}"
    differ = f"first differ at tick {parting['first_difference']}"
    return (
        f"{' and '.join(parting['lives'])} {origin if parting['ancestor'] else 'are not related'}; "
        f"{'' if parting['same_body'] else 'their bodies differ; '}"
        f"their recordings {same if parting['first_difference'] is None else differ}"
    )


def _side_by_side(found: Json) -> list[list[Any]]:
    spreads = [(group, part) for group in found["replicates"] for part in ("mean", "sd")]
    blank = [""] * len(spreads)
    titles = [f"{part} of {', '.join(group['lives'])}" for group, part in spreads]
    rows = [
        ["", *(life["name"] for life in found["lives"]), *titles],
        ["tick", *(life["tick"] for life in found["lives"]), *blank],
    ]
    for key, values in found["settings"].items():
        cells = (brief(value) if isinstance(value, list) else value for value in values.values())
        rows.append([key, *cells, *blank])
    for name, values in found["figures"].items():
        spread = (group["figures"].get(name, {}).get(part) for group, part in spreads)
        rows.append([name, *values.values(), *spread])
    return rows
