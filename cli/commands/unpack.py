"""`uema-agent unpack`."""

from pathlib import Path

import click

from uema.cli.options import PATH, with_home
from uema.cli.printing import progress_bar, say
from uema.lifecycle.lives import packing
from uema.storage.home import Home


@click.command()
@click.argument("file", type=PATH)
@click.option("--name", help="Another name than it was packed under.")
@with_home
def unpack(home: Home, file: Path, name: str | None) -> None:
    """Add a packed life to this home."""
    with progress_bar("Unpacking") as on_progress:
        life = packing.unpack(home, file, name, on_progress)
    say(f"Unpacked {life.name}, stopped at tick {life.tick}.")
