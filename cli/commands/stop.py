"""`uema-agent stop`."""

import click

from uema.cli.daemon_state import say_state
from uema.cli.options import name_argument, with_home
from uema.lifecycle.daemon import control
from uema.lifecycle.lives.names import life_named
from uema.storage.home import Home


@click.command()
@name_argument
@with_home
def stop(home: Home, name: str) -> None:
    """Commit, and end the daemon."""
    life = life_named(home, name)
    control.ask(home, life, "stop")
    say_state(home, life)
