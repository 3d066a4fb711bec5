"""`uema-agent config`."""

import click
import yaml

from uema.cli.options import json_option, name_argument, with_home
from uema.cli.printing import say, say_json
from uema.lifecycle.lives.branching import config_at
from uema.lifecycle.lives.names import lineage_at
from uema.storage.home import Home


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
