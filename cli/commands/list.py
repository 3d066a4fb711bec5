"""`uema-agent list`."""

import click

from uema.cli import wording
from uema.cli.options import json_option, with_home
from uema.cli.printing import say, say_json
from uema.lifecycle.lives import queries
from uema.storage.home import Home


@click.command("list")
@json_option
@with_home
def list_lives(home: Home, as_json: bool) -> None:
    """Draw the family tree of all lives."""
    lives = queries.family(home)
    if as_json:
        say_json([life for life in lives if life["state"] != "deleted"])
    elif lives:
        say(*wording.family_tree(lives))
    else:
        say(f"There are no lives in {home.path}; `uema-agent start` begins one.")
