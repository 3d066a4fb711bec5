"""`uema-agent branch`."""

from pathlib import Path

import click

from uema.cli import wording
from uema.cli.options import MOMENT, config_option, set_option, with_home
from uema.cli.printing import RELIVING, progress_bar, say
from uema.lifecycle.config import configuration
from uema.lifecycle.lives import branching, plugin_history
from uema.lifecycle.lives.names import lineage_at
from uema.storage.home import Home


@click.command()
@click.argument("moment", metavar=MOMENT)
@click.argument("new")
@config_option
@set_option
@click.option("--reseed", metavar="N", help="Take another random path, as a sham replicate.")
@with_home
def branch(
    home: Home,
    moment: str,
    new: str,
    config_file: Path | None,
    assignments: tuple[str, ...],
    reseed: str | None,
) -> None:
    """Create a new life, stopped, from any moment of another."""
    changes = configuration.changes_from_file(config_file) if config_file else {}
    changes |= configuration.changes_from_words(assignments)
    if reseed is not None:
        changes |= configuration.changes_from_table({"reseed": reseed})
    past = lineage_at(home, moment)
    with progress_bar(RELIVING) as on_progress:
        life = branching.branch(past, new, changes, on_progress)
    for plugin in plugin_history.states(past):
        if plugin["state"] == "changed":
            say(f"warning: {wording.plugin_words(plugin)}", err=True)
    say(f"{life.name} parts from {past.life.name} at tick {life.tick}; `start` lets it live")
