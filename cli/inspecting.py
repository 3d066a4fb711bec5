"""`logs` and `config`."""

import click
import yaml

from uema.cli.options import json_option, name_argument, with_home
from uema.cli.printing import brief, say, say_json
from uema.lifecycle.daemon import log
from uema.lifecycle.lives.branching import config_at
from uema.lifecycle.lives.names import life_named, lineage_at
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


@click.command()
@name_argument
@json_option
@with_home
def config(home: Home, name: str, as_json: bool) -> None:
    """Print the settings of NAME or NAME@TICK, as YAML that --config reads."""
    settings = config_at(lineage_at(home, name)).model_dump(mode="json")
    if as_json:
        say_json(settings)
    else:
        say(*yaml.safe_dump(settings, sort_keys=False, allow_unicode=True).splitlines())
