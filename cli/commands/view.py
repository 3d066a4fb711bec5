"""`uema-agent view`."""

import click

from uema.cli.options import with_home
from uema.cli.printing import say
from uema.lifecycle.errors import needing
from uema.lifecycle.lives.names import lineage_at
from uema.storage.home import Home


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
