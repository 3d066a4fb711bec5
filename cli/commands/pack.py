"""`uema-agent pack`."""

from pathlib import Path

import click

from uema.cli.options import PATH, with_home
from uema.cli.printing import progress_bar, say, size
from uema.lifecycle.lives import packing
from uema.lifecycle.lives.names import life_named
from uema.storage.home import Home
from uema.storage.lineage import Lineage


@click.command()
@click.argument("name")
@click.argument("file", type=PATH)
@with_home
def pack(home: Home, name: str, file: Path) -> None:
    """Write a life, with what it inherited, into one file."""
    lineage = Lineage.of(home, life_named(home, name))
    with progress_bar("Packing") as on_progress:
        packing.pack(lineage, file, on_progress)
    say(f"Packed {lineage.life.name} at tick {lineage.tick}: {file}, {size(file.stat().st_size)}")
    say(*(f"Left out, as it is set aside: {home.path_of(f)}" for f in lineage.set_aside()))
