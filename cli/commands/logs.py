"""`uema-agent logs`."""

import click

from uema.cli.options import json_option, name_argument, with_home
from uema.cli.printing import brief, say, say_json
from uema.lifecycle.daemon import log
from uema.lifecycle.lives.names import life_named
from uema.storage.home import Home


@click.command()
@name_argument
@click.option("--lines", "-n", type=click.IntRange(1), default=100, help="How many, from the end.")
@json_option
@with_home
def logs(home: Home, name: str, lines: int, as_json: bool) -> None:
    """Show what a life's daemons have logged."""
    entries = log.entries(home.folder(life_named(home, name).id).log)[-lines:]
    if as_json:
        say_json(entries)
        return
    for entry in entries:
        when, level, event = (entry.pop(key) for key in ("time", "level", "event"))
        trace = entry.pop("exception", "").splitlines()
        say(f"{when[:19]}Z  {level:<7}  {event:<12}  {brief(entry)}".rstrip(), *trace)
