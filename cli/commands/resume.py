"""`uema-agent resume`."""

import click

from uema.cli.daemon_state import detach_daemon, say_state
from uema.cli.options import name_argument, with_home
from uema.lifecycle.daemon import control
from uema.lifecycle.daemon.run import Run
from uema.lifecycle.lives.names import life_named
from uema.storage.home import Home


@click.command()
@name_argument
@with_home
def resume(home: Home, name: str) -> None:
    """Go on, in a new background daemon if there is none."""
    life = life_named(home, name)
    if not control.ask(home, life, "resume"):
        detach_daemon(home, life, Run())
    say_state(home, life)
