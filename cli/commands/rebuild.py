"""`uema-agent rebuild`."""

import click

from uema.cli.options import with_home
from uema.cli.printing import say
from uema.lifecycle.errors import LifeError
from uema.storage.home import Home


@click.command()
@with_home
def rebuild(home: Home) -> None:
    """Fill a lost, damaged or outdated database from the home's manifests."""
    rebuilt = home.rebuild()
    say(
        *rebuilt.notes,
        *rebuilt.problems,
        f"Entered {rebuilt.commits} commits into {home.database}.",
    )
    if rebuilt.problems:
        raise LifeError("some manifests could not be used; run it again when they are back")
