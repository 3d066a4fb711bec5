"""`uema-agent report`."""

from pathlib import Path

import click

from uema.cli.options import PATH, name_argument, with_home
from uema.cli.printing import progress_bar, say
from uema.lifecycle import outputs
from uema.lifecycle.errors import needing
from uema.lifecycle.lives.names import lineage_at
from uema.lifecycle.output_kinds import REPORT
from uema.storage.home import Home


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
    with progress_bar("Drawing", in_logs=True) as on_progress:
        # Loading MuJoCo and the body takes seconds, so the bar comes first.
        on_progress(0, 1)
        with needing("view", "`report`"):
            from uema.cli.viewer.report import report_page

        page = report_page(lineages[0], lineages[1:], moments, on_progress)
    with outputs.writing(output, REPORT) as file:
        file.write(page.encode())
    say(f"Wrote {output}")
