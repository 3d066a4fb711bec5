"""`uema-agent bench`."""

import click

from uema.cli.options import json_option, set_option, with_home
from uema.cli.printing import progress_bar, say, say_json, table
from uema.lifecycle.config import configuration
from uema.lifecycle.errors import InputError
from uema.lifecycle.lives import plugin_history, plugin_needs
from uema.lifecycle.lives.names import lineage_at
from uema.storage.home import Home


@click.command()
@click.argument("name", required=False)
@click.option("--preset", metavar="NAME", help="Of the life that is grown for it. [default: small]")
@click.option("--ticks", type=click.IntRange(1), help="[default: one cycle of waking and sleep]")
@click.option("--device", type=click.Choice(["cpu", "cuda"]), default="cpu", show_default=True)
@set_option
@json_option
@with_home
def bench(
    home: Home,
    name: str | None,
    preset: str | None,
    ticks: int | None,
    device: str,
    assignments: tuple[str, ...],
    as_json: bool,
) -> None:
    """Time a grown agent, or a copy of NAME, beside bare physics."""
    if name and (preset or assignments):
        raise InputError("--preset and --set are for a life that is grown for it, not for NAME")
    changes = configuration.changes_from_words(assignments) | ({"preset": preset} if preset else {})
    base = lineage_at(home, name) if name else None
    if base and "@" in (name or ""):
        raise InputError("bench takes a whole life; branch that moment first")
    if base:
        plugin_needs.require_installed(base, plugin_history.recorded(base))
    from uema.lifecycle.reports.bench import bench as timed

    with progress_bar("Living") as on_progress:
        figures = timed(changes, base, ticks, device, on_progress)
    say_json(figures) if as_json else say(*table(figures.items()))
