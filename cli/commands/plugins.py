"""`uema-agent plugins`."""

import click

from uema.cli.options import home_option, json_option
from uema.cli.printing import say, say_json, table
from uema.lifecycle.config.configuration import as_word
from uema.lifecycle.reports.installed_plugins import installed_plugins
from uema.storage.records import Json


@click.command()
@json_option
@home_option
def plugins(as_json: bool) -> None:
    """List the installed plug-ins, with their settings."""
    found = installed_plugins()
    if as_json:
        say_json(found)
        return
    rows = [
        (p["name"], p["kind"], "built in" if p["built_in"] else _package(p), p["setting"])
        for p in found
    ]
    say(*table([("NAME", "KIND", "PACKAGE", "CHOSEN BY"), *rows]))
    for plugin in found:
        if not plugin["built_in"]:
            say("", f"{plugin['name']} ({_package(plugin)})", *(f"  {x}" for x in _lines(plugin)))


def _package(plugin: Json) -> str:
    return f"{plugin['package']} {plugin['version']}"


def _lines(plugin: Json) -> list[str]:
    if plugin["problem"]:
        return [f"cannot be used: {plugin['problem']}"]
    rows = [
        (s["key"], as_word(s["default"]), s["values"] + ", fixed" * s["fixed"], s["description"])
        for s in plugin["settings"]
    ]
    return table(rows) or ["no settings"]
