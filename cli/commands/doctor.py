"""`uema-agent doctor`."""

import click

from uema.cli import wording
from uema.cli.options import json_option, with_home
from uema.cli.printing import say, say_json, size, table
from uema.lifecycle.errors import LifeError
from uema.lifecycle.reports.doctor import diagnose
from uema.storage.home import Home


@click.command()
@json_option
@with_home
def doctor(home: Home, as_json: bool) -> None:
    """Report versions, plug-ins, device, free space, cached graphs and the database's state."""
    found = diagnose(home)
    if as_json:
        say_json(found)
    else:
        free = f"{found['home']['path']}, {size(found['home']['free_bytes'])} free"
        device = found["device"] | {"gpus": ", ".join(found["device"]["gpus"]) or "none"}
        rows = [*found["versions"].items(), *device.items(), ("home", free)]
        graphs = found["graphs"]
        rows += [("graphs", f"{graphs['path']}, {graphs['count']} cached, {size(graphs['bytes'])}")]
        rows += [(f"database {key}", value) for key, value in found["database"].items()]
        rows += [("plug-in", wording.plugin_words(plugin)) for plugin in found["plugins"]]
        rows += [
            ("warning", f"in {plugin['life']}, {wording.plugin_words(plugin)}")
            for plugin in found["plugins_of_lives"]
            if plugin["state"] != "ok"
        ]
        say(*table(rows))
    if found["problems"]:
        raise LifeError("; ".join(found["problems"]))
