"""`uema-agent export`."""

from pathlib import Path

import click

from uema.cli.options import PATH, TICK, with_home
from uema.cli.printing import progress_bar, say
from uema.lifecycle import outputs
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.reports import export as exports
from uema.lifecycle.reports.tensorboard_export import export_metrics
from uema.storage.home import Home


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
