"""`uema-agent pause`."""

import click

from uema.cli.daemon_state import say_state
from uema.cli.options import name_argument, with_home
from uema.lifecycle.daemon import control
from uema.lifecycle.errors import LifeError
from uema.lifecycle.lives.names import life_named
from uema.storage.home import Home


@click.command()
@name_argument
@with_home
def pause(home: Home, name: str) -> None:
    """Commit, and idle until `resume`."""
    life = life_named(home, name)
    if not control.ask(home, life, "pause"):
        raise LifeError(f"{life.name!r} is not running")
    say_state(home, life)
