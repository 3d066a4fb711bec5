"""`uema-agent gc`."""

import click

from uema.cli.confirmation import confirmed
from uema.cli.options import with_home, yes_option
from uema.cli.printing import say, size, table
from uema.storage import collection
from uema.storage.home import Home


@click.command()
@yes_option
@with_home
def gc(home: Home, yes: bool) -> None:
    """Remove the files that no life needs."""
    garbage = collection.collect(home, remove=False)
    if not garbage:
        say("There is nothing to free.")
        return
    say(*table((size(item.bytes), item.what) for item in garbage))
    if yes or confirmed(f"Free {size(sum(item.bytes for item in garbage))}?"):
        say(f"Freed {size(sum(item.bytes for item in collection.collect(home, remove=True)))}.")
