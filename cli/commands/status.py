"""`uema-agent status`."""

import click

from uema.cli import wording
from uema.cli.options import json_option, name_argument, with_home
from uema.cli.printing import say, say_json
from uema.lifecycle.lives import queries
from uema.lifecycle.lives.names import life_named
from uema.storage.home import Home


@click.command()
@name_argument
@json_option
@with_home
def status(home: Home, name: str, as_json: bool) -> None:
    """Say how a life is doing, and what comes next."""
    found = queries.status(home, life_named(home, name))
    if as_json:
        say_json(found)
    else:
        say(*wording.status_lines(found))
