"""`uema-agent delete`."""

import click

from uema.cli.confirmation import confirmed
from uema.cli.options import with_home, yes_option
from uema.cli.printing import say, size
from uema.lifecycle.daemon import control
from uema.lifecycle.lives.names import life_named
from uema.storage import collection
from uema.storage.home import Home


@click.command()
@click.argument("name")
@yes_option
@with_home
def delete(home: Home, name: str, yes: bool) -> None:
    """Delete a life. Its branches keep what they inherited."""
    life = life_named(home, name)
    control.refuse_running(home, life)
    freed, kept = collection.freed_by_deleting(home, life)
    stays = f"; {size(kept)} stay for its branches" if kept else ""
    say(f"Deleting {life.name} ({life.tick} ticks) frees {size(freed)}{stays}.")
    if yes or confirmed("Delete it for good?"):
        collection.delete(home, life)
        say(f"Deleted {life.name}.")
